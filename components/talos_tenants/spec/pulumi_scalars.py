"""What Pulumi makes of an unquoted value or key under `config`, where that goes beyond `plain_scalar`.

Pulumi never reads the platform file, whose values reach nodes as `plain_scalar` gives them.
"""

import re
from datetime import datetime
from decimal import Decimal
from typing import Any

LARGEST_EXACT_INTEGER = 2**53
"""Of those that a float holds."""

_TIME = re.compile(
    r"(?P<year>\d{4})-(?P<month>\d\d?)-(?P<day>\d\d?)"
    r"(?:(?:(?P<t>[Tt])| +)(?P<hour>\d\d?):(?P<minute>\d\d?):(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?"
    r"(?(t)(?:Z|(?P<sign>[-+])(?P<hours>\d\d):(?P<minutes>\d\d))))?",
    re.ASCII,
)
_SIGN_AFTER_BASE = re.compile(r"0b(?P<binary>[-+][01]{1,63})|0o(?P<octal>[-+][0-7]{1,21})")
_SPACED_FRACTION = re.compile(r"\.[0-9]+(_[0-9]+)+")
_DAYS_REPEAT_AFTER_YEARS = 400
_FIXED_EXPONENTS = range(-4, 6)
"""Go prints other floats with an exponent."""


def _time(match: re.Match[str]) -> str:
    """As Go prints one."""
    names = ("year", "month", "day", "hour", "minute", "second")
    year, month, day, hour, minute, second = (int(match[name] or 0) for name in names)
    try:
        moment = datetime(year or _DAYS_REPEAT_AFTER_YEARS, month, day, hour, minute, second)
    except ValueError:
        return match[0]
    fraction = f".{(match['fraction'] or '')[:9]}".rstrip("0").rstrip(".")
    hours, minutes = divmod(int(match["hours"] or 0) * 60 + int(match["minutes"] or 0), 60)
    offset = f"{match['sign']}{hours:02}{minutes:02}"
    zone = f"{offset} {offset}" if hours or minutes else "+0000 UTC"
    return f"{year:04}-{moment:%m-%d %H:%M:%S}{fraction} {zone}"


def through_a_float(number: float) -> int:
    """A whole number, as Go writes it once it has been a float."""
    return int(Decimal(repr(float(number))))


def _is_written_as_a_float(text: str) -> bool:
    return not re.fullmatch(r"[-+]?(0[xXoObB]\w+|[1-9][0-9]*|0[0-7]*)", text.replace("_", ""))


def as_value(text: str, plain: Any) -> Any:
    """`plain` is what `plain_scalar` gave for the text."""
    if isinstance(plain, str):
        if match := _TIME.fullmatch(text):
            return _time(match)
        if match := _SIGN_AFTER_BASE.fullmatch(text.replace("_", "")):
            return int(match["binary"], 2) if match["binary"] else int(match["octal"], 8)
        return float(text) if _SPACED_FRACTION.fullmatch(text) else plain
    if isinstance(plain, int) and abs(plain) > LARGEST_EXACT_INTEGER and _is_written_as_a_float(text):
        return through_a_float(plain)
    return plain


def as_key(text: str, value: Any) -> str:
    """Pulumi reads a key as a value, and prints that."""
    if value is None:
        return "<nil>"
    if isinstance(value, str):
        return value
    if isinstance(value, bool) or not _is_written_as_a_float(text):
        return str(value).lower()
    number = Decimal(repr(float(value))).normalize()
    if (exponent := number.adjusted()) in _FIXED_EXPONENTS:
        return f"{number:f}"
    return f"{number.scaleb(-exponent):f}e{exponent:+03}"
