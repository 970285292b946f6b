"""Finds the settings that are valid, and still do not do what they seem to say."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from talos_tenants.spec.bounds import Advised
from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import Problem
from talos_tenants.trees import TreePath


@cache
def _declared(model: type[Model]) -> dict[str, tuple[str, list[Advised]]]:
    """By a field's name: its key, and its advised bounds."""
    return {
        name: (key, [item for item in field.metadata if isinstance(item, Advised)])
        for key, (name, field) in zip(model.known_keys(), model.model_fields.items(), strict=True)
    }


def _blocks_in(value: Any, path: TreePath) -> list[tuple[TreePath, Model]]:
    if isinstance(value, Model):
        return [(path, value)]
    if not isinstance(value, (dict, list)):
        return []
    entries = value.items() if isinstance(value, dict) else enumerate(value)
    return [((*path, step), item) for step, item in entries if isinstance(item, Model)]


def doubts_in(settings: Model, path: TreePath = ()) -> Iterator[Problem]:
    """For an edition's `doubtful`. No default is in doubt, so it visits only what is written."""
    for inner, message in settings.doubts():
        yield Problem((*path, *inner), message)
    declared = _declared(type(settings))
    for name in sorted(settings.model_fields_set):
        key, advice = declared.get(name, (name, []))
        if (value := getattr(settings, name)) is None:
            continue
        for bound in advice:
            if not bound.admits(value):
                yield Problem((*path, key), bound.message)
        if not isinstance(value, (str, int)):
            for inner, block in _blocks_in(value, (*path, key)):
                yield from doubts_in(block, inner)
