"""Translates Cozystack's chart values. Each is taken as it is used, so whatever is left can be named."""

import copy
from itertools import takewhile
from typing import Any

from talos_tenants.manifests.addon_catalog import RELEASES
from talos_tenants.spec.platform import ManagementCluster
from talos_tenants.talos.schematic import PUBLIC_FACTORY
from talos_tenants.trees import Tree, TreePath, dig, dotted, walk
from talos_tenants.yaml_text import load_all

PATCH_VERSIONS = {
    "v1.35": "v1.35.6",
    "v1.34": "v1.34.9",
    "v1.33": "v1.33.13",
    "v1.32": "v1.32.13",
    "v1.31": "v1.31.14",
}
DEFAULT_SCHEMATIC = "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515"
NVIDIA = ["siderolabs/nvidia-container-toolkit-lts", "siderolabs/nvidia-open-gpu-kernel-modules-lts"]
_ADDONS = {
    "cilium": "cilium",
    "coredns": "coredns",
    "certManager": "certManager",
    "ingressNginx": "ingressNginx",
    "gpuOperator": "gpuOperator",
    "hami": "hami",
    "velero": "velero",
    "verticalPodAutoscaler": "verticalPodAutoscaler",
    "monitoringAgents": "monitoringAgents",
    "gatewayAPI": "gatewayApi",
    "ouroboros": "hairpin",
}
"""From the chart's name to ours."""
_HEALTH = ("maxUnhealthy", "nodeStartupTimeout", "readyUnknownTimeout", "readyFalseTimeout")


def tidy(tree: Any) -> Any:
    """Without the settings that were not given. Users' own maps are wrapped in `Kept`, and stay whole."""
    if isinstance(tree, Kept):
        return dict(tree)
    if isinstance(tree, dict):
        entries = {key: tidy(value) for key, value in tree.items()}
        return {key: value for key, value in entries.items() if value not in (None, "", [], {})}
    return tree


class Kept(dict[str, Any]):
    pass


def _up_to_first_list(path: TreePath) -> TreePath:
    return tuple(takewhile(lambda step: not isinstance(step, int), path))


class ChartValues:
    def __init__(self, values: Tree, notes: list[str], label: str = "") -> None:
        self.left, self.notes, self.label = copy.deepcopy(values), notes, label

    def take(self, *path: str, default: Any = None) -> Any:
        parent = dig(self.left, *path[:-1])
        value = parent.pop(path[-1], None) if isinstance(parent, dict) else None
        return default if value in (None, "") else value

    def take_if(self, expected: Any, *path: str) -> None:
        """For a value that the platform file already gives."""
        if dig(self.left, *path) == expected:
            self.take(*path)

    def name_the_rest(self) -> None:
        rest: list[TreePath] = [
            path
            for path, value in walk(self.left)
            if not isinstance(value, dict | list) and value not in (None, "")
        ]
        for path in dict.fromkeys(map(_up_to_first_list, rest)):
            self.notes.append(f"not carried over: {self.label}{dotted(path)}")


def kubernetes_version(values: ChartValues) -> str:
    version = str(values.take("version", default="v1.35"))
    return PATCH_VERSIONS.get(f"v{version.removeprefix('v')}", version)


def talos(values: ChartValues, management: ManagementCluster) -> Tree:
    schematic = values.take("talos", "schematicID", default=DEFAULT_SCHEMATIC)
    factory = values.take("talos", "imageFactoryURL", default=PUBLIC_FACTORY).rstrip("/")
    installers = values.take("talos", "installerRepository", default="factory.talos.dev/installer").rstrip(
        "/"
    )
    return {
        "version": values.take("talos", "version", default="v1.13.6"),
        **(
            {"extensions": ["siderolabs/qemu-guest-agent"]}
            if schematic == DEFAULT_SCHEMATIC
            else {"schematicId": schematic}
        ),
        "imageFactory": factory if factory != (management.talos.image_factory or PUBLIC_FACTORY) else None,
        "installerRepository": installers if installers != "factory.talos.dev/installer" else None,
        "registryMirrors": Kept(values.take("talos", "registryMirrors", default={})),
    }


