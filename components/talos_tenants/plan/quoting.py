"""Where an unquoted scalar that YAML rewrites lands in a place that takes text."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args

from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import Problem
from talos_tenants.spec.talos import TalosSettings
from talos_tenants.spec.yaml_file import Rewritten
from talos_tenants.trees import TreePath, dig

_MAPS_OF_TEXT: tuple[TreePath, ...] = (
    ("machine", "nodeLabels"),
    ("machine", "nodeAnnotations"),
    ("machine", "env"),
    ("machine", "sysctls"),
    ("machine", "sysfs"),
    ("machine", "kubelet", "extraArgs"),
)
"""Of a machine config."""
# It does not quote the value, which may be a secret in plain text.
_MESSAGE = (
    "without quotes, YAML rewrites this: 010 becomes 8, 1.0 becomes 1, and a date gains a time. "
    "Put it in quotes. To change nothing that is deployed, quote what `tenantctl render` shows."
)


def _is_free_form(annotation: Any) -> bool:
    return annotation is Any or any(map(_is_free_form, get_args(annotation)))


def _patch_takes_text(patches: list[Any], path: TreePath) -> bool:
    patch, target = dig(patches, *path[:1]), path[1:]
    if isinstance(patch, list):
        if target[1:2] != ("value",):
            return False
        target = (*str(dig(patch, target[0], "path")).split("/")[1:], *target[2:])
    return any(target[: len(place)] == place for place in _MAPS_OF_TEXT)


def _matters(node: Any, path: TreePath, kind: Rewritten) -> bool:
    """Follows the path through the validated settings."""
    for index, step in enumerate(path):
        if not isinstance(node, Model):
            node = dig(node, step)
            continue
        names = dict(zip(node.known_keys(), type(node).model_fields, strict=True))
        if (name := names.get(str(step))) is None:
            return False
        if _is_free_form(type(node).model_fields[name].annotation):
            is_a_patch = isinstance(node, TalosSettings)
            return kind is Rewritten.TEXT or (
                is_a_patch and _patch_takes_text(getattr(node, name), path[index + 1 :])
            )
        node = getattr(node, name)
    # A block here is one whose key was rewritten. A count or a date means the same however it is spelt.
    return isinstance(node, str | Model)


def quoting_problems(settings: Model, rewritten: Iterable[tuple[TreePath, Rewritten]]) -> Iterator[Problem]:
    """For an edition's `doubtful`."""
    return (Problem(path, _MESSAGE) for path, kind in rewritten if _matters(settings, path, kind))
