"""Reads the settings that a Pulumi programmer passes to a component."""

from collections.abc import Mapping
from typing import Any, NotRequired, TypedDict, TypeVar

import pulumi

from talos_tenants.engine import accepted_settings as accepted
from talos_tenants.engine.untyped import UntypedMap, UntypedSection
from talos_tenants.engine.values import Inputs
from talos_tenants.spec.fields import Model
from talos_tenants.spec.platform import ManagementCluster, SchedulingClass, Size
from talos_tenants.spec.problems import Refused
from talos_tenants.spec.references import PREFIX
from talos_tenants.spec.site import Site
from talos_tenants.spec.validation import validate
from talos_tenants.trees import Path

M = TypeVar("M", bound=Model)


class SiteArgs(TypedDict):
    namespace: pulumi.Input[str]
    """The namespace on the management cluster. It must exist, or be made by the same program."""
    management_cluster: "accepted.ManagementCluster | UntypedMap"
    """An entry of the platform file's `managementClusters`."""
    scheduling_classes: NotRequired["Mapping[str, accepted.SchedulingClass | UntypedSection]"]
    """As in the platform file."""
    instance_types: NotRequired["Mapping[str, accepted.Size | UntypedSection]"]
    """As in the platform file."""


def parsed(model: type[M], data: Any, *path: str) -> M:
    under: Path = path
    result, problems = validate(model, data, under)
    if problems or result is None:
        raise Refused(problems)
    return result


def site_from(args: Mapping[str, Any]) -> Site:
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
    return {PREFIX + name: pulumi.Output.secret(value) for name, value in (secrets or {}).items()}
