"""Limits that keep the work of patching small, whatever a file holds."""

from collections.abc import Iterable
from typing import Any

from talos_tenants.trees import walk

MOST_PATCHES = 200
MOST_VALUES = 50_000
MOST_CHARACTERS = 1 << 20
"""The ConfigMap that shows a config holds no more."""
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


def excess(patches: Iterable[Any]) -> str | None:
    patches = list(patches)
    if len(patches) > MOST_PATCHES:
        return f"a pool takes at most {MOST_PATCHES} patches. Join some of them."
    if not Allowance().covers(patches):
        return (
            f"the pool's patches hold more than {MOST_VALUES:,} values or 1 MiB of text, which is too much "
            "for a machine config. Put large files in an image."
        )
    return None
