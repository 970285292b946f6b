"""The notation for what a machine config may hold, and the walk that holds a value to it."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from talos_tenants.deferred import Computed, Slot, slots
from talos_tenants.spec.problems import listing, suggestion
from talos_tenants.talos import versions
from talos_tenants.trees import Tree, TreePath

_PLAIN_NAME = re.compile(r"[-\w.]+", re.ASCII)


class Fault(NamedTuple):
    path: TreePath
    message: str
    """It never quotes a value, which could be a secret."""
    is_too_new: bool = False

    def under(self, *steps: str | int) -> "Fault":
        return self._replace(path=(*steps, *self.path))


Rule = Callable[[Any], Iterable[Fault]]


class Scalar(NamedTuple):
    wanted: str
    """Ends the sentence "must be"."""
    accepts: Callable[[Any], bool]
    is_text: bool = True
    """Whether a secret, which is always text, may stand for it."""
    blank_is_omitted: bool = False
    reaches_an_autoscaler: bool = False
    """In a list, where a secret's name stands in for it, and a comma would start another entry."""


class ListOf(NamedTuple):
    item: "Shape"
    takes_no_null: bool = False
    """Talos's reader drops an empty item from most lists. In these it stays, and crashes what reads it."""


class MapOf(NamedTuple):
    """Its keys are the user's own."""

    value: "Shape"
    key: Scalar | None = None


class JsonObject(NamedTuple):
    """As Go reads JSON: a key matches in any case, and an unknown one is passed over."""

    fields: "Fields"


class Required(NamedTuple):
    """A field that may be neither omitted nor empty."""

    shape: "Shape"


class Checked(NamedTuple):
    """The rule sees only a value that has the shape."""

    shape: "Shape"
    rule: Rule


class Since(NamedTuple):
    """A field that older releases lack."""

    release: str
    shape: "Shape"
    backported_to: str | None = None


class Changed(NamedTuple):
    release: str
    before: "Shape"
    after: "Shape"


class Anything:
    """What Talos passes on unread, or what a fence keeps patches away from."""


Fields = Mapping[str, "Shape"]
Shape = Fields | Scalar | ListOf | MapOf | JsonObject | Required | Checked | Since | Changed | Anything
ANYTHING = Anything()


@dataclass(frozen=True)
class Reader:
    """Who must load the config."""

    talos: str
    installs: bool = False
    """Whether the node installs Talos to a disk, as on metal."""

    def is_at_least(self, release: str) -> bool:
        return versions.parse(self.talos) >= versions.parse(release)

    def lacks(self, field: Since) -> str | None:
        """The reason, if it does."""
        backport = field.backported_to
        has_backport = backport and versions.minor(backport) == versions.minor(self.talos)
        first = backport if backport and has_backport else field.release
        if not self.is_at_least(first):
            return f"Talos has this from {first}, and the pool runs {self.talos}. Upgrade it, or remove this."
        return None


def is_unknown_offline(value: Any) -> bool:
    return isinstance(value, Slot | Computed)


def _scalar_faults(shape: Scalar, value: Any) -> Iterator[Fault]:
    if is_unknown_offline(value):
        if not shape.is_text:
            yield Fault((), f"must be {shape.wanted}, and a secret is text. Write the value itself.")
        elif shape.reaches_an_autoscaler and not all(_PLAIN_NAME.fullmatch(s.name) for s in slots(value)):
            yield Fault(
                (), "the secret's name reaches an autoscaler. Give it one of letters, digits and dashes."
            )
    elif isinstance(value, dict | list):
        found = "map" if isinstance(value, dict) else "list"
        yield Fault((), f"must be {shape.wanted}, and not a {found}. Check the indentation and the quotes.")
    elif not shape.accepts(value):
        yield Fault((), f"must be {shape.wanted}.")


def _is_omitted(shape: Shape, value: Any) -> bool:
    return value is None or (value == "" and isinstance(shape, Scalar) and shape.blank_is_omitted)


def _way_out(key: str, fields: Fields) -> str:
    parents = [name for name, inner in fields.items() if isinstance(inner, Mapping) and key in inner]
    return f"It belongs under {' or '.join(parents)}." if parents else suggestion(key, fields)


def _object_faults(shape: JsonObject, value: Tree, reader: Reader) -> Iterator[Fault]:
    fields = {name.lower(): inner for name, inner in shape.fields.items()}
    for key, item in value.items():
        if item is not None:
            yield from (fault.under(key) for fault in faults(fields.get(key.lower(), ANYTHING), item, reader))


