"""Finds the parts of an object that rules care about, in whichever kind holds them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from talos_tenants.manifests import gateway
from talos_tenants.manifests.control_plane import KAMAJI_NAME
from talos_tenants.manifests.objects import CLASS
from talos_tenants.manifests.placement import FIELDS, placement_of, places_among_pods, replicas_apart
from talos_tenants.manifests.service_annotations import endpoints_in
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree, TreePath, compact, dig

KUBEVIRT = "kubevirt-talos"
_VM_SPECS: dict[str, TreePath] = {
    "KubevirtMachineTemplate": ("spec", "template", "spec", "virtualMachineTemplate", "spec"),
    "KubevirtMachine": ("spec", "virtualMachineTemplate", "spec"),
    "VirtualMachine": ("spec",),
    "VirtualMachinePool": ("spec", "virtualMachineTemplate", "spec"),
}
_CONTROL_PLANES: dict[str, TreePath] = {
    "KamajiControlPlane": ("spec", "deployment"),
    "TenantControlPlane": ("spec", "controlPlane", "deployment"),
}
_SERVICE_ANNOTATIONS: dict[str, TreePath] = {
    "KamajiControlPlane": ("spec", "network", "serviceAnnotations"),
    "TenantControlPlane": ("spec", "controlPlane", "service", "additionalMetadata", "annotations"),
    "Service": ("metadata", "annotations"),
}
VM_KINDS = frozenset([*_VM_SPECS, "VirtualMachineInstance", "VirtualMachineInstanceReplicaSet"])
PLACED_KINDS = frozenset([*VM_KINDS, *_CONTROL_PLANES])
SERVICE_KINDS = frozenset(_SERVICE_ANNOTATIONS)


def service_annotations(body: Tree) -> Tree:
    path = _SERVICE_ANNOTATIONS.get(body.get("kind", ""))
    return dict(dig(body, *path, default={})) if path else {}


def vm_spec(body: Tree) -> Tree | None:
    kind = body.get("kind", "")
    if kind in _VM_SPECS:
        return dict(dig(body, *_VM_SPECS[kind], default={}))
    if kind == "VirtualMachineInstance":
        return {"template": {"spec": dig(body, "spec", default={})}}
    return dict(dig(body, "spec", default={})) if kind == "VirtualMachineInstanceReplicaSet" else None


@dataclass(frozen=True)
class Placement:
    written: Tree
    chosen: Tree
    """Without the anti-affinity that any control plane may have for its own replicas."""


def _without_default(body: Tree, placement: Tree) -> Tree:
    default = replicas_apart({KAMAJI_NAME: dig(body, "metadata", "name")})
    if body["kind"] not in _CONTROL_PLANES or dig(placement, "affinity", "podAntiAffinity") != default:
        return placement
    return compact({**placement, "affinity": compact({**placement["affinity"], "podAntiAffinity": None})})


def placed(body: Tree) -> Iterator[tuple[TreePath, str | None, Placement]]:
    """For a control plane or a VM: its class's setting, the class that it names, and its placement."""
    if (kind := body.get("kind", "")) in _CONTROL_PLANES:
        setting, pod = "controlPlane", dig(body, *_CONTROL_PLANES[kind])
    elif (vm := vm_spec(body)) is not None:
        setting, pod = "backend", dig(vm, "template", "spec")
    else:
        return
    written = compact({field: dig(pod, field) for field in FIELDS})
    placement = Placement(written, _without_default(body, written))
    yield (setting, "schedulingClass"), dig(body, "metadata", "annotations", CLASS), placement


def fits(site: Site, name: str, placement: Placement) -> bool:
    wanted = placement_of(site.classes[name], {})
    return _same(wanted, placement.written if places_among_pods(wanted) else placement.chosen)


def classes_of(site: Site, named: str | None, placement: Placement) -> list[str]:
    """The class that an object names, or else those whose placement it has."""
    if named:
        return [named]
    return [name for name in site.classes if placement.chosen and fits(site, name, placement)]


def _same(wanted: Any, found: Any) -> bool:
    if wanted == {"matchLabels": {}}:
        return bool(found)  # Filled in with the object's own labels.
    if isinstance(wanted, dict) and isinstance(found, dict):
        return wanted.keys() == found.keys() and all(
            _same(value, found[key]) for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(
            any(_same(item, other) for other in found) for item in wanted
        )
    return bool(wanted == found)


def _gateway_api_names(body: Tree) -> Iterator[tuple[TreePath, str]]:
    """What names no host takes every host of its listener or address."""
    spec = body.get("spec")
    if str(body.get("kind")).endswith("Route"):
        is_api = dig(spec, "rules", 0, "backendRefs", 0, "port") == gateway.API_SERVER_PORT
        for host in dig(spec, "hostnames") or ["*"]:
            yield ("endpoint", "host") if is_api else ("addons", "gatewayApi", "hosts"), str(host)
    for listener in dig(spec, "listeners", default=[]):
        yield (), str(dig(listener, "hostname") or "*")
    for address in dig(spec, "addresses", default=[]):
        if value := dig(address, "value"):
            yield (), str(value)


def public_names(body: Tree) -> Iterator[tuple[TreePath, str]]:
    """The hosts and addresses that an object would take on the management cluster."""
    kind, spec = body.get("kind"), body.get("spec")
    if annotations := service_annotations(body):
        yield from ((("endpoint", "annotations"), name) for _, name in endpoints_in(annotations))
    if kind == "KamajiControlPlane":
        network = dig(spec, "network")
        for route in ("ingress", "gateway"):
            if host := dig(network, route, "hostname"):
                yield ("endpoint", "host"), str(host).partition(":")[0]
        if address := dig(network, "serviceAddress"):
            yield ("endpoint", "address"), str(address)
    elif kind == "TenantControlPlane":
        for route in ("ingress", "gateway"):
            if host := dig(spec, "controlPlane", route, "hostname"):
                yield ("endpoint", "host"), str(host).partition(":")[0]
    elif str(body.get("apiVersion")).startswith("gateway.networking."):
        yield from _gateway_api_names(body)
    elif kind == "Ingress":
        for rule in dig(spec, "rules", default=[{}]):
            yield ("addons", "ingressNginx", "hosts"), str(rule.get("host") or "*")
    elif kind == "Service":
        for address in [*dig(spec, "externalIPs", default=[]), *filter(None, [dig(spec, "loadBalancerIP")])]:
            yield (), str(address)