def pool(values: ChartValues, under: tuple[str, ...], inherited: Tree, cluster_storage: str | None) -> Tree:
    def take(*path: str, default: Any = None) -> Any:
        return values.take(*under, *path, default=default)

    resources, instance_type = take("resources", default={}), take("instanceType", default="u1.medium")
    gpus = [gpu["name"] for gpu in take("gpus", default=[])]
    storage = take("storageClass")
    low, high = take("minReplicas", default=0), take("maxReplicas", default=10)
    scaling = {
        "min": low,
        "max": high,
        "provisionTimeout": take("maxNodeProvisionTime", default=inherited.get("provision")),
    }
    has_nvidia = any(name.startswith("nvidia.com/") for name in gpus)
    if has_nvidia:
        values.notes.append(
            f"{values.label}{dotted(under) or 'the pool'} has NVIDIA devices, so it now lists their "
            "extensions. They reach "
            "nodes with the next roll; a schematicId must already hold them."
        )
    return {
        **({"autoscaling": scaling} if high else {"replicas": 0}),
        "roles": take("roles"),
        "healthCheck": {key: take(key, default=inherited.get(key)) for key in _HEALTH},
        "kubelet": {
            **{
                key: {part: take("kubelet", f"{key}{part.title()}") for part in ("cpu", "memory")}
                for key in ("systemReserved", "kubeReserved")
            },
            **{key: take("kubelet", key) for key in ("evictionHardMemory", "evictionSoftMemory")},
        },
        "talos": {"extensions": NVIDIA if has_nvidia else None},
        "backend": {
            "type": "kubevirt-talos",
            **({"resources": resources} if resources else {"instanceType": instance_type}),
            "diskSize": take("diskSize", default="20Gi"),
            "storageClass": storage if storage != cluster_storage else None,
            "gpus": [{"name": name, "count": gpus.count(name)} for name in dict.fromkeys(gpus)],
            "podCpu": {"request": take("podCpuRequest"), "limit": take("podCpuLimit")},
            "logSerialConsole": take("logSerialConsole") or None,
        },
    }


def _control_plane(values: ChartValues) -> Tree:
    def component(*path: str) -> Tree:
        keys = {"preset": "resourcesPreset", "resources": "resources", "extraArgs": "extraArgs"}
        return {ours: values.take("controlPlane", *path, theirs) for ours, theirs in keys.items()}

    server = dig(values.left, "controlPlane", "apiServer", default={})
    mounts = {mount["name"]: mount for mount in server.get("extraVolumeMounts") or []}
    volumes = []
    for volume in list(server.get("extraVolumes") or []):
        mount = mounts.get(volume["name"], {})
        config_map, secret = volume.get("configMap", {}), volume.get("secret", {})
        # One with items, a mode or a subPath stays behind, and is named.
        if mount and {*mount, *config_map, *secret} <= {"name", "mountPath", "readOnly", "secretName"}:
            source = {"configMap": config_map["name"]} if config_map else {"secret": secret["secretName"]}
            volumes.append({"name": volume["name"], "mountPath": mount["mountPath"], **source})
            server["extraVolumes"].remove(volume)
            server["extraVolumeMounts"].remove(mount)
    return {
        "replicas": values.take("controlPlane", "replicas"),
        "apiServer": {**component("apiServer"), "extraVolumes": volumes},
        "controllerManager": component("controllerManager"),
        "scheduler": component("scheduler"),
        "konnectivity": component("konnectivity", "server"),
    }


