"""A release's values. Each is taken as it is used, so whatever is left can be named."""

from itertools import takewhile
from typing import Any

from talos_tenants.spec.problems import refuse
from talos_tenants.trees import Tree, TreePath, dig, dotted, walk


class Kept(dict[str, Any]):
    """A user's own map, which `tidy` leaves whole."""


def tidy(tree: Any) -> Any:
    """Without the settings that were not given."""
    if isinstance(tree, Kept):
        return dict(tree)
    if isinstance(tree, dict):
        entries = {key: tidy(value) for key, value in tree.items()}
        return {key: value for key, value in entries.items() if value not in (None, "", [], {})}
    return tree


def unshared(tree: Any) -> Any:
    """Unlike `deepcopy`, gives each use of a YAML alias its own copy, so taking from one spares the rest."""
    if isinstance(tree, dict):
        return {key: unshared(value) for key, value in tree.items()}
    return [unshared(item) for item in tree] if isinstance(tree, list) else tree


def _up_to_first_list(path: TreePath) -> TreePath:
    return tuple(takewhile(lambda step: not isinstance(step, int), path))


class ChartValues:
    def __init__(self, values: Tree, notes: list[str], label: str = "", *, is_live: bool = False) -> None:
        self.left: Tree = unshared(values)
        self.notes, self.label = notes, label
        self.is_live = is_live
        """A live release runs as its chart read it, whatever a key that the chart ignores was meant for."""

    def take(self, *path: str, default: Any = None) -> Any:
        parent = dig(self.left, *path[:-1])
        value = parent.pop(path[-1], None) if isinstance(parent, dict) else None
        return default if value in (None, "") else value

    def take_if(self, expected: Any, *path: str) -> None:
        """For a value that the platform file already gives, or that asks for nothing."""
        if dig(self.left, *path) == expected:
            self.take(*path)

    def map_at(self, *path: str) -> Tree:
        """What is left of a map. Anything else in its place would turn its settings into defaults."""
        found = dig(self.left, *path)
        if found and not isinstance(found, dict):
            raise refuse("must be a map. Write its entries as `name: value`.", path)
        return found or {}

    def name_the_rest(self) -> None:
        rest: list[TreePath] = [
            path
            for path, value in walk(self.left)
            if not isinstance(value, dict | list) and value not in (None, "")
        ]
        for path in dict.fromkeys(map(_up_to_first_list, rest)):
            self.notes.append(f"not carried over: {self.label}{dotted(path)}")
