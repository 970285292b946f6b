"""A stand-in for Cluster API's KubeVirt provider. It deletes a VM as soon as its KubevirtMachine is."""

import copy

from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.sandbox.stand_ins.machines import NODE
from talos_tenants_cli.sandbox.stand_ins.store import (
    MANAGER,
    NotYet,
    condition,
    labels_of,
    name_of,
    namespace_of,
)
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

_FINALIZER = "kubevirtmachine.infrastructure.cluster.x-k8s.io"
_CONFIG_DRIVE = "cloudinitvolume"


def _virtual_machine(world: World, machine: Tree, user_data: str) -> Tree:
    name, spec = name_of(machine), copy.deepcopy(machine["spec"]["virtualMachineTemplate"]["spec"])
    labels = {
        "capk.cluster.x-k8s.io/kubevirt-machine-name": name,
        "capk.cluster.x-k8s.io/kubevirt-machine-namespace": namespace_of(machine),
        CAPI_CLUSTER: labels_of(machine)[CAPI_CLUSTER],
        "cluster.x-k8s.io/role": "worker",
        "kubevirt.io/vm": name,
        "name": name,
    }
    instance = spec["template"]
    instance.setdefault("metadata", {})["labels"] = labels_of(instance) | labels
    volumes = instance["spec"]["volumes"]
    disks = [template["metadata"] for template in spec.get("dataVolumeTemplates", ())]
    for disk in (*disks, *(volume["dataVolume"] for volume in volumes if "dataVolume" in volume)):
        disk["name"] = f"{name}-{disk['name']}"
    volumes.append({"name": _CONFIG_DRIVE, "cloudInitConfigDrive": {"secretRef": {"name": user_data}}})
    instance["spec"]["domain"]["devices"]["disks"].append({"name": _CONFIG_DRIVE, "disk": {"bus": "virtio"}})
    return world.store.new(machine, "VirtualMachine", name, labels, spec=spec)


def _patch_node(world: World, machine: Tree) -> None:
    """It knows a Node only by the Machine's name."""
    tenant = world.tenants.api(namespace_of(machine), labels_of(machine)[CAPI_CLUSTER])
    if tenant is None or (node := tenant.get(NODE, None, name_of(machine))) is None:
        raise NotYet
    tenant.patch(node, {"spec": {"providerID": machine["spec"]["providerID"]}}, manager=MANAGER)


def _machine(world: World, machine: Tree) -> None:
    store, name = world.store, name_of(machine)
    machine = store.claim(machine, [_FINALIZER])
    if dig(machine, "status", "nodeupdated"):
        return
    secret = dig(store.need(machine, "Machine", name), "spec", "bootstrap", "dataSecretName", default="")
    content: Tree = {
        "type": "cluster.x-k8s.io/secret",
        "data": {"userdata": store.need(machine, "Secret", secret)["data"]["value"]},
    }
    labels = {CAPI_CLUSTER: labels_of(machine)[CAPI_CLUSTER]}
    store.create(store.new(machine, "Secret", f"{secret}-userdata", labels, **content))
    store.create(_virtual_machine(world, machine, f"{secret}-userdata"))
    address = dig(
        store.beside(machine, "VirtualMachineInstance", name), "status", "interfaces", 0, "ipAddress"
    )
    if not address:
        waiting = condition("VMProvisioned", False, "stand-in: the VM is not ready")
        store.set_status(machine, {"ready": False, "conditions": [waiting]})
        return
    if not machine["spec"].get("providerID"):
        machine = store.patch(machine, {"spec": {"providerID": f"kubevirt://{name}"}})
    status = {
        "ready": True,
        "addresses": [{"type": "Hostname", "address": name}, {"type": "InternalIP", "address": address}],
        "conditions": [condition("Ready", True), condition("VMProvisioned", True)],
    }
    machine = store.set_status(machine, status)
    if world.runs_tenants:
        _patch_node(world, machine)
    store.set_status(machine, {**status, "nodeupdated": True})


def _delete(world: World, machine: Tree) -> None:
    store = world.store
    if virtual_machine := store.beside(machine, "VirtualMachine", name_of(machine)):
        drive = virtual_machine["spec"]["template"]["spec"]["volumes"][-1]["cloudInitConfigDrive"]
        if user_data := store.beside(machine, "Secret", drive["secretRef"]["name"]):
            store.delete(user_data)
        store.delete(virtual_machine)
    store.release(machine, _FINALIZER)


HANDLERS = [Handler("KubevirtMachine", _machine, _delete)]
