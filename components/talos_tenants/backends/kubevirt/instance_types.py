"""The sizes of KubeVirt's common instance types (kubevirt/common-instancetypes, Apache-2.0)."""

from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.site import Site
from talos_tenants.spec.units import GI

_CORES = {"medium": 1, "large": 2, "xlarge": 4, "2xlarge": 8, "4xlarge": 16, "8xlarge": 32}
_SMALL = {"nano": (1, 0.5), "micro": (1, 1), "small": (1, 2)}


def _series(gib_per_core: int, smallest: str = "medium") -> dict[str, tuple[int, float]]:
    return {
        size: (cores, cores * gib_per_core) for size, cores in _CORES.items() if cores >= _CORES[smallest]
    }


def _with_large_pages(sizes: dict[str, tuple[int, float]]) -> dict[str, tuple[int, float]]:
    return sizes | {f"{size}1gi": shape for size, shape in sizes.items()}


_GENERAL = {**_SMALL, **_series(4)}
_SERIES: dict[str, dict[str, tuple[int, float]]] = {
    "u1": {**_GENERAL, "2xmedium": (2, 4)},
    "d1": {**_GENERAL, "2xmedium": (2, 4)},
    "o1": _GENERAL,
    "rt1": {size: shape for size, shape in _GENERAL.items() if size != "nano"},
    "cx1": _with_large_pages(_series(2)),
    "m1": _with_large_pages(_series(8, "large")),
    "gn1": _series(4, "xlarge"),
    "n1": {size: (max(4, cores * 2), cores * 4) for size, cores in _CORES.items()},
}
COMMON = {
    f"{series}.{size}": (cores * 1000, int(gib * GI))
    for series, sizes in _SERIES.items()
    for size, (cores, gib) in sizes.items()
}


def all_sizes(platform: PlatformFile) -> dict[str, tuple[int, int]]:
    return COMMON | {name: (size.cpu, size.memory) for name, size in platform.instance_types.items()}


def size_of(site: Site, name: str) -> tuple[int, int] | None:
    """Millicores and bytes."""
    own = site.instance_types.get(name)
    return (own.cpu, own.memory) if own else COMMON.get(name)
