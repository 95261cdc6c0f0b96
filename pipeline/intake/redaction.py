"""`--redact`: masks e-mail addresses, phone numbers and card numbers."""

import hashlib
import re

import msgspec

_LETTER = "A-Za-z0-9À-ԯḀ-ỿ"  # Latin, Greek and Cyrillic: in scripts without spaces, an address starts mid-sentence
_EMAIL = re.compile(rf"(?<![{_LETTER}._+'-])[{_LETTER}._+'-]++(?:@|＠|%40)(?:[{_LETTER}-]++\.)+[{_LETTER}]{{2,}}")
_SPACE, _DASH = " \u00a0\u202f", "\u2010-\u2015\uff0d\\-"
# Digits in groups. It is not the end of a word, a link's parameter, or a longer number.
_DIGITS = re.compile(rf"(?<![A-Za-z\d_])[+＋]?\(?\d++(?:(?:[./{_DASH}]|\)?[{_SPACE}]?[{_DASH}]?[{_SPACE}]?\(?)\d++)*+")
_GROUP, _SEVEN_DIGITS = re.compile(r"\d+"), re.compile(r"\d(?:\D{0,4}+\d){6}")
_NOT_PHONE = re.compile(
    r"""
      (?:19|20)\d\d[-./]\d\d?[-./]\d\d?(?:\ \d\d?)? | \d\d?[-./]\d\d?[-./](?:19|20)?\d\d(?:\ \d\d?)?  # a date
    | [1-9]\d{0,2}(?:\.\d{1,3}){3}  # an IP address or a version
    | [+]?\d+\.\d+  # a decimal
    | [1-9]\d{0,2}(?:[.\s]\d{3})+[.\s]000 | (?:19|20)\d\d(?:\W+(?:19|20)\d\d)+  # a round sum; years
    | \d\d?(?:\D{1,3}\d\d?)*?\D{1,3}\d(?:\D{1,3}\d\d?)*  # a list of small numbers
    """,
    re.VERBOSE,
)
_LOCAL_PHONE = re.compile(r"[2-9]\d\d-\d{4}(?<!000)")
_TOKEN = re.compile(rb'("(?:[^"\\]++|\\.)*+")(\s*:)?|-?\d[\d.eE+-]*')  # of JSON: a key, a string or a number
_MAY_HOLD = re.compile(rb"[@\\\xef\xd9\xdb]|%40|\d(?:\D{0,4}+\d){6}")  # escapes and other scripts' digits too
_NUMBER_KEY = re.compile(rb'(?i)phone|mobile|msisdn|card|["_.](?:tel|fax|cell|pan|cc)["_]')
_ID_KEY = re.compile(rb'(?i:["_.](?:ids?|ts|at|utc|ms)|time|timestamp|date|thread)"$|[a-z](?:Id|ID|At)"$')


def masked(text: str, *, bare_digits: bool = True) -> str:
    """The text with `[email]`, `[phone]` and `[card]` in place. Without `bare_digits`, only a + marks a number."""
    if "@" in text or "＠" in text or "%40" in text:
        text = _EMAIL.sub("[email]", text)
    if not _SEVEN_DIGITS.search(text):
        return text
    return _DIGITS.sub(lambda found: _mask(found) if bare_digits or found[0][0] in "+＋" else found[0], text)


def pseudonym(name: str) -> str:
    """An id or a thread's name, masked. If that changes it, a hash keeps it apart from others."""
    safe = masked(name, bare_digits=False)
    return name if safe == name else f"{safe[:200]}#{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def masked_json(document: bytes) -> bytes:
    """Masks a valid JSON document's keys and values at any depth, and keeps all else byte for byte."""
    key = b""

    def mask_token(found: re.Match[bytes]) -> bytes:
        nonlocal key
        string, colon = found.groups()
        key = string if colon else key
        if not _MAY_HOLD.search(found[0]):
            return found[0]
        names_number = not colon and bool(_NUMBER_KEY.search(key)) and not _ID_KEY.search(key)
        if not (string or names_number):
            return found[0]
        text = msgspec.json.decode(string) if string else found[0].decode()
        safe = masked(text, bare_digits=bool(colon) or not _ID_KEY.search(key))
        if names_number and safe == text and _SEVEN_DIGITS.search(text):  # the key says what it is
            safe = _DIGITS.sub("[card]" if re.search(rb"(?i)card|pan|cc", key) else "[phone]", text)
        return found[0] if safe == text else msgspec.json.encode(safe) + (colon or b"")

    return _TOKEN.sub(mask_token, document)


def _mask(found: re.Match[str]) -> str:
    """Mask a run of digit groups. It may hold several numbers, or a card's number and its expiry date."""
    run, text, parts, done = found[0], found.string, [], 0
    before = text[max(0, found.start() - 2) : found.start()]
    if re.search(r"(?:[#$€£]|\d[,:])$", before):  # an order's number, a price, or part of a time
        return run
    groups, first = list(_GROUP.finditer(run)), 0
    while first < len(groups):
        start = groups[first].start() if first else 0
        start -= run[start - 1 : start] == "("
        # The longest match wins, but a card wins over a phone number.
        spans = [run[start : group.end()] for group in reversed(groups[first : first + 8])]
        card = next((span for span in spans if _is_card(span)), None)
        whole = first == 0 and len(spans) == len(groups)
        if not card and whole and _NOT_PHONE.fullmatch(run) and not _is_international(run):
            return run
        if number := card or next((span for span in spans if _is_phone(span)), None):
            parts += [run[done:start], "[card]" if card else "[phone]"]
            done = start + len(number)
        first += len(_GROUP.findall(number)) if number else 1
    return "".join(parts) + run[done:]


def _is_card(span: str) -> bool:
    """Whether it has a payment card's length and first digit, and passes Luhn's check."""
    groups = _GROUP.findall(span)
    if not 13 <= sum(map(len, groups)) <= 19 or span[0] in "+＋" or min(map(len, groups[:-1]), default=4) < 4:
        return False
    digits = [int(digit) for digit in "".join(groups)]
    total = sum(digits[-1::-2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[-2::-2])
    return 2 <= digits[0] <= 6 and total % 10 == 0


def _is_international(span: str) -> bool:
    return span[0] in "+＋" and 8 <= sum(map(str.isdecimal, span)) <= 15


def _is_phone(span: str) -> bool:
    count, trunk = sum(map(str.isdecimal, span)), span.lstrip("(")[0] == "0"
    if _is_international(span) or _LOCAL_PHONE.fullmatch(span):
        return True
    if span.isdecimal():
        return 10 <= count <= 11 or (trunk and 9 <= count <= 14)
    return 9 <= count <= (15 if trunk else 12) and not _NOT_PHONE.fullmatch(span)
