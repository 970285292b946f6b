"""The settings of a `kubevirt-talos` pool."""

from typing import Annotated, Literal, Self

from pydantic import model_validator

from talos_tenants.spec.backend import NEW_POOL, Arch, BackendSettings
from talos_tenants.spec.fields import (
    REQUIRED,
    ROLLS,
    Bytes,
    Count,
    LabelKey,
    Millicores,
    Model,
    Name,
    ObjectName,
    matching,
    setting,
)
from talos_tenants.spec.platform import Size
from talos_tenants.spec.reach import OWN, PARTS
from talos_tenants.spec.units import GI

NetworkName = Annotated[str, matching(r"([-a-z0-9]+/)?[-a-z0-9.]+", "a name, or namespace/name")]


class Gpu(Model):
    name: LabelKey = setting(REQUIRED, "The device's resource name on the management cluster.", ROLLS, OWN)
    count: Count = setting(1, "How many each node gets.", ROLLS, OWN, ge=1, le=64)


class ExtraDisk(Model):
    size: Bytes = setting(REQUIRED, "A blank disk. Its name is its serial number.", ROLLS, OWN, gt=0)
    storage_class: ObjectName | None = setting(None, "The system disk's when omitted.", ROLLS, OWN)


class PodCpu(Model):
    request: Millicores | None = setting(None, "For the VM's pod.", ROLLS, OWN)
    limit: Millicores | None = setting(None, "For the VM's pod.", ROLLS, OWN)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.limit is not None and self.request is not None:
            if self.request > self.limit:
                raise ValueError("the request is above the limit. Lower it.")
            if self.limit and not self.request:
                raise ValueError("KubeVirt would ignore a request of 0 beside a limit. Omit it.")
        return self


class KubevirtSettings(BackendSettings):
    type: Literal["kubevirt-talos"] = setting(REQUIRED, "VMs on the management cluster.", NEW_POOL, OWN)
    instance_type: ObjectName | None = setting(None, "A cluster instance type.", ROLLS, OWN)
    resources: Size | None = setting(None, "Or an explicit size.", ROLLS, PARTS)
    disk_size: Bytes = setting(20 * GI, "The system disk.", ROLLS, OWN)
    storage_class: ObjectName | None = setting(None, "The cluster's when omitted.", ROLLS, OWN)
    scheduling_class: Name | None = setting(None, "The tenant's default when omitted.", ROLLS, OWN)
    gpus: list[Gpu] = setting(list, "Devices passed through to each node.", ROLLS, PARTS)
    arch: Arch = setting("amd64", "The CPU architecture.", ROLLS, OWN)
    extra_disks: dict[Name, ExtraDisk] = setting(
        dict, "By name. They are lost with their node.", ROLLS, PARTS
    )
    extra_networks: dict[Name, NetworkName] = setting(dict, "Multus networks, by interface name.", ROLLS, OWN)
    pod_cpu: PodCpu = setting(PodCpu, "Only with `resources`.", ROLLS, PARTS)
    log_serial_console: bool = setting(False, "Stream the console to the pod's log.", ROLLS, OWN)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.instance_type is None) == (self.resources is None):
            raise ValueError("a pool has one size. Set either instanceType or resources.")
        if self.instance_type and self.pod_cpu != PodCpu():
            raise ValueError("KubeVirt refuses podCpu beside an instance type. Size the pool by resources.")
        return self
