"""Turns a plan's late strings into Pulumi outputs, and its refusals into Pulumi's errors."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar

import pulumi

from talos_tenants.deferred import Computed, Slot, fill, is_secret, slots
from talos_tenants.spec.problems import Refused, refuse
from talos_tenants.trees import walk

Inputs = Mapping[str, pulumi.Input[str]]
"""By slot name."""
T = TypeVar("T")


@contextmanager
def reported() -> Iterator[None]:
    """Pulumi prints a `RunError` with no traceback."""
    try:
        yield
    except Refused as refused:
        raise pulumi.RunError(f"nothing more is written, because:\n{refused}") from None


def bind(tree: Any, inputs: Inputs) -> Any:
    if isinstance(tree, dict):
        return {key: bind(value, inputs) for key, value in tree.items()}
    if isinstance(tree, list | tuple):
        return [bind(item, inputs) for item in tree]
    if not isinstance(tree, Slot | Computed):
        return tree
    names = {slot.name for slot in slots(tree) if slot.written is None}
    if not names:
        return pulumi.Output.secret(fill(tree, {})) if is_secret(tree) else fill(tree, {})
    if missing := names - inputs.keys():
        raise refuse(f"no value was given for {', '.join(sorted(missing))}. Pass it in `secrets`.")

    def compute(values: dict[str, str]) -> str:
        with reported():
            return str(fill(tree, values))

    result = pulumi.Output.all(**{name: inputs[name] for name in names}).apply(compute)
    return pulumi.Output.secret(result) if is_secret(tree) else pulumi.Output.unsecret(result)


def when_known(settings: Any, build: Callable[[Any], T]) -> pulumi.Output[T]:
    """Builds at once from plain settings. Settings that hold outputs are waited for."""

    def guarded(known: Any) -> T:
        with reported():
            return build(known)

    if any(isinstance(value, pulumi.Output) for _, value in walk(settings)):
        return pulumi.Output.from_input(settings).apply(guarded)
    built = guarded(settings)
    return pulumi.Output.from_input(0).apply(lambda _: built)
