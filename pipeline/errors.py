"""Errors that a user can mend. The command line prints each as one line, without a traceback."""


class MoodvaneError(Exception):
    """Something outside the program is wrong. The message names the cause and, where there is one, the cure."""


class SettingsError(MoodvaneError):
    """A setting is invalid, or conflicts with what the cluster holds. Trying again cannot help."""


class InputError(MoodvaneError):
    """A file or a comment cannot be used as it is."""


class ModelError(MoodvaneError):
    """A model file is missing, damaged, or of a format that this release cannot read."""


class BrokerUnavailable(MoodvaneError):
    """Kafka cannot be reached or cannot serve now. Trying again may help."""


class AccessDenied(MoodvaneError):
    """Kafka refused our credentials, certificate or permissions, or we refused its certificate."""
