"""Small operations on JSON-like data."""

from collections.abc import Iterator, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Any

Tree = dict[str, Any]
TreePath = tuple[str | int, ...]


def dig(tree: Any, *path: str | int, default: Any = None) -> Any:
    for step in path:
        try:
            tree = tree[step]
        except (KeyError, IndexError, TypeError):
            return default
    return default if tree is None else tree


def compact(tree: Mapping[str, Any]) -> Tree:
    """Without the entries that say nothing: None, and empty lists and maps."""
    return {
        key: value
        for key, value in tree.items()
        if value is not None and (value or not isinstance(value, (dict, list)))
    }


def deep_merge(base: Mapping[str, Any], *overrides: Mapping[str, Any]) -> Tree:
    """Merges as Helm does values: maps key by key, and anything else is replaced."""
    merged = dict(base)
    for override in overrides:
        for key, value in override.items():
            both_maps = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = deep_merge(merged[key], value) if both_maps else value
    return merged


def walk(tree: Any, path: TreePath = ()) -> Iterator[tuple[TreePath, Any]]:
    """Every node with its path, parents first."""
    waiting = [(path, tree)]
    while waiting:
        path, node = waiting.pop()
        yield path, node
        # In reverse, so that they come off the end in their own order.
        if isinstance(node, dict):
            waiting += [((*path, key), node[key]) for key in reversed(node)]
        elif isinstance(node, list):
            waiting += [((*path, index), node[index]) for index in reversed(range(len(node)))]


@cache
def _compared_fields(kind: type) -> list[str]:
    return [field.name for field in fields(kind) if field.compare] if is_dataclass(kind) else []


def _has_the_same_types(one: Any, other: Any) -> bool:
    """Of two values that are equal."""
    waiting = [(one, other)]
    while waiting:
        one, other = waiting.pop()
        if one is other or isinstance(one, str):
            continue
        if isinstance(one, dict):
            waiting += [(value, other[key]) for key, value in one.items() if type(value) is not str]
        elif isinstance(one, (list, tuple)):
            waiting += zip(one, other, strict=True)
        elif names := _compared_fields(one.__class__):
            waiting += [(getattr(one, name), getattr(other, name)) for name in names]
        elif type(one) is not type(other):
            return False
    return True


def is_same(one: Any, other: Any) -> bool:
    """As `==`, except that 1, 1.0 and true differ, as they do in a hash and to whoever reads them."""
    return bool(one == other) and _has_the_same_types(one, other)


def differences(old: Any, new: Any, path: TreePath = ()) -> Iterator[tuple[TreePath, Any, Any]]:
    """The deepest places where two trees differ, with the value on each side."""
    if is_same(old, new):
        return
    if isinstance(old, dict | None) and isinstance(new, dict | None) and (old or new):
        for key in sorted({*(old or ()), *(new or ())}):
            yield from differences(dig(old, key), dig(new, key), (*path, key))
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, (*path, index))
    else:
        yield path, old, new


def dotted(path: TreePath) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
