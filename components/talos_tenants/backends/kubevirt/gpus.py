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


def extension_problem(extensions: Collection[str]) -> str | None:
    branches = [
        b for b in _BRANCHES if any("nvidia" in name and name.endswith(f"-{b}") for name in extensions)
    ]
    if len(branches) > 1:
        return "the NVIDIA extensions mix the lts and production drivers. Take them all from one."
    branch = branches[0] if branches else "lts"
    modules, toolkit = (
        f"siderolabs/nvidia-{part}-{branch}" for part in ("open-gpu-kernel-modules", "container-toolkit")
    )
    has_modules = modules in extensions or f"siderolabs/nonfree-kmod-nvidia-{branch}" in extensions
    missing = [name for name, has in ((modules, has_modules), (toolkit, toolkit in extensions)) if not has]
    return (
        f"NVIDIA devices need drivers in the image. Add {' and '.join(missing)} to talos.extensions."
        if missing
        else None
    )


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
