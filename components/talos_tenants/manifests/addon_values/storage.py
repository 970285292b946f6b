"""Volumes, their snapshots, and backups."""

from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.csi import DRIVER, ON_VMS_ONLY, storage_classes
from talos_tenants.manifests.workloads import ANY_TAINT
from talos_tenants.spec.references import with_slots
from talos_tenants.trees import Tree

SNAPSHOT_CLASS_KEYS = ("volumeSnapshotClasses", "volumeGroupSnapshotClasses")


def snapshot_classes(context: AddonContext) -> Tree:
    """For a second release of the chart: Helm cannot install a CRD and an object of its kind in one."""
    own = context.settings.snapshot_crds.values
    return {
        "installCRDs": False,
        "controller": {"enabled": False},
        "volumeSnapshotClasses": [
            {"name": "kubevirt-snapshots", "driver": DRIVER, "deletionPolicy": "Delete"}
        ],
        **{key: with_slots(own[key]) for key in SNAPSHOT_CLASS_KEYS if key in own},
    }


def csi_node(context: AddonContext) -> Tree:
    return {"storageClasses": storage_classes(context.site, context.cluster)}


def csi_node_patches(_: AddonContext) -> list[tuple[Tree, list[Tree]]]:
    pinned = {"op": "add", "path": "/spec/template/spec/affinity", "value": ON_VMS_ONLY}
    return [({"kind": "DaemonSet"}, [pinned])]


def velero(_: AddonContext) -> Tree:
    return {
        "configuration": {"backupStorageLocation": [], "volumeSnapshotLocation": []},
        "nodeAgent": {"tolerations": ANY_TAINT},
    }
