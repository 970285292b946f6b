"""A pool's VM. Its content names the template, so every default here is frozen."""

from talos_tenants.backends.contract import Pool
from talos_tenants.backends.kubevirt.settings import KubevirtSettings
from talos_tenants.manifests import images
from talos_tenants.manifests.addon_values.ingress import INGRESS_ROLE
from talos_tenants.manifests.objects import CAPI_DEPLOYMENT, Object, ObjectMaker
from talos_tenants.manifests.profiles import PROFILES, profile_of
from talos_tenants.spec.units import GI, format_bytes, format_millicores
from talos_tenants.trees import Tree, compact

VmPool = Pool[KubevirtSettings]


def storage_class(pool: VmPool) -> str | None:
    return pool.backend.storage_class or pool.cluster.storage_class


def image_of(pool: VmPool) -> tuple[Tree, list[Object]]:
    """The claim to clone, and the DataVolume to make unless the platform shares one."""
    management, wanted_class = pool.site.management, storage_class(pool)
    url = images.disk_url(pool.schematic, pool.backend.arch)
    shared = management.shared_images
    if shared and wanted_class == management.storage_class and url in images.shared_images(management):
        return {"namespace": shared.namespace, "name": images.image_name("talos", url, wanted_class)}, []
    name = images.image_name(f"{pool.cluster.name}-talos", url, wanted_class)
    # Several stacks may declare it, so it is the cluster's and no pool's.
    maker = ObjectMaker(pool.site, pool.cluster.name, pool.cluster.stack)
    body = images.data_volume(maker, name, url, wanted_class)
    awaited = f"the download of Talos {pool.schematic.version}"
    volume = maker.retained(
        name.rpartition("-")[2], body, PROFILES[pool.cluster.profile].cluster_api, awaited
    )
    return {"namespace": pool.site.namespace, "name": name}, [volume]


def _disks(pool: VmPool, image: Tree) -> tuple[list[Tree], list[Tree], list[Tree]]:
    system = {
        "name": "system",
        "disk": {"bus": "virtio", "pciAddress": "0000:07:00.0"},
        "blockSize": {"custom": {"logical": 512, "physical": 4096}},
    }
    sources = {
        "system": {
            "source": {"pvc": image},
            "storage": images.storage(pool.backend.disk_size, storage_class(pool)),
        }
    }
    devices = [system]
    for name, disk in sorted(pool.backend.extra_disks.items()):
        size = images.storage(disk.size, disk.storage_class or storage_class(pool))
        sources[name] = {"source": {"blank": {}}, "storage": size}
        # On another bus, so that the system disk stays /dev/vda.
        devices.append({"name": name, "serial": name, "disk": {"bus": "scsi"}})
    templates = [{"metadata": {"name": f"disk-{name}"}, "spec": spec} for name, spec in sources.items()]
    return templates, devices, [{"name": name, "dataVolume": {"name": f"disk-{name}"}} for name in sources]


def _size(pool: VmPool) -> Tree:
    backend = pool.backend
    scratch = int(2 * GI / pool.site.management.overcommit.ephemeral_storage)
    limits, requests = {"ephemeral-storage": "2Gi"}, {"ephemeral-storage": format_bytes(scratch)}
    for amounts, millicores in ((limits, backend.pod_cpu.limit), (requests, backend.pod_cpu.request)):
        if millicores is not None:
            amounts["cpu"] = format_millicores(millicores)
    size: Tree = {"resources": {"limits": limits, "requests": requests}}
    if backend.resources:
        size["cpu"] = {"cores": backend.resources.cpu // 1000, "sockets": 1, "threads": 1}
        size["memory"] = {"guest": format_bytes(backend.resources.memory)}
    return size


def virtual_machine(pool: VmPool, image: Tree, placement: Tree) -> Tree:
    backend = pool.backend
    templates, disks, volumes = _disks(pool, image)
    networks: dict[str, Tree] = {"default": {"pod": {}}} | {
        name: {"multus": {"networkName": network}} for name, network in sorted(backend.extra_networks.items())
    }
    gpus = sorted(gpu.name for gpu in backend.gpus for _ in range(gpu.count))
    devices = {
        "disks": disks,
        "interfaces": [{"name": name, "bridge": {}} for name in networks],
        "gpus": [{"name": f"gpu{number}", "deviceName": name} for number, name in enumerate(gpus, 1)],
        "logSerialConsole": backend.log_serial_console or None,
    }
    instance = {
        "architecture": None if backend.arch == "amd64" else backend.arch,
        "domain": {**_size(pool), "devices": compact(devices)},
        "evictionStrategy": "External",
        "networks": [{"name": name, **source} for name, source in networks.items()],
        "volumes": volumes,
        **placement,
    }
    labels = {
        CAPI_DEPLOYMENT: pool.full_name,
        **profile_of(pool.site).application_labels(pool.cluster.name),
        # The proxy Service selects VMs by it. Other roles stay off the VM, so that they change in place.
        **({INGRESS_ROLE: ""} if INGRESS_ROLE in pool.labels else {}),
    }
    metadata = {
        "labels": labels,
        "annotations": {"kubevirt.io/allow-pod-bridge-network-live-migration": "true"},
    }
    instance_type = {"kind": "VirtualMachineClusterInstancetype", "name": backend.instance_type}
    return compact(
        {
            "runStrategy": "Always",
            "instancetype": instance_type if backend.instance_type else None,
            "dataVolumeTemplates": templates,
            "template": {"metadata": metadata, "spec": compact(instance)},
        }
    )