def _addons(values: ChartValues) -> Tree:
    wrappers = {r.switches[0]: r.wrapped.key for r in RELEASES if r.wrapped and not r.helper}
    addons: Tree = {}
    for theirs, ours in _ADDONS.items():
        inner = filter(None, [wrappers[ours]])
        addons[ours] = {
            "enabled": values.take("addons", theirs, "enabled") or None,
            "values": Kept(values.take("addons", theirs, "valuesOverride", *inner, default={})),
        }
    by_load_balancer = values.take("addons", "ingressNginx", "exposeMethod") == "LoadBalancer"
    addons["ingressNginx"] |= (
        {"expose": "loadBalancer"}
        if by_load_balancer
        else {"hosts": values.take("addons", "ingressNginx", "hosts")}
    )
    addons["verticalPodAutoscaler"]["enabled"] = addons["monitoringAgents"]["enabled"]
    return addons


def _oidc(values: ChartValues, management: ManagementCluster) -> Tree | None:
    mode, root = values.take("oidc", "mode", default="None"), values.take("_cluster", "root-host")
    values.take("_cluster", "oidc-enabled")
    if mode == "None":
        return None
    access = [
        {"user": user["email"], "role": user["role"]} for user in values.take("oidc", "users", default=[])
    ]
    if access:
        values.notes.append(
            "after the first `up`, delete the tenant's cozystack-oidc-* bindings: "
            "oidc.access cannot revoke those"
        )
    if mode == "System":
        if management.keycloak_url != (realm := f"https://keycloak.{root}/realms/cozy"):
            values.notes.append(f"the platform file needs keycloakUrl: {realm}")
        return {"keycloak": True, "access": access}
    config = values.take("oidc", "customConfig", "config")
    if not config:
        values.notes.append("put the content of oidc.customConfig.secretRef under oidc.config")
    return {
        "config": Kept(load_all(config)[0] if config else {}),
        "access": access or None,
        "keycloak": False,
    }


def cluster(values: ChartValues, release: str, management: ManagementCluster) -> Tree:
    """A stack's config, from the values of the `kubernetes` chart."""
    values.take_if(management.domain, "_cluster", "cluster-domain")
    values.take_if(management.ingress_class, "_namespace", "ingress")
    values.take_if(management.monitoring_namespace, "_namespace", "monitoring")
    for key, ratio in management.overcommit.model_dump().items():
        values.take_if(f"{ratio:g}", "_cluster", f"{key.replace('_', '-')}-allocation-ratio")
    domain, storage = values.take("_namespace", "host"), values.take("storageClass", default="replicated")
    host = values.take("host", default=f"{release}.{domain}" if domain else None)
    inherited = {key: values.take("nodeHealthCheck", key) for key in _HEALTH} | {
        "provision": values.take("maxNodeProvisionTime")
    }
    if not dig(values.left, "nodeGroups"):
        values.left["nodeGroups"] = {"md0": {"roles": ["ingress-nginx"]}}
    settings = {
        "name": release,
        "kubernetesVersion": kubernetes_version(values),
        "talos": talos(values, management),
        "dataStore": values.take("_namespace", "etcd"),
        "storageClass": storage,
        "endpoint": {"type": "ingress", "host": host} if host else None,
        "controlPlane": _control_plane(values),
        "oidc": _oidc(values, management),
        "addons": _addons(values),
        "pki": {"source": "existing"},
        "adopted": {"release": release},
    }
    pools = {
        name: pool(values, ("nodeGroups", name), inherited, storage) for name in values.left["nodeGroups"]
    }
    return {"cluster": settings, "nodePools": pools}


def separate_pool(values: ChartValues, management: ManagementCluster, cluster_storage: str | None) -> Tree:
    """From the values of a `kubernetes-nodes` release."""
    for key in ("cluster", "_namespace"):
        values.take(key)
    values.take_if(management.domain, "_cluster", "cluster-domain")
    values.left.setdefault("storageClass", "replicated")
    own = talos(values, management)
    settings = pool(values, (), {}, cluster_storage)
    own["extensions"] = [*own.get("extensions", []), *(settings["talos"]["extensions"] or [])]
    return {**settings, "kubernetesVersion": kubernetes_version(values), "talos": own}
