"""Where an unquoted scalar that YAML rewrites lands in a place that takes text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, get_args

from talos_tenants.spec.fields import Model
from talos_tenants.spec.problems import Problem
from talos_tenants.spec.talos import TalosSettings
from talos_tenants.spec.yaml_file import Rewritten
from talos_tenants.talos.validation import shape_of
from talos_tenants.talos.validation.shapes import Anything, Scalar, shape_at
from talos_tenants.trees import TreePath, dig

_NAMES_TEXT = re.compile(r"(tag|version|commit|revision|sha|digest)$", re.IGNORECASE)
_HOLDS_TEXT = re.compile(r"(labels|annotations|nodeSelector|env|envs|args|command)$", re.IGNORECASE)
# It does not quote the value, which may be a secret in plain text.
_MESSAGE = (
    "without quotes, YAML rewrites this: 010 becomes 8, 1.0 becomes 1, and a date gains a time. "
    "Put it in quotes. To change nothing that is deployed, quote what `tenantctl render` shows."
)


def _is_free_form(annotation: Any) -> bool:
    return annotation is Any or any(map(_is_free_form, get_args(annotation)))


def _looks_like_text(path: TreePath) -> bool:
    """Where no schema says, the keys do: an image's tag, a label, a variable."""
    keys = [step for step in path if isinstance(step, str)]
    return any(map(_NAMES_TEXT.search, keys[-1:])) or any(map(_HOLDS_TEXT.search, keys[-2:]))


def _patch_takes_text(patches: list[Any], path: TreePath) -> bool:
    patch, target = dig(patches, *path[:1]), path[1:]
    if isinstance(patch, list):
        if target[1:2] != ("value",):
            return False
        target = (*str(dig(patch, target[0], "path")).split("/")[1:], *target[2:])
    shape = shape_at(shape_of(patch if isinstance(patch, dict) else {}), target)
    if isinstance(shape, Scalar):
        return shape.is_text
    return "extraArgs" in target or (isinstance(shape, Anything) and _looks_like_text(target))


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
            if kind is Rewritten.TEXT:
                return True
            if isinstance(node, TalosSettings):
                return _patch_takes_text(getattr(node, name), path[index + 1 :])
            return _looks_like_text(path[index + 1 :])
        node = getattr(node, name)
    # A block here is one whose key was rewritten. A count or a date means the same however it is spelt.
    return isinstance(node, str | Model)


def quoting_problems(settings: Model, rewritten: Iterable[tuple[TreePath, Rewritten]]) -> Iterator[Problem]:
    """For an edition's `doubtful`."""
    return (Problem(path, _MESSAGE) for path, kind in rewritten if _matters(settings, path, kind))
