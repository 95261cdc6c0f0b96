"""Errors that a user can mend. The command line prints each as one line, without a traceback.

A worker meets three kinds, named for their remedy: `TryAgain`, `Fenced` and `Fatal`.
"""


class MoodvaneError(Exception):
    """Something outside the program is wrong. The message names the cause and, where there is one, the cure."""


class TryAgain(MoodvaneError):
    """Kafka cannot be reached or cannot serve now. A worker waits, and goes on from its last commit."""


class Fenced(MoodvaneError):
    """Another worker may own our partitions. A worker drops its uncommitted work, and takes what the group gives it."""


class Fatal(MoodvaneError):
    """Trying again cannot help, and going on could lose data. The run ends."""


class AccessDenied(TryAgain):
    """Kafka refused our credentials, certificate or permissions, or we refused its certificate."""


class SettingsError(Fatal):
    """A setting is invalid, or conflicts with what the cluster holds."""


class ModelError(Fatal):
    """A model file is missing, damaged, or of a format that this release cannot read."""


class InputError(MoodvaneError):
    """A file or a comment cannot be used as it is."""
