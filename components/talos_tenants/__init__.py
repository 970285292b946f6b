"""Kubernetes clusters for tenants: Kamaji control planes and Talos node pools."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from talos_tenants.control_plane import TenantControlPlane
    from talos_tenants.image import TalosImage
    from talos_tenants.node_pool import NodePool
    from talos_tenants.pki import TalosPKI
    from talos_tenants.platform import Platform
    from talos_tenants.program import run
    from talos_tenants.tenant import Tenant

__all__ = ["NodePool", "Platform", "TalosImage", "TalosPKI", "Tenant", "TenantControlPlane", "run"]

_MODULES = {
    "NodePool": "node_pool",
    "Platform": "platform",
    "TalosImage": "image",
    "TalosPKI": "pki",
    "Tenant": "tenant",
    "TenantControlPlane": "control_plane",
    "run": "program",
}


def __getattr__(name: str) -> Any:
    # Importing Pulumi takes about a second, which offline commands should not pay.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
