"""Single values, as Go reads them."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from talos_tenants.spec.fields import LABEL_KEY, LABEL_VALUE
from talos_tenants.talos.validation.shapes import ANYTHING, ListOf, MapOf, Scalar

_YES = ("y", "Y", "yes", "Yes", "YES", "on", "On", "ON")
_NO = ("n", "N", "no", "No", "NO", "off", "Off", "OFF")
_NUMBER = r"([0-9]{1,20}(?:\.[0-9]{0,20})?|\.[0-9]{1,20})"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PERIOD = rf"{_NUMBER}({'|'.join(_SECONDS)})"
_LONGEST_HOST = 300
_BASE64 = r"([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?"


def as_text(value: Any) -> str:
    """Go reads any scalar into a field of text."""
    if value is None:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_on(value: Any) -> bool:
    return value is True or value in _YES


def text(wanted: str, accepts: Callable[[str], object], *, blank_is_omitted: bool = True) -> Scalar:
    """`accepts` may also refuse by raising ValueError."""

    def is_accepted(value: Any) -> bool:
        try:
            return bool(accepts(as_text(value)))
        except ValueError:
            return False

    return Scalar(wanted, is_accepted, blank_is_omitted=blank_is_omitted)


def matching(wanted: str, pattern: str) -> Scalar:
    return text(wanted, lambda value: re.fullmatch(pattern, value, re.ASCII | re.DOTALL))


def one_of(*names: str) -> Scalar:
    return text(f"one of {', '.join(names)}", lambda value: value in names)


def one_in_any_case(*names: str, also: tuple[str, ...] = ()) -> Scalar:
    """`also` holds spellings that Talos takes, and that nobody should be advised to write."""
    known = {name.lower() for name in (*names, *also)}
    return text(f"one of {', '.join(names)}", lambda value: value.lower() in known, blank_is_omitted=False)


def whole(lowest: int, highest: int) -> Scalar:
    wanted = (
        "a whole number"
        if highest == 2**63 - 1 and lowest < 0
        else f"a whole number from {lowest} to {highest}"
    )
    return Scalar(
        f"{wanted}, with no quotes",
        lambda value: type(value) is int and lowest <= value <= highest,
        is_text=False,
    )


def seconds_of(value: Any) -> float:
    written = as_text(value)
    if not re.fullmatch(rf"[-+]?(0|({_PERIOD})+)", written):
        raise ValueError("not a duration")
    total: float = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PERIOD, written))
    if total >= 2**63 / 1e9:
        raise ValueError("too long")
    return -total if written.startswith("-") else total


def duration(wanted: str, accepts: Callable[[float], bool]) -> Scalar:
    return text(wanted, lambda value: accepts(seconds_of(value)), blank_is_omitted=False)


def bytes_of(written: str) -> float:
    match = re.fullmatch(
        rf"{_NUMBER}\s*(?:([kmgtpe])(i?))?b?", written.lower().replace(",", "").rstrip(), re.ASCII
    )
    if not match:
        raise ValueError("not a size")
    power = "kmgtpe".index(match[2]) + 1 if match[2] else 0
    count: float = float(match[1]) * (1024 if match[3] else 1000) ** power
    if count >= 2**64:
        raise ValueError("too large")
    return count


def is_size(written: str) -> bool:
    return bytes_of(written) >= 0


def address_of(written: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Of an address, or of one with a prefix length."""
    address, slash, length = written.partition("/")
    parsed = ipaddress.ip_address(address)
    if slash and not (re.fullmatch(r"0|[1-9][0-9]{0,2}", length) and int(length) <= parsed.max_prefixlen):
        raise ValueError("not a prefix length")
    return parsed


def _is_address_and_port(written: str) -> bool:
    match = re.fullmatch(r"(?:\[(.*:.*)\]|([^:]*)):([0-9]{1,5})", written)
    return bool(match and ipaddress.ip_address(match[1] or match[2]) and int(match[3]) < 65536)


