"""Reads the settings that a Pulumi programmer passes to a component."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, TypeVar

import pulumi

from talos_tenants.engine.values import Inputs
from talos_tenants.spec.fields import Model
from talos_tenants.spec.platform import ManagementCluster, SchedulingClass, Size
from talos_tenants.spec.problems import Refused
from talos_tenants.spec.references import SECRET_PREFIX
from talos_tenants.spec.site import Site
from talos_tenants.spec.validation import validate
from talos_tenants.trees import TreePath

M = TypeVar("M", bound=Model)
Settings = Mapping[str, Any]
"""Keyed and nested as in the YAML files. Any value may be an `Output`."""


class SiteArgs(TypedDict):
    namespace: pulumi.Input[str]
    """The namespace on the management cluster. It must exist."""
    management_cluster: Settings
    """An entry of the platform file's `managementClusters`."""
    scheduling_classes: NotRequired[Settings]
    """As in the platform file."""
    instance_types: NotRequired[Settings]
    """As in the platform file."""


def parsed(model: type[M], data: Any, *path: str) -> M:
    under: TreePath = path
    result, problems = validate(model, data, under)
    if problems or result is None:
        raise Refused(problems)
    return result


def site_from(args: Settings) -> Site:
    def each(model: type[M], key: str) -> dict[str, M]:
        return {name: parsed(model, entry, key, name) for name, entry in args.get(key, {}).items()}

    return Site(
        pulumi.get_stack(),
        args["namespace"],
        parsed(ManagementCluster, args["management_cluster"], "management_cluster"),
        classes=each(SchedulingClass, "scheduling_classes"),
        instance_types=each(Size, "instance_types"),
    )


def secret_inputs(secrets: Inputs | None) -> dict[str, pulumi.Input[str]]:
    return {SECRET_PREFIX + name: pulumi.Output.secret(value) for name, value in (secrets or {}).items()}
