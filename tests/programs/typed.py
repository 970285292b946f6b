"""Only type-checked. A line that ends in `# refused` must have an error, and no other may."""

from collections.abc import Mapping
from typing import Any

import pulumi

from talos_tenants import NodePool, TalosPKI, TenantControlPlane, settings
from talos_tenants.control_plane import TenantControlPlaneArgs
from talos_tenants.engine.arguments import SiteArgs
from talos_tenants.node_pool import NodePoolArgs
from talos_tenants.pki import TalosPKIArgs

given: Any = None
config = pulumi.Config()
count = pulumi.Output.from_input(2)
vm = {"type": "kubevirt-talos", "instanceType": "u1.medium"}
unannotated = {"replicas": 2, "backend": vm}
pki: TalosPKI = given
plane: TenantControlPlane = given
site: SiteArgs = given
anything: dict[str, Any] = given
mapping: Mapping[str, Any] = given
pool: NodePoolArgs = given
strict: settings.PoolSettings = given
identity: TalosPKIArgs = given


def a_variable_of_any_map_type_passes() -> None:
    NodePool("a", {"control_plane": plane, "settings": anything, "locations": anything})
    NodePool("a", {"control_plane": plane, "settings": mapping, "locations": mapping})
    NodePool("a", {"control_plane": plane, "settings": unannotated, "locations": unannotated})
    NodePool("a", {"control_plane": plane, "settings": config.require_object("pool")})
    TalosPKI("a", {"namespace": "a", "cluster_name": "a", "settings": mapping})
    TenantControlPlane("a", {"site": site, "pki": pki, "settings": anything})
    SiteArgs(namespace="a", management_cluster=vm, scheduling_classes=mapping, instance_types=anything)


def a_literal_that_holds_variables_passes() -> None:
    NodePool("a", {"control_plane": plane, "settings": {"backend": vm, "talos": mapping, "taints": [vm]}})
    NodePool("a", {"control_plane": plane, "settings": {"backend": unannotated["backend"], "pin": None}})
    NodePool("a", {"control_plane": plane, "settings": {"backend": {"type": config.require("type")}}})
    SiteArgs(namespace="a", management_cluster={"profile": config.require("profile"), "dnsAddress": "::1"})


def outputs_pass_at_any_depth() -> None:
    NodePool("a", {"control_plane": plane, "settings": {"replicas": count, "backend": vm}})
    NodePool(
        "a", {"control_plane": plane, "settings": {"backend": vm, "autoscaling": {"min": 0, "max": count}}}
    )
    NodePool("a", {"control_plane": plane, "settings": {"backend": pulumi.Output.from_input(vm)}})
    NodePool(
        "a", {"control_plane": plane, "settings": {"backend": vm, "taints": count.apply(lambda _: [vm])}}
    )


def maps_merged_with_a_bar_pass() -> None:
    NodePool("a", {"control_plane": plane, "settings": anything | {"replicas": 3}})
    NodePool("a", {"control_plane": plane, "settings": unannotated | {"replicas": 3}})


def a_third_party_backend_in_a_variable_passes() -> None:
    lab = {"type": "lab-talos", "machines": ["a"]}
    NodePool("a", {"control_plane": plane, "settings": {"backend": lab}})


def free_form_settings_take_any_key() -> None:
    patch: settings.TalosSettings = {
        "patches": [{"machine": {"token": {"fromSecret": "a"}}}, [{"op": "add"}]]
    }
    NodePool("a", {"control_plane": plane, "settings": {"backend": vm, "talos": patch}})
    NodePool("a", {"control_plane": plane, "settings": {"backend": vm, "talos": {"patches": [{"a": 1}]}}})


def a_strict_variable_passes_and_may_be_unpacked() -> None:
    NodePool("a", {"control_plane": plane, "settings": strict})
    NodePool("a", {"control_plane": plane, "settings": {**strict, "replicas": 3}})


def a_dict_that_is_built_in_place_passes() -> None:
    NodePoolArgs(control_plane=plane, settings={**anything, "replicas": 3})
    NodePoolArgs(control_plane=plane, settings={**unannotated, "replicas": 3})
    NodePoolArgs(control_plane=plane, settings=dict(anything, replicas=3))
    NodePoolArgs(control_plane=plane, settings={key: len(key) for key in anything})
    NodePoolArgs(control_plane=plane, settings={"backend": {"type": "lab-talos", "machines": 1}})


def a_type_that_is_called_takes_outputs_at_any_depth() -> None:
    backend = settings.KubevirtSettings(type="kubevirt-talos", resources={"cpu": count, "memory": "8Gi"})
    NodePoolArgs(control_plane=plane, settings=settings.PoolSettings(replicas=count, backend=backend))


# fmt: off
def a_type_that_is_called_refuses_a_misspelt_key() -> None:
    settings.PoolSettings(replica=2, backend={"type": "kubevirt-talos"})  # refused
    settings.PkiSettings(sauce="seed")  # refused
    TenantControlPlaneArgs(site=site, pki=pki, settings=settings.ClusterSettings(kubernetes="v1"))  # refused
    settings.ManagementCluster(profile="stock", dnsAdress="::1")  # refused


def a_type_that_is_called_refuses_a_misspelt_key_at_any_depth() -> None:
    settings.PoolSettings(backend={"type": "kubevirt-talos", "instancetype": "u1.medium"})  # refused
    settings.PoolSettings(backend={"type": "kubevirt-talos"}, taints=[{"kye": "a"}])  # refused
    settings.ClusterSettings(addons={"velero": {"on": True}})  # refused
    settings.ClusterSettings(addons={"charts": {"a": {"x": 1}}})  # refused


def a_strict_annotation_refuses_keys_and_values() -> None:
    _a: settings.ClusterSettings = {"network": {"podCIDR": "10.0.0.0/16"}}  # refused
    _b: settings.ClusterSettings = {"endpoint": {"type": "nodePort"}}  # refused
    _c: settings.Autoscaling = {"min": [0], "max": count}  # refused
    _d: settings.PoolSettings = {"backend": {"type": "kubevirt-talos", "location": "a"}}  # refused
