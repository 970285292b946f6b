"""Questions about address ranges that are written as text."""

from functools import lru_cache
from ipaddress import ip_network


@lru_cache(maxsize=256)  # Most clusters of a fleet have the same ranges.
def overlap(one: str, other: str) -> bool:
    return ip_network(one).overlaps(ip_network(other))
