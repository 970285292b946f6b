"""KubeVirt's CSI driver: its controller beside the control plane, and its node half inside the tenant."""

from talos_tenants.manifests import sources
from talos_tenants.manifests.objects import CAPI_CLUSTER, EXTERNAL, Object, ObjectMaker, bare
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.manifests.rbac import rule, tenant_account
from talos_tenants.manifests.workloads import (
    KUBECONFIG,
    container,
    controller,
    daemon_set,
    from_field,
    host_path,
    mount,
)
from talos_tenants.records import ClusterRecord
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree

DRIVER = "csi.kubevirt.io"
RULES = [
    rule("cdi.kubevirt.io", ["datavolumes"], ["get", "create", "delete"]),
    rule("kubevirt.io", ["virtualmachines", "virtualmachineinstances"], ["get", "list"]),
    rule(
        "subresources.kubevirt.io", ["virtualmachines/addvolume", "virtualmachines/removevolume"], ["update"]
    ),
    rule("snapshot.storage.k8s.io", ["volumesnapshots"], ["get", "create", "delete"]),
    rule("", ["persistentvolumeclaims"], ["get", "patch"]),
]
ON_VMS_ONLY = {
    "nodeAffinity": {
        "requiredDuringSchedulingIgnoredDuringExecution": {
            "nodeSelectorTerms": [{"matchExpressions": [{"key": EXTERNAL, "operator": "DoesNotExist"}]}]
        }
    }
}
_SOCKET = "/csi/csi.sock"
_SNAPSHOT_SIDECARS = ("csi-snapshotter", "snapshot-controller")
_SIDECAR_ARGS = {
    "csi-provisioner": ["--default-fstype=ext4", "--timeout=3m"],
    "csi-attacher": ["--timeout=3m"],
    "csi-resizer": ["--timeout=3m", "--handle-volume-inuse-error=false"],
    "csi-snapshotter": ["--timeout=1m"],
}


def storage_classes(site: Site, cluster: ClusterRecord) -> dict[str, Tree]:
    """By the tenant's name for each. `kubevirt` is the name that older Cozystack clusters use."""
    default = cluster.storage_class
    names = {*site.management.storage_classes, site.management.storage_class, default} - {None}
    classes: dict[str, Tree] = {
        str(name): {"default": name == default, "infraStorageClass": name} for name in names
    }
    alias: dict[str, Tree] = {"kubevirt": {"default": default is None, "infraStorageClass": default or ""}}
    return dict(sorted({**alias, **classes}.items()))


def csi_controller(maker: ObjectMaker, cluster: str, *, snapshots: bool) -> list[Object]:
    site, socket = maker.site, [mount("socket-dir", "/csi", writable=True)]
    profile = profile_of(site)
    args = [
        f"--endpoint=unix://{_SOCKET}",
        f"--infra-cluster-namespace={site.namespace}",
        f"--infra-cluster-labels={CAPI_CLUSTER}={cluster}",
        f"--tenant-cluster-kubeconfig={KUBECONFIG}",
        "--run-node-service=false",
    ]
    containers = [container(site, "csi-driver", sources.CSI_DRIVER, args=args, volumeMounts=socket)]
    for name, image in sources.CSI_SIDECARS.items():
        if name in _SNAPSHOT_SIDECARS and not snapshots:
            continue
        if name == "snapshot-controller" and not profile.snapshot_controller_runs_beside_csi:
            continue
        own = [f"--csi-address={_SOCKET}", *_SIDECAR_ARGS[name]] if name in _SIDECAR_ARGS else []
        containers.append(
            container(site, name, image, args=[*own, f"--kubeconfig={KUBECONFIG}"], volumeMounts=socket)
        )
    return controller(
        maker,
        "kcsi",
        f"{cluster}-kcsi-controller",
        containers,
        rules=[*RULES, *profile.csi_extra_rules],
        volumes=[{"name": "socket-dir", "emptyDir": {}}],
        selector={"app": f"{cluster}-kcsi-driver"},
        account=f"{cluster}-kcsi",
    )


def csi_node(site: Site, cluster: ClusterRecord) -> list[Tree]:
    """Upstream has no chart for it."""
    name, plugin_dir = "kubevirt-csi-node", f"/var/lib/kubelet/plugins/{DRIVER}"
    plugin = mount("plugin", "/csi", writable=True)
    driver = container(
        site,
        "csi-driver",
        sources.CSI_DRIVER,
        args=[f"--endpoint=unix:{_SOCKET}", "--node-name=$(NODE_NAME)", "--run-controller-service=false"],
        env=[from_field("NODE_NAME", "spec.nodeName")],
        securityContext={"privileged": True},
        volumeMounts=[
            plugin,
            {"name": "kubelet", "mountPath": "/var/lib/kubelet", "mountPropagation": "Bidirectional"},
            mount("devices", "/dev", writable=True),
            mount("udev", "/run/udev"),
        ],
    )
    registrar = container(
        site,
        "registrar",
        sources.CSI_REGISTRAR,
        memory="128Mi",
        args=[f"--csi-address={_SOCKET}", f"--kubelet-registration-path={plugin_dir}/csi.sock"],
        securityContext={"allowPrivilegeEscalation": False},
        volumeMounts=[plugin, mount("registration", "/registration", writable=True)],
    )
    volumes = [
        host_path("plugin", plugin_dir, "DirectoryOrCreate"),
        host_path("kubelet", "/var/lib/kubelet", "Directory"),
        host_path("registration", "/var/lib/kubelet/plugins_registry", "Directory"),
        host_path("devices", "/dev", "Directory"),
        host_path("udev", "/run/udev"),
    ]
    pod = {
        "serviceAccountName": name,
        "affinity": ON_VMS_ONLY,
        "containers": [driver, registrar],
        "volumes": volumes,
    }
    driver_spec = {"attachRequired": True, "podInfoOnMount": True, "fsGroupPolicy": "ReadWriteOnceWithFSType"}
    return [
        bare("storage.k8s.io/v1", "CSIDriver", DRIVER, spec=driver_spec),
        *tenant_account(name, [rule("", ["nodes"], ["get"])]),
        daemon_set(name, pod),
        *(_storage_class(key, settings) for key, settings in storage_classes(site, cluster).items()),
    ]


def _storage_class(name: str, settings: Tree) -> Tree:
    # A class's parameters are immutable, so the alias must not follow the cluster's default.
    backing = {} if name == "kubevirt" else {"infraStorageClassName": name}
    body = bare(
        "storage.k8s.io/v1",
        "StorageClass",
        name,
        provisioner=DRIVER,
        allowVolumeExpansion=True,
        reclaimPolicy="Delete",
        volumeBindingMode="Immediate",
        parameters={**backing, "bus": "scsi"},
    )
    is_default = str(settings["default"]).lower()
    body["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": is_default}
    return body
