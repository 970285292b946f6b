"""What NVIDIA devices need from Talos."""

from collections.abc import Collection

from talos_tenants.backends.contract import Pool
from talos_tenants.backends.kubevirt.settings import KubevirtSettings
from talos_tenants.trees import Tree

ACCELERATOR = "cluster-api/accelerator"
"""The autoscaler waits for such a node's devices. Without it, it adds more nodes while the plugin starts."""
_BRANCHES = ("lts", "production")


def has_nvidia(settings: KubevirtSettings) -> bool:
    return any(gpu.name.startswith("nvidia.com/") for gpu in settings.gpus)


def resource_name(settings: KubevirtSettings) -> str | None:
    vendors = sorted(gpu.name.partition("/")[0] for gpu in settings.gpus)
    return f"{vendors[0]}/gpu" if vendors else None


def extension_problem(extensions: Collection[str]) -> str | None:
    nvidia = [name for name in extensions if "nvidia" in name]
    branches = [branch for branch in _BRANCHES if any(name.endswith(f"-{branch}") for name in nvidia)]
    if len(branches) > 1:
        return "the NVIDIA extensions mix the lts and production drivers. Take them all from one."
    branch = branches[0] if branches else "lts"
    modules = f"siderolabs/nvidia-open-gpu-kernel-modules-{branch}"
    toolkit = f"siderolabs/nvidia-container-toolkit-{branch}"
    missing = []
    if modules not in extensions and f"siderolabs/nonfree-kmod-nvidia-{branch}" not in extensions:
        missing.append(modules)
    if toolkit not in extensions:
        missing.append(toolkit)
    if not missing:
        return None
    return f"NVIDIA devices need drivers in the image. Add {' and '.join(missing)} to talos.extensions."


def gpu_layer(pool: Pool[KubevirtSettings]) -> Tree:
    """Fields of `machine`."""
    settings = pool.backend
    layer: Tree = {"nodeLabels": {"gpu": "on"}} if settings.gpus else {}
    if has_nvidia(settings):
        modules = ("nvidia", "nvidia_uvm", "nvidia_drm", "nvidia_modeset")
        layer["kernel"] = {"modules": [{"name": name} for name in modules]}
        layer["sysctls"] = {"net.core.bpf_jit_harden": "1"}
        if pool.cluster.behaviour.labels_gpu_nodes and ACCELERATOR not in pool.labels:
            layer["nodeLabels"][ACCELERATOR] = "nvidia"
    return layer
