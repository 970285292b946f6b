"""Finds a backend by its type. Backends are plugins, and this layer knows only their models."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from typing import Any, ClassVar, Protocol

from talos_tenants.spec.problems import suggestion

ENTRY_POINTS = "talos_tenants.backends"
BUILT_IN = {
    "kubevirt-talos": "talos_tenants.backends.kubevirt",
    "cloud-talos-hetzner": "talos_tenants.backends.hetzner",
    "cloud-talos-azure": "talos_tenants.backends.azure",
    "cloud-talos-aws": "talos_tenants.backends.aws",
    "cloud-talos-gcp": "talos_tenants.backends.gcp",
    "metal-talos": "talos_tenants.backends.metal",
}
"""The module whose `BACKEND` each is. A stack loads only the backends that it or the platform file names."""


class BackendModels(Protocol):
    type: ClassVar[str]
    settings: ClassVar[Any]
    location: ClassVar[Any]
    grant: ClassVar[Any]


loaded: dict[str, BackendModels] = {}


@cache
def _installed() -> dict[str, Callable[[], BackendModels]]:
    return {entry.name: entry.load for entry in entry_points(group=ENTRY_POINTS)}


def backend_types() -> list[str]:
    return list({**BUILT_IN, **_installed(), **loaded})


def load(backend_type: str) -> BackendModels:
    if backend_type not in loaded:
        if backend_type in BUILT_IN:
            loaded[backend_type] = import_module(BUILT_IN[backend_type]).BACKEND
        elif backend_type in _installed():
            loaded[backend_type] = _installed()[backend_type]()
        else:
            raise ValueError(f"unknown backend {backend_type}. {suggestion(backend_type, backend_types())}")
    return loaded[backend_type]
