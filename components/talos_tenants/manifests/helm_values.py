"""What becomes of Helm values on their way through Pulumi.

As an object's fields they lose their nulls, and numbers become floats. As text in a Secret they stay whole.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from talos_tenants.deferred import slots
from talos_tenants.manifests.provider_limits import fits_in_fields
from talos_tenants.spec.editions import Edition
from talos_tenants.spec.pulumi_scalars import LARGEST_EXACT_INTEGER, through_a_float
from talos_tenants.trees import Tree, TreePath, walk

Route = Callable[[Tree], tuple[Tree, bool]]
"""Gives a release's values as they arrive, and whether they go as text."""


def _is_rounded(value: Any) -> bool:
    return isinstance(value, int) and abs(value) > LARGEST_EXACT_INTEGER and through_a_float(value) != value


def _as_fields(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _as_fields(value) for key, value in node.items() if value is not None}
    if isinstance(node, list):
        return [_as_fields(item) for item in node]
    return through_a_float(node) if _is_rounded(node) else node


def _ours(values: Tree) -> tuple[Tree, bool]:
    return values, any(slots(values))


def _routed(edition: Edition, values: Tree) -> tuple[Tree, bool]:
    if any(slots(values)):
        return values, True
    fields: Tree = _as_fields(values)
    if fields != values and edition.passes_nulls_to_helm:
        return values, True
    return fields, not fits_in_fields(fields)


def route_of(written: Tree, edition: Edition) -> Route:
    """Our own values need no closer look, and most add-ons have no others."""
    return partial(_routed, edition) if written else _ours


def lost_nulls(values: Tree, edition: Edition) -> Iterator[TreePath]:
    if not (edition.passes_nulls_to_helm or any(slots(values))):
        yield from (path for path, value in walk(values) if value is None and isinstance(path[-1], str))


def rounded_numbers(values: Tree) -> Iterator[TreePath]:
    """Helm reads numbers as floats too, so no route keeps these."""
    return (path for path, value in walk(values) if _is_rounded(value))