def _field_faults(fields: Fields, value: Tree, trusted: Tree, reader: Reader) -> Iterator[Fault]:
    for key, item in value.items():
        if item is trusted.get(key):
            continue
        if key not in fields:
            yield Fault((key,), f"there is no such setting. {_way_out(str(key), fields)}")
        elif not _is_omitted(fields[key], item):
            for fault in faults(fields[key], item, reader, trusted.get(key)):
                yield fault.under(key)
    for key, shape in fields.items():
        if type(shape) is Required and value.get(key) is None:
            yield Fault((key,), "is required. Add it.")


def _entry_faults(shape: MapOf, value: Tree, trusted: Tree, reader: Reader) -> Iterator[Fault]:
    for key, item in value.items():
        if key in trusted and item is trusted[key]:
            continue
        if shape.key and not shape.key.accepts(key):
            yield Fault((key,), f"the key must be {shape.key.wanted}.")
        elif item is not None:
            for fault in faults(shape.value, item, reader, trusted.get(key)):
                yield fault.under(key)


def _item_faults(shape: ListOf, value: Any, reader: Reader) -> Iterator[Fault]:
    if not isinstance(value, list):
        yield Fault((), "must be a list. Put its items in [brackets].")
        return
    for index, item in enumerate(value):
        if item is not None:
            for fault in faults(shape.item, item, reader):
                yield fault.under(index)
        elif shape.takes_no_null:
            yield Fault((index,), "Talos cannot read an empty item here. Remove the `-`.")


def faults(shape: Shape, value: Any, reader: Reader, trusted: Any = None) -> Iterator[Fault]:
    """`trusted` is the value before any patch. What is still the same object needs no second look."""
    match shape:
        case Scalar():
            yield from _scalar_faults(shape, value)
        case ListOf():
            yield from _item_faults(shape, value, reader)
        case Required():
            if value in ("", [], {}):
                yield Fault((), "is required, and may not be empty. Fill it in.")
            else:
                yield from faults(shape.shape, value, reader, trusted)
        case Checked():
            yield from list(faults(shape.shape, value, reader, trusted)) or shape.rule(value)
        case Since():
            if reason := reader.lacks(shape):
                yield Fault((), reason, is_too_new=True)
            else:
                yield from faults(shape.shape, value, reader, trusted)
        case Changed():
            present = shape.after if reader.is_at_least(shape.release) else shape.before
            yield from faults(present, value, reader, trusted)
        case Anything():
            return
        case Mapping() if shape and not isinstance(value, dict):
            yield Fault((), f"must be a map. Write `key: value` entries, with the keys {listing(shape)}.")
        case _ if not isinstance(value, dict):
            yield Fault((), "must be a map. Write `key: value` entries under it.")
        case JsonObject():
            yield from _object_faults(shape, value, reader)
        case MapOf():
            yield from _entry_faults(shape, value, trusted if isinstance(trusted, dict) else {}, reader)
        case _:
            yield from _field_faults(shape, value, trusted if isinstance(trusted, dict) else {}, reader)


def shape_at(shape: Shape | None, path: TreePath) -> Shape | None:
    """In the newest release. None where there is no such field."""
    match shape:
        case Required() | Checked() | Since():
            return shape_at(shape.shape, path)
        case Changed():
            return shape_at(shape.after, path)
        case _ if not path or isinstance(shape, Anything):
            return shape
        case ListOf():
            return shape_at(shape.item, path[1:])
        case MapOf():
            return shape_at(shape.value, path[1:])
        case JsonObject():
            return shape_at(shape.fields, path)
        case Mapping():
            return shape_at(shape.get(str(path[0])), path[1:])
    return None


def items_of(parent: Tree, key: str) -> list[tuple[int, Any]]:
    """A list's items with their positions, less the empty ones, which Talos's reader drops."""
    return [(index, item) for index, item in enumerate(parent.get(key) or ()) if item is not None]


def at_most_one(*keys: str) -> Rule:
    def rule(value: Tree) -> Iterator[Fault]:
        given = [key for key in keys if value.get(key) not in (None, "", [])]
        if len(given) > 1:
            yield Fault((given[1],), f"Talos refuses this beside {given[0]}. Keep one of them.")

    return rule


def at_least_one(*keys: str) -> Rule:
    def rule(value: Tree) -> Iterator[Fault]:
        if all(value.get(key) in (None, "", []) for key in keys):
            yield Fault((), f"needs {' or '.join(keys)}. Add one.")

    return rule


def all_of(*rules: Rule) -> Rule:
    return lambda value: [fault for rule in rules for fault in rule(value)]
