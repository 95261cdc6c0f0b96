"""Finds the columns of a file by their usual names."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence

from pipeline.errors import InputError
from pipeline.intake.fields import paths_in, starts_of

# The first group with a match decides. Two matches in one group are ambiguous.
_USUAL = {
    "text": (
        "text",
        "textoriginal",
        "body comment review content message tweet fulltext reviewtext reviewbody commenttext commentbody tweettext "
        "messagetext textdisplay selftext feedback sentence",
        "comments reviews post",
    ),
    "id": ("id", "idstr", "commentid reviewid tweetid messageid"),
    "thread": ("thread", "threadid", "conversationid conversation linkid", "videoid postid submissionid storyid"),
    "timestamp": (
        "timestamp",
        "createdutc",
        "createdat publishedat postedat reviewsubmitdateandtime unixreviewtime timestampms",
        "datetime created published posted createdtime createddate reviewdate commentdate",
        "date",
        "time at",
        "timeparsed dateunixtime",
    ),
    "label": ("label", "sentiment polarity"),
    "stars": ("stars", "rating starrating overall"),
}
_GROUPS = {field: [frozenset(group.split()) for group in groups] for field, groups in _USUAL.items()}
_TEXTS = frozenset().union(*_GROUPS["text"])
_KNOWN = frozenset().union(*(group for groups in _GROUPS.values() for group in groups))


def _key(name: str) -> str:
    return re.sub(r" \(\d+\)$|[\s_-]", "", name).casefold()


def given(mappings: Iterable[str]) -> dict[str, str]:
    """The source of each field that `--field` names."""
    return {name.strip(): source.strip() for name, _, source in (each.partition("=") for each in mappings)}


def is_text(name: str, chosen: dict[str, str]) -> bool:
    return name in paths_in(chosen["text"]) if "text" in chosen else _key(name) in _TEXTS


def is_usual(name: str) -> bool:
    return _key(name) in _KNOWN


def listed(names: Sequence[str]) -> str:
    return ", ".join(repr(name[:40]) for name in names[:30]) + ", ..." * (len(names) > 30)


def find(
    file: str,
    names: Sequence[str],
    chosen: dict[str, str],
    fields: Iterable[str],
    fits: Callable[[str, str], bool] = lambda field, source: True,
) -> dict[str, str]:
    """A column that `fits` for each of `fields` that is not chosen yet, where there is one. Raises InputError if there are two."""
    taken = {path for source in chosen.values() for path in paths_in(source)}
    keys = {name: _key(name) for name in names if name == name.strip() and name.isprintable()}
    by_key, found = {key: name for name, key in keys.items()}, {}
    for field in (field for field in fields if field not in chosen):
        for group in _GROUPS[field]:
            matches = [name for name, key in keys.items() if key in group and (name == field or name not in taken)]
            if (
                "date" in group
                and matches
                and "time" in by_key
                and fits(field, both := f"{matches[0]}+{by_key['time']}")
            ):
                matches = [both]
            else:
                matches = [name for name in matches if fits(field, name)]
            if len(matches) > 1:
                remedies = " or ".join(f"--field {shlex.quote(f'{field}={name}')}" for name in matches)
                raise InputError(f"{file}: the {field} could be in any of {listed(matches)}: add {remedies}")
            if matches:
                found[field] = matches[0]
                break
    if found.get("text") == "text":  # a tweet's `text` is cut short where it has one of these
        fuller = ["extended_tweet.full_text", "note_tweet.text", "full_text"]
        found["text"] = "|".join([*(path for path in fuller if path.partition(".")[0] in names), "text"])
    return found


def check(file: str, names: Sequence[str], chosen: dict[str, str]) -> None:
    """Raises InputError if a `--field` names none of a table's columns."""
    for field, source in chosen.items():
        if not any(start in names for path in paths_in(source) for start in starts_of(path)):
            raise InputError(f"{file} has no column {source!r} for --field {field}: it has {listed(names)}")
