"""Strings that a plan cannot know offline: secrets, live facts, and whatever is made from them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from talos_tenants.encoding import b64, digest

SlotValues = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Slot:
    """A named value that `pulumi up` supplies. Offline it shows as a labelled placeholder."""

    name: str
    secret: bool = True
    written: Any = field(default=None, repr=False)
    """The value of a secret that stands in a file in plain text. Offline it is hidden all the same."""

    @property
    def placeholder(self) -> str:
        return f"<{'secret' if self.secret else 'live'}:{self.name}>"


@dataclass(frozen=True, slots=True)
class Computed:
    """A string made from a tree that may hold slots. It is computed only when asked for.

    Two are equal when their sources are, which lets plans be compared without rendering them.
    """

    source: Any
    function: Callable[[Any], str] = field(compare=False)
    public: bool = False
    """The result reveals nothing of the secrets in its source, as with a hash."""
    preview: Callable[[Any], str] | None = field(default=None, compare=False)
    """Used offline instead of `function`, where an encoding would hide the placeholders."""


Deferred = Slot | Computed
DeferredText = str | Deferred


def fill(tree: Any, values: SlotValues | None = None) -> Any:
    """The tree with plain strings only. A slot that `values` lacks becomes its placeholder."""
    if isinstance(tree, dict):
        return {key: fill(value, values) for key, value in tree.items()}
    if isinstance(tree, (list, tuple)):
        return [fill(item, values) for item in tree]
    if isinstance(tree, Slot):
        if values is not None and tree.written is not None:
            return tree.written
        return values.get(tree.name, tree.placeholder) if values else tree.placeholder
    if isinstance(tree, Computed):
        function = tree.preview if values is None and tree.preview else tree.function
        return function(fill(tree.source, values))
    return tree


def slots(tree: Any, *, exposed_only: bool = False) -> Iterator[Slot]:
    """Every slot in the tree, or only those whose value can be read back from it."""
    if isinstance(tree, Slot):
        yield tree
    elif isinstance(tree, Computed):
        if not (exposed_only and tree.public):
            yield from slots(tree.source, exposed_only=exposed_only)
    elif isinstance(tree, (dict, list, tuple)):
        for item in tree.values() if isinstance(tree, dict) else tree:
            yield from slots(item, exposed_only=exposed_only)


def is_secret(value: Deferred) -> bool:
    return any(slot.secret for slot in slots(value, exposed_only=True))


def hashed(tree: Any, prefix: str = "") -> Computed:
    return Computed(tree, lambda content: prefix + digest(content), public=True)


def encoded(text: DeferredText) -> Computed:
    """Base64, left readable offline."""
    return Computed(text, b64, preview=str)
