"""What the kubelet keeps back from pods, with Cozystack's arithmetic."""

from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import Any

from talos_tenants.spec.pool import Kubelet, Reservation
from talos_tenants.spec.units import MI, format_bytes, format_millicores, quantity
from talos_tenants.trees import Tree, dig


@dataclass(frozen=True, slots=True)
class Capacity:
    """One node. CPU and memory are 0 where only the cloud or the machine knows them."""

    millicores: int = 0
    memory: int = 0
    disk: int = 0
    gpus: int = 0


def _reserved(wanted: Reservation, node: Capacity) -> tuple[int, int]:
    return (
        wanted.cpu or min(max(node.millicores * 5 // 100, 50), 500),
        wanted.memory or min(max(node.memory // MI * 5 // 100, 256), 1024) * MI,
    )


def _threshold(value: int | Decimal) -> str:
    return f"{value.normalize():f}%" if isinstance(value, Decimal) else format_bytes(value)


def kubelet_config(kubelet: Kubelet, node: Capacity) -> Tree:
    def resources(wanted: Reservation) -> Tree:
        millicores, memory = _reserved(wanted, node)
        return {"cpu": format_millicores(millicores), "memory": format_bytes(memory)}

    soft = {
        "memory.available": _threshold(kubelet.eviction_soft_memory),
        "nodefs.available": "15%",
        "imagefs.available": "20%",
    }
    return {
        "systemReserved": resources(kubelet.system_reserved),
        "kubeReserved": resources(kubelet.kube_reserved),
        "evictionHard": {
            "memory.available": _threshold(kubelet.eviction_hard_memory),
            "nodefs.available": "10%",
            "imagefs.available": "15%",
            "nodefs.inodesFree": "5%",
        },
        "evictionSoft": soft,
        "evictionSoftGracePeriod": dict.fromkeys(soft, "1m30s"),
        "evictionMinimumReclaim": {"memory.available": "256Mi"},
    }


@lru_cache(maxsize=256)
def _amount(written: Any, whole: int) -> Decimal:
    """In cores or bytes. What cannot be read offline, as a secret, counts as nothing."""
    try:
        return whole * quantity(written[:-1]) / 100 if written.endswith("%") else quantity(written)
    except (AttributeError, ValueError):
        return Decimal(0)


def left_for_pods(config: Tree, node: Capacity) -> Capacity:
    """By the kubelet's `extraConfig`. It is 0 or less when reservations fill the node."""
    reservations = [config.get("systemReserved"), config.get("kubeReserved")]
    cores = sum(_amount(dig(reserved, "cpu"), 0) for reserved in reservations)
    kept = sum(_amount(dig(reserved, "memory"), 0) for reserved in reservations)
    evicted = _amount(dig(config, "evictionHard", "memory.available"), node.memory)
    memory = int((node.memory - kept - evicted) // MI) * MI
    return Capacity(node.millicores - int(cores * 1000), memory, node.disk, node.gpus)


def allocatable(kubelet: Kubelet, node: Capacity) -> Capacity:
    """The same, before any patch."""
    return left_for_pods(kubelet_config(kubelet, node), node)