def is_url(written: str) -> bool:
    parts = urlsplit(written)
    host = parts.netloc.rpartition("@")[2]
    return not (
        len(host) > _LONGEST_HOST
        or re.search(r"[\x00-\x1f\x7f]", written)
        or re.search(r"%(?![0-9a-fA-F]{2})", parts.netloc + parts.path)
        or not re.fullmatch(r"(\[[^]]*\]|[^ \\^`{|}]*?)(:[0-9]*)?", host)
        or re.search(r":[^]:]*[^]:0-9][^]:]*$", host)
        or (not parts.scheme and ":" in parts.path.partition("/")[0])
    )


def url(wanted: str, pattern: str) -> Scalar:
    return text(wanted, lambda value: is_url(value) and re.fullmatch(pattern, value, re.IGNORECASE))


def quoted(shape: Scalar) -> Scalar:
    """Unlike Talos's own reader, one of JSON takes no number for text."""
    return shape._replace(
        wanted=f"{shape.wanted}, in quotes",
        accepts=lambda value: isinstance(value, str) and shape.accepts(value),
    )


def for_autoscalers(shape: Scalar) -> Scalar:
    return shape._replace(reaches_an_autoscaler=True)


def _is_label_key(written: str) -> bool:
    return len(written.rpartition("/")[0]) <= 253 and bool(re.fullmatch(LABEL_KEY, written, re.ASCII))


TEXT = Scalar("text", lambda _: True)
TEXTS = ListOf(TEXT)
TEXT_BY_NAME = MapOf(TEXT)
ANY_MAP = MapOf(ANYTHING)
FLAG = Scalar(
    "true or false, with no quotes",
    lambda value: isinstance(value, bool) or value in (*_YES, *_NO),
    is_text=False,
)
JSON_TEXT = quoted(TEXT)
JSON_FLAG = Scalar(
    "the word true or false, with no quotes", lambda value: isinstance(value, bool), is_text=False
)
INT = whole(-(2**63), 2**63 - 1)
UINT8 = whole(0, 2**8 - 1)
UINT16 = whole(0, 2**16 - 1)
UINT32 = whole(0, 2**32 - 1)
UINT64 = whole(0, 2**64 - 1)
DURATION = duration("a duration, like 90s or 1h30m", lambda _: True)
PERIOD = duration("a duration that is not negative, like 90s or 1h30m", lambda seconds: seconds >= 0)
TEN_SECONDS_OR_MORE = duration("a duration of 10s or more", lambda seconds: seconds == 0 or seconds >= 10)
SIZE = text("a size, like 10GiB", is_size)
ADDRESS = text("an IP address", ipaddress.ip_address)
PREFIX = text("a range, like 192.0.2.0/24", lambda value: "/" in value and address_of(value))
ADDRESS_OR_PREFIX = text("an IP address, with or without a prefix length", address_of)
ADDRESS_FILTER = text(
    "a range or an address, with a ! before one to leave out",
    lambda value: address_of(value.removeprefix("!")),
)
ADDRESS_AND_PORT = text("an IP address and a port, like 192.0.2.1:51820", _is_address_and_port)
HOST_AND_PORT = matching("a host and a port, like 192.0.2.1:3247", r"(\[[^][]*\]|[^][:]*):[^][:]*")
HEX = text(
    "pairs of hexadecimal digits, like 2e:3c:4d:5e:6f:70",
    lambda value: re.fullmatch(r"([0-9a-fA-F]{2})*", value.replace(":", "")),
)
BASE64 = text("base64", lambda value: re.fullmatch(_BASE64, re.sub(r"[\r\n]", "", value)))
WIREGUARD_KEY = matching("a WireGuard key: 32 bytes in base64", r"[A-Za-z0-9+/]{43}=\n?")
LABEL_NAME = for_autoscalers(text("a name like example.org/team", _is_label_key))
LABEL_TEXT = for_autoscalers(matching("up to 63 letters and digits, with - _ . inside", LABEL_VALUE))
