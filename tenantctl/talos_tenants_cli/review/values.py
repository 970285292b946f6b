"""Words a value, and a change from one to another."""

import json
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from talos_tenants.deferred import fill
from talos_tenants.trees import is_same

_LONGEST = 160
_CONTEXT = 20
"""Characters that stay before the first one that differs, where a value is too long to show whole."""
_ELISION = "..."


def _text(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_text(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_text, value)) + "]"
    return value if isinstance(value, str) and value else json.dumps(value, default=str)


def shown(value: Any) -> str:
    return "unset" if value is None else _text(fill(value))


def _without(items: list[Any], others: list[Any]) -> list[Any]:
    common = set(map(repr, others))
    own = [item for item in items if repr(item) not in common]
    return own if len(own) == len(items) else [_ELISION, *own]


def _cut(text: str, start: int) -> str:
    end = start + _LONGEST
    return (_ELISION if start else "") + text[start:end] + (_ELISION if len(text) > end else "")


@dataclass(frozen=True, slots=True)
class Difference:
    what: str
    old: Any
    new: Any
    """Both are redacted."""

    def __str__(self) -> str:
        old, new = self.old, self.new
        before, after = shown(old), shown(new)
        if before == after and isinstance(old, str) != isinstance(new, str) and is_same(fill(old), old):
            before, after = json.dumps(fill(old), default=str), json.dumps(fill(new), default=str)
        if before == after:
            return f"{self.what}: {_cut(before, 0)} → another value"
        start = 0
        if max(len(before), len(after)) > _LONGEST:
            if isinstance(old, list) and isinstance(new, list) and len(old) != len(new):
                before, after = shown(_without(old, new)), shown(_without(new, old))
            pairs = enumerate(zip_longest(before, after))
            start = max(0, next((n for n, (one, other) in pairs if one != other), 0) - _CONTEXT)
        return f"{self.what}: {_cut(before, start)} → {_cut(after, start)}"


def span(bounds: tuple[int, int]) -> str:
    return f"{bounds[0]:,}" if bounds[0] == bounds[1] else f"{bounds[0]:,} to {bounds[1]:,}"


def count(bounds: tuple[int, int]) -> str:
    """For a sentence that has a "to" of its own."""
    return f"{bounds[0]:,}" if bounds[0] == bounds[1] else f"between {bounds[0]:,} and {bounds[1]:,}"


def nodes(number: str) -> str:
    return f"{number} node{'' if number == '1' else 's'}"
