"""Every field of the stack file and the platform file, found by walking their models."""

import re
from dataclasses import dataclass
from ipaddress import ip_network
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from talos_tenants.spec import backend_unions
from talos_tenants.spec.backend import BackendSettings, Grant, Location
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.stack import StackSettings

EACH = object()
"""A step into every entry of a map, or every item of a list."""


@dataclass(frozen=True)
class OfType:
    """A step that stays in place, and keeps only one backend's entries."""

    name: str


@dataclass(frozen=True)
class Field:
    steps: tuple
    info: FieldInfo
    is_leaf: bool

    @property
    def path(self):
        """With no names of entries, like `nodePools.backend.metal-talos.hosts.mac`."""
        return ".".join(getattr(step, "name", step) for step in self.steps if step is not EACH)

    def places(self, tree):
        """Each map in `tree` that could hold the field, with the keys that lead to it."""
        found = [((), tree)]
        for step in self.steps[:-1]:
            if step is EACH:
                found = [((*keys, key), node[key]) for keys, node in found for key in _keys(node)]
            elif isinstance(step, OfType):
                found = [(keys, node) for keys, node in found if node["type"] == step.name]
            else:
                found = [((*keys, step), node.get(step, {})) for keys, node in found]
        return found


def _keys(node):
    return range(len(node)) if isinstance(node, list) else node


def _models(annotation, steps):
    """The models that a value of this type holds, each with the steps to it."""
    if annotation is BackendSettings or annotation is Location:
        part = "location" if annotation is Location else "settings"
        yield from (((*steps, OfType(kind)), model) for kind, model in backend_unions.models(part))
    elif annotation is Grant:
        yield from (((*steps[:-1], kind), model) for kind, model in backend_unions.models("grant"))
    elif get_origin(annotation) in (list, dict):
        yield from _models(get_args(annotation)[-1], (*steps, EACH))
    elif get_origin(annotation):
        for choice in get_args(annotation):
            yield from _models(choice, steps)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield steps, annotation


def walk(model, steps=()):
    for key, info in zip(model.known_keys(), model.model_fields.values(), strict=True):
        inner = list(_models(info.annotation, (*steps, key)))
        yield Field((*steps, key), info, is_leaf=not inner)
        for inner_steps, inner_model in inner:
            yield from walk(inner_model, inner_steps)


FIELDS = {field.path: field for field in (*walk(StackSettings), *walk(PlatformFile, ("platform",)))}
LEAVES = {path: field for path, field in FIELDS.items() if field.is_leaf}


def _choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in _choices(inner)]


def another(value, annotation):
    """A nearby value of the same type."""
    if isinstance(value, bool):
        return not value
    if isinstance(value, int):
        return value + 1
    if isinstance(value, list):
        return [*value[:-1], another(value[-1], annotation)]
    if isinstance(value, dict):
        key = next(iter(value))
        return {**value, key: another(value[key], None)}
    if others := [choice for choice in _choices(annotation) if choice != value]:
        return others[0]
    if re.fullmatch(r"[\d.]+\.0/\d+", value):
        network = ip_network(value)
        return f"{network.network_address + 8 * network.num_addresses}/{network.prefixlen}"
    # Versions, dates, addresses and amounts.
    if match := re.fullmatch(r"(v?(?:\d+[-.:])*)(\d+)([A-Za-z%]*|/\d+)", value):
        return f"{match[1]}{int(match[2]) + 1:0{len(match[2])}}{match[3]}"
    return f"{value}x"
