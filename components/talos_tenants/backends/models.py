"""The public name of the models that a backend extends."""

from talos_tenants.spec.backend import (
    NEW_MACHINES,
    NEW_POOL,
    Arch,
    BackendSettings,
    Credentials,
    Grant,
    Image,
    Location,
)

__all__ = ["NEW_MACHINES", "NEW_POOL", "Arch", "BackendSettings", "Credentials", "Grant", "Image", "Location"]
