"""Whether an address lies within a granted one."""

from fnmatch import fnmatchcase
from urllib.parse import unquote


def is_within(url: str, granted_urls: list[str]) -> bool:
    """Segment by segment, so that a * in a host cannot match into a path."""
    parts = url.split("/")
    if ".." in unquote(url).replace("\\", "/").split("/"):
        return False
    patterns = (granted.rstrip("/").split("/") for granted in granted_urls)
    return any(len(parts) >= len(pattern) and all(map(fnmatchcase, parts, pattern)) for pattern in patterns)
