"""Limits that keep the work of patching small, whatever a file holds."""

from typing import Any

from talos_tenants.trees import walk

MOST_PATCHES = 200
MOST_VALUES = 50_000
MOST_CHARACTERS = 1 << 20
"""The ConfigMap that shows a config holds no more."""
_MOST_VALUES_FOR_ALL_HOSTS = 1_000_000
MOST_LEVELS = 64
MOST_MATCHED_ITEMS = 1000
"""In a list whose items are found by a key, to be merged or deleted."""


class Allowance:
    """What is left for one pool's patches, or for one patch's copies."""

    def __init__(self) -> None:
        self.values, self.characters = MOST_VALUES, MOST_CHARACTERS

    def covers(self, tree: Any, levels_above: int = 0) -> bool:
        for path, value in walk(tree):
            self.values -= 1
            self.characters -= len(value) if isinstance(value, str) else 0
            self.characters -= len(path[-1]) if path and isinstance(path[-1], str) else 0
            if self.values < 0 or self.characters < 0 or levels_above + len(path) > MOST_LEVELS:
                return False
        return True


def excess(patches: list[Any], hosts: int) -> str | None:
    """Why one pool's patches are too much, if they are."""
    if len(patches) > MOST_PATCHES:
        return f"a pool takes at most {MOST_PATCHES} patches. Join some of them."
    allowance = Allowance()
    if not allowance.covers(patches):
        return (
            f"the pool's patches hold more than {MOST_VALUES:,} values or 1 MiB of text, which is too much "
            "for a machine config. Put large files in an image."
        )
    if (MOST_VALUES - allowance.values) * hosts > _MOST_VALUES_FOR_ALL_HOSTS:
        return (
            f"the pool's {hosts:,} hosts would get more than {_MOST_VALUES_FOR_ALL_HOSTS:,} patched values "
            "in all. Shorten the patches, or split the pool."
        )
    return None
