"""Turns settings into flags. A flag beats a `MOODVANE_*` variable, which beats a line of `moodvane.toml`."""

import difflib
import functools
import os
import re
import time
import tomllib
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import msgspec

from pipeline.errors import InputError, SettingsError
from pipeline.settings import REPEATABLE, Settings, settings_from

Command = Callable[..., None]
PATH = click.Path(path_type=Path, readable=False)  # the shell completes it; errors are reported when it is opened
_FILE = "moodvane.toml"
_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}
_UNITS = {"m": 60_000, "h": 3_600_000, "d": 86_400_000, "w": 604_800_000}
_SEPARATORS = {"alert_webhook": ";(?=[^;]*://)"}  # a URL may have a `;` of its own


def with_settings(*groups: str) -> Callable[[Command], Command]:
    """Give a command the flags of these groups. It gets them as its first argument, a `Settings`."""
    names = Settings.names_in(*groups)

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(config: Path | None, **arguments: Any) -> None:
            flags = {name: value for name in names if (value := arguments.pop(name)) not in (None, (), False)}
            lines, variables = _from_file(config), _from_variables()
            try:
                command(settings_from(lines | variables | flags), **arguments)
            except SettingsError as error:  # say where the setting that it begins with was set
                name = "".join(re.findall(r"^--([\w-]+)", str(error))).replace("-", "_")
                if name in flags or name not in lines | variables:
                    raise
                raise SettingsError(
                    f"{f'MOODVANE_{name.upper()}' if name in variables else config or _FILE}: {error}"
                ) from None

        about = f"A file of settings.  [default: {_FILE}, if it is there]"
        decorated: Command = click.option("--config", type=PATH, metavar="FILE", envvar="MOODVANE_CONFIG", help=about)(
            run
        )
        for name in reversed(names):
            decorated = _option(name)(decorated)
        return decorated

    return decorate


def moment(flag: str, text: str | None) -> int | None:
    """A flag's time or age, in epoch milliseconds. Raises InputError."""
    from pipeline.intake.times import parse_time

    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,5})([mhdw])", text):
        return int(time.time() * 1000) - int(ago[1]) * _UNITS[ago[2]]
    if (parsed := parse_time(text) if text.strip() else None) is None:
        raise InputError(
            f"{flag} {text!r} must be a time such as 2027-01-31 or 2027-01-31T09:00:00Z, or an age such as 7d"
        )
    return parsed


def _option(name: str) -> Callable[[Command], Command]:
    field = _FIELDS[name]
    kind, meta = field.type.__origin__, field.type.__metadata__[-1]
    flag = f"--{name.replace('_', '-')}"
    if kind is bool:
        return click.option(flag, is_flag=True, help=meta.description)
    choice = click.Choice([*filter(None, typing.get_args(kind))]) if typing.get_origin(kind) is typing.Literal else None
    note = (
        "  [repeatable]"
        if name in REPEATABLE
        else ""
        if field.default in (None, "")
        else f"  [default: {field.default}]"
    )
    metavar = None if choice else meta.extra["metavar"] or "N"
    return click.option(
        flag, type=choice or str, metavar=metavar, multiple=name in REPEATABLE, help=meta.description + note
    )


def _from_variables() -> dict[str, Any]:
    """A repeatable setting has `;` between its values."""
    found = {name: os.environ.get(f"MOODVANE_{name.upper()}", "").strip() for name in _FIELDS}
    return {
        name: list(filter(str.strip, re.split(_SEPARATORS.get(name, ";"), text))) if name in REPEATABLE else text
        for name, text in found.items()
        if text
    }


def _from_file(path: Path | None) -> dict[str, Any]:
    if path is None and not Path(_FILE).exists():
        return {}
    path = path or Path(_FILE)
    try:
        lines = tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
    values = {key.replace("-", "_"): value for key, value in lines.items()}
    if unknown := sorted(values.keys() - _FIELDS.keys()):
        similar = "".join(f"; is it {name!r}?" for name in difflib.get_close_matches(unknown[0], _FIELDS, 1))
        raise SettingsError(f"{path}: there is no setting {unknown[0]!r}{similar}")
    return values
