"""A stand-in for KubeVirt. A VM boots nothing, but a stand-in kubelet joins with its machine config."""

from ipaddress import ip_address

from talos_tenants.live.client import secret_data
from talos_tenants.manifests.gateway import API_SERVER_PORT
from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all
from talos_tenants_cli.sandbox.stand_ins import kubelet
from talos_tenants_cli.sandbox.stand_ins.store import NotYet, condition, labels_of, name_of, namespace_of
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

_BOOT_SECONDS = 0.5
_JOINED = "stand-in/node"


def _machine_config(world: World, machine: Tree) -> list[Tree]:
    volumes = machine["spec"]["template"]["spec"]["volumes"]
    (drive,) = (volume["cloudInitConfigDrive"] for volume in volumes if "cloudInitConfigDrive" in volume)
    secret = world.store.need(machine, "Secret", drive["secretRef"]["name"])
    return load_all(secret_data(secret)["userdata"])


def _virtual_machine(world: World, machine: Tree) -> None:
    store, name, template = world.store, name_of(machine), machine["spec"]["template"]
    instance = store.create(
        store.child(machine, "VirtualMachineInstance", name, labels_of(template), spec=template["spec"])
    )
    if not instance.get("status") and store.age(instance) < _BOOT_SECONDS:
        raise NotYet
    # On loopback, where an API server that dials the kubelet is refused.
    address = str(ip_address("127.244.0.0") + int(instance["metadata"]["uid"][:4], 16))
    conditions = [condition("Ready", True), condition("LiveMigratable", True)]
    interfaces = [{"name": "default", "ipAddress": address, "ipAddresses": [address]}]
    instance = store.set_status(
        instance, {"phase": "Running", "conditions": conditions, "interfaces": interfaces}
    )
    store.set_status(machine, {"created": True, "ready": True, "printableStatus": "Running"})

    cluster = labels_of(machine).get(CAPI_CLUSTER)
    if not (world.runs_tenants and cluster):
        return
    if node := dig(instance, "metadata", "annotations", _JOINED):
        if admin := world.tenants.api(namespace_of(machine), cluster):
            kubelet.run_pods(admin, node)
    elif documents := _machine_config(world, machine):
        tenant = world.tenants.of(namespace_of(machine), cluster)
        if API_SERVER_PORT in tenant.targets:
            node = kubelet.join(
                documents, name, address, tenant.ports()[API_SERVER_PORT], tenant.folder / "kubelets"
            )
            store.patch(instance, {"metadata": {"annotations": {_JOINED: node}}})
    raise NotYet  # A kubelet's work is never done.


HANDLERS = [Handler("VirtualMachine", _virtual_machine)]
