"""Checks a volume: one pod writes to it, and a later one reads that back."""

import secrets

from talos_tenants.live.client import POD
from talos_tenants.manifests.csi import DRIVER
from talos_tenants.views.core import VolumeView
from talos_tenants.views.pods import PodView
from talos_tenants.views.storage_classes import StorageClassView
from talos_tenants_cli.verify import probe_objects
from talos_tenants_cli.verify.pod_status import is_hopeless, last_warning, why_not_running
from talos_tenants_cli.verify.probes import Bench, Probe, probe_image
from talos_tenants_cli.verify.results import VOLUME, Result
from talos_tenants_cli.verify.waiting import attempts

CONTROLLER = "kcsi-controller"
_CLAIM = "volume"


def _storage_class(bench: Bench) -> str | None:
    """The default, where it is ours. A class that retains its volumes would leave one behind."""
    found = map(StorageClassView, bench.tenant.items(("storage.k8s.io/v1", "StorageClass")))
    classes = [item for item in found if item.provisioner == DRIVER and item.deletes_volumes]
    classes.sort(key=lambda item: not item.is_default)
    return classes[0].name if classes else None


def _run_to_end(bench: Bench, name: str, node: str, script: str, word: str) -> PodView:
    volume = {"persistentVolumeClaim": {"claimName": _CLAIM}}
    body = probe_objects.pod(bench.namespace, name, node, probe_image(bench.target), script, word, volume)
    pod = PodView(bench.tenant.create(body))
    for _ in attempts(bench.options.timeout):
        pod = PodView.of(bench.tenant.get(POD, bench.namespace, name)) or pod
        if pod.phase == "Succeeded" or is_hopeless(pod):
            break
    return pod


def _failure(bench: Bench, storage_class: str, pod: PodView) -> Result:
    tenant, name = bench.tenant, pod.name
    claim = VolumeView(tenant.get(("v1", "PersistentVolumeClaim"), bench.namespace, _CLAIM) or {})
    if not claim.is_bound:
        reason = last_warning(tenant, bench.namespace, _CLAIM) or "no provisioner has answered"
        return VOLUME.failed(
            f"a claim of the class {storage_class} gets no volume ({reason})",
            f"{CONTROLLER} is down, or the management cluster's storage class is missing or full. "
            "Read its log, and look at the DataVolumes beside the control plane.",
        )
    if pod.phase == "Failed":
        return VOLUME.failed(
            f"the {name} fails ({why_not_running(pod)})",
            "the disk is read-only, or does not keep its data. Check the management cluster's storage.",
        )
    return VOLUME.failed(
        f"the volume is not mounted ({last_warning(tenant, bench.namespace, name) or why_not_running(pod)})",
        "KubeVirt cannot plug the disk in, or the CSI driver's pod on that node is down. "
        "Check the feature gate HotplugVolumes, and read that pod's log.",
    )


def check_volume(bench: Bench, probe: Probe) -> list[Result]:
    storage_class = _storage_class(bench)
    if storage_class is None:
        return [
            VOLUME.failed(
                f"no StorageClass of {DRIVER} deletes its volumes",
                "the add-on csi is not installed, or its classes were removed. See `tenantctl status`.",
            )
        ]
    bench.tenant.create(probe_objects.claim(bench.namespace, _CLAIM, storage_class))
    word = secrets.token_hex(8)
    for name, script in (("writer", probe_objects.WRITE), ("reader", probe_objects.READ)):
        pod = _run_to_end(bench, name, probe.node.name, script, word)
        if pod.phase != "Succeeded":
            return [_failure(bench, storage_class, pod)]
    return [VOLUME.passed(f"a volume of the class {storage_class} keeps data from one pod to the next")]
