"""NVIDIA's operator and HAMi, on Talos."""

from talos_tenants.manifests import sources
from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.workloads import ANY_TAINT
from talos_tenants.trees import Tree

# The chart's default is /usr/local, which is read-only on Talos.
_HAMI_HOME = "/var/lib/hami"


def gpu_operator(context: AddonContext) -> Tree:
    return {
        # On Talos the driver and the toolkit come as system extensions.
        "driver": {"enabled": False},
        "toolkit": {"enabled": False},
        "hostPaths": {"driverInstallDir": "/usr/local"},
        # The chart tolerates only the taint nvidia.com/gpu, and a pool may have any.
        "daemonsets": {"tolerations": ANY_TAINT},
        "node-feature-discovery": {"worker": {"tolerations": ANY_TAINT}},
        **({"devicePlugin": {"enabled": False}} if "hami" in context.enabled else {}),
    }


def hami(context: AddonContext) -> Tree:
    scheduler = sources.image(context.site.management, f"{sources.KUBERNETES_REGISTRY}/kube-scheduler")
    registry, _, repository = scheduler.partition("/")
    return {
        "global": {"gpuHookPath": _HAMI_HOME},
        "devicePlugin": {
            "runtimeClassName": "nvidia",
            "libPath": f"{_HAMI_HOME}/vgpu",
            "monitor": {"ctrPath": f"{_HAMI_HOME}/vgpu/containers"},
            "tolerations": ANY_TAINT,
        },
        # The chart's default is a regional mirror.
        "scheduler": {"kubeScheduler": {"image": {"registry": registry, "repository": repository}}},
    }
