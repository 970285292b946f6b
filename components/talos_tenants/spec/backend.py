"""The bases of what people write about a backend: a pool's settings, a location and a grant."""

from typing import Annotated, Literal

from talos_tenants.spec.effects import Effect, effect_of
from talos_tenants.spec.fields import (
    GRANT,
    IN_PLACE,
    REQUIRED,
    Cidr,
    CloudPath,
    CloudTitle,
    Globs,
    Model,
    Name,
    ObjectName,
    Text,
    Unordered,
    Version,
    setting,
)
from talos_tenants.spec.reach import AUTOSCALER, OWN, PARTS, shared
from talos_tenants.spec.talos import Extension

Arch = Literal["amd64", "arm64"]
NEW_MACHINES = Effect.NEW_MACHINES
NEW_POOL = Effect.NEW_POOL


class BackendSettings(Model):
    type: str


class Grant(Model):
    instance_types: Globs = setting(
        list, "The instance types that the tenant may use, on a backend that has any.", GRANT
    )
    custom_sizes: bool = setting(False, "Whether it may size VMs by `resources`.", GRANT)
    locations: Globs = setting(list, "The platform's locations that it may use, for a cloud.", GRANT)
    own_locations: bool = setting(
        False,
        "Whether it may bring cloud accounts of its own, with any type unless `instanceTypes` lists some.",
        GRANT,
    )


class Image(Model):
    talos_version: Version = setting(REQUIRED, "The release that the image holds.", NEW_MACHINES, OWN)
    id: CloudPath = setting(REQUIRED, "The cloud's id for the imported image.", NEW_MACHINES, AUTOSCALER)
    arch: Arch = setting("amd64", "Its architecture.", NEW_MACHINES, OWN)
    extensions: Annotated[list[Extension], Unordered] = setting(list, "Its extensions.", NEW_MACHINES, OWN)
    kernel_args: list[Text] = setting(list, "Its extra kernel arguments.", NEW_MACHINES, OWN)


class Credentials(Model):
    secret_name: ObjectName = setting(REQUIRED, "The Secret that the autoscaler reads.", IN_PLACE, OWN)
    namespace: Name | None = setting(
        None,
        "Required for a platform location; a tenant's is its own.",
        IN_PLACE,
        shared("other namespaces' Secrets", "tenant-namespace"),
    )


class Location(Model):
    type: str
    region: CloudTitle = setting(REQUIRED, "The cloud's region.", NEW_POOL, AUTOSCALER)
    images: list[Image] = setting(list, "The Talos images imported there.", NEW_MACHINES, PARTS)
    credentials: Credentials = setting(REQUIRED, "The account's credentials.", IN_PLACE, PARTS)
    node_cidr: Cidr | None = setting(None, "The range of the nodes' own addresses.", NEW_MACHINES, OWN)

    @property
    def account_names(self) -> list[str]:
        """In words, what decides the account that `pulumi up` acts in, with whatever credentials it has."""
        return []

    @property
    def place(self) -> str:
        """The values whose change would make Pulumi replace a whole group at once, or strand its machines."""
        fields = type(self).model_fields
        fixed = (name for name, field in fields.items() if effect_of(field) is NEW_POOL)
        return " ".join(str(getattr(self, name)) for name in fixed if name != "type")


def is_same_place(one: str | None, other: str | None) -> bool:
    """In any order, so that the order of a location's fields in the code binds no deployed pool."""
    return sorted((one or "").split()) == sorted((other or "").split())
