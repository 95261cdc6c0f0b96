"""`--kafka NAME=VALUE`: the user's own librdkafka settings. No message repeats a value."""

import re
from collections.abc import Iterable

from pipeline.errors import SettingsError

_REFUSED = {
    "it would break exactly-once delivery": (
        r"transactional\.id|enable\.(idempotence|auto\.commit|partition\.eof|gapless\.guarantee)|isolation\.level"
        r"|auto\.commit\.enable|auto\.offset\.reset|(request\.required\.)?acks|allow\.auto\.create\.topics"
        r"|group\.(id|protocol.*|remote\.assignor)|partition\.assignment\.strategy|partitioner|offset\.store\..*"
        r"|default\.topic\.config|queuing\.strategy|topic\.blacklist|delivery\.report\.only\.error|test\..*"
    ),
    "use --brokers": r"bootstrap\.servers|metadata\.broker\.list",
    "use the --sasl- and --tls- settings, which every client follows, and which keep secrets out of flags": (
        r"security\.protocol|sasl\..*|ssl\.(ca|certificate|key|keystore|endpoint)\b.*|enable\.ssl\.certificate\.verification"
    ),
    "it would load code": r"plugin\.library\.paths|ssl\.(engine\..*|providers)|.*_cb|on_\w+|logger",
}


def overrides(settings: Iterable[str]) -> dict[str, str]:
    """The settings by name. Raises SettingsError for a forbidden one; librdkafka checks the rest when a client is made."""
    found = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not re.fullmatch(r"[a-z0-9._]{1,80}", name):
            raise SettingsError("--kafka takes NAME=VALUE, such as client.rack=eu-west-1a")
        for reason, names in _REFUSED.items():
            if re.fullmatch(rf"(topic\.)?({names})", name):
                raise SettingsError(f"--kafka {name} cannot be set: {reason}")
        found[name] = value
    return found
