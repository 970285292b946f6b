"""Stand-ins for Services and their load balancer, and for CDI and Flux."""

from ipaddress import ip_address, ip_network

from talos_tenants.live.client import secret_data
from talos_tenants.manifests.control_plane import KAMAJI_NAME
from talos_tenants.manifests.objects import bare
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.sandbox.stand_ins import ADDRESSES
from talos_tenants_cli.sandbox.stand_ins.store import MANAGER, NotYet, condition, name_of, namespace_of
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

_ALLOCATION_SECONDS = 2
_IMPORT_SECONDS = 0.5


def warn(world: World, about: Tree, reason: str, message: str) -> None:
    subject = {"kind": about["kind"], **{key: about["metadata"][key] for key in ("name", "namespace", "uid")}}
    content = {"involvedObject": subject, "type": "Warning", "reason": reason, "message": message}
    name = f"{name_of(about)}.{reason.lower()}"
    world.store.api.apply(bare("v1", "Event", name, namespace_of(about), **content), MANAGER)


def _balancer_address(world: World, service: Tree) -> str | None:
    spec = service["spec"]
    if spec["type"] != "LoadBalancer":
        return None
    if not (asked := spec.get("loadBalancerIP")):
        # On loopback, where it can be served. The Service's own address makes it unique.
        return "127.{}.{}.{}".format(*spec["clusterIP"].split(".")[1:])
    namespace = world.store.get("Namespace", "", namespace_of(service))
    allowed = dig(namespace, "metadata", "annotations", ADDRESSES)
    if allowed and ip_address(asked) not in ip_network(allowed):
        warn(world, service, "AllocationFailed", f"stand-in: {asked} is not in the pool {allowed}")
        return None
    return str(asked)


def _service(world: World, service: Tree) -> None:
    address = _balancer_address(world, service)
    if address != dig(service, "status", "loadBalancer", "ingress", 0, "ip"):
        if address and world.store.age(service, address) < _ALLOCATION_SECONDS:
            raise NotYet
        ingress = [{"ip": address}] if address else None
        world.store.api.patch(service, {"status": {"loadBalancer": {"ingress": ingress}}}, "status", MANAGER)
    cluster = dig(service, "spec", "selector", KAMAJI_NAME)
    if world.runs_tenants and cluster == name_of(service):
        world.tenants.name_service(namespace_of(service), cluster, service["spec"]["clusterIP"])
        tenant = world.tenants.of(namespace_of(service), cluster)
        tenant.publish(address)
        admin = secret_data(world.store.beside(service, "Secret", f"{cluster}-admin-kubeconfig") or {})
        if "super-admin.conf" in admin:
            tenant.admit(admin["super-admin.conf"])


def _data_volume(world: World, volume: Tree) -> None:
    if dig(volume, "status", "phase") != "Succeeded" and world.store.age(volume) < _IMPORT_SECONDS:
        world.store.set_status(volume, {"phase": "ImportInProgress", "progress": "0.0%"})
        raise NotYet
    world.store.set_status(volume, {"phase": "Succeeded", "progress": "100.0%"})


def _helm_release(world: World, release: Tree) -> None:
    ready = condition("Ready", True, "stand-in: nothing was installed")
    generation = release["metadata"]["generation"]
    world.store.set_status(release, {"observedGeneration": generation, "conditions": [ready]})


HANDLERS = [
    Handler("Service", _service),
    Handler("DataVolume", _data_volume),
    Handler("HelmRelease", _helm_release),
]
