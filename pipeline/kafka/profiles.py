"""A worker's profile: the version, model and settings that shape its output. Workers of one group should share one.

A worker stores its profile in the `checkpoints` topic under its fingerprint, and ends its client id with that.
"""

import hashlib
import re
from importlib.metadata import version
from typing import Any

import msgspec

from pipeline.kafka.checkpoints import Stored
from pipeline.settings import Settings

_FIELDS = ("input_topic", "field", "where", "carry", "redact")
_SHAPING = {
    "sentiment": [*_FIELDS, "output_format", *Settings.names_in("scoring")],
    "aspects": [*_FIELDS, "aspect", "category"],
}
_LONGEST_SHOWN = 500  # characters of one setting: there may be thousands of keywords
_SUFFIX = re.compile(r"(.*)\.profile-([0-9a-f]{12})")


class Profile(Stored):
    fingerprint: str  # of all the rest, before long settings were cut
    version: str
    model: str
    settings: dict[str, Any]  # those that differ from their defaults


def profile_of(settings: Settings, job: str, model: str) -> Profile:
    defaults = Settings()
    own = {name: value for name in _SHAPING[job] if (value := getattr(settings, name)) != getattr(defaults, name)}
    own.pop("model", None)  # a path may differ between machines; the model's name is what counts
    own |= {"schema_registry": True} if settings.schema_registry else {}  # its address may hold a password
    release = version("moodvane")
    fingerprint = hashlib.sha256(msgspec.json.encode([release, model, own], order="sorted")).hexdigest()[:12]
    shown = {name: _shortened(value) for name, value in own.items()}
    return Profile(fingerprint=fingerprint, version=release, model=model, settings=shown)


def profile_key(fingerprint: str) -> str:
    return f"profile/{fingerprint}"


def client_id(name: str, profile: Profile) -> str:
    return f"{name}.profile-{profile.fingerprint}"


def name_and_fingerprint(client: str) -> tuple[str, str | None]:
    """The two parts of a client id. That of an earlier release's worker has no fingerprint."""
    return (found[1], found[2]) if (found := _SUFFIX.fullmatch(client)) else (client, None)


def _shortened(value: Any) -> Any:
    if not isinstance(value, str | tuple) or len(str(value)) <= _LONGEST_SHOWN:
        return value
    text = value if isinstance(value, str) else f"{len(value):,} in all: {'; '.join(value)}"
    return f"{text[:_LONGEST_SHOWN]}…"
