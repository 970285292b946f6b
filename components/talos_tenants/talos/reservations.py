"""What the kubelet keeps back from pods, with Cozystack's arithmetic."""

from dataclasses import dataclass
from decimal import Decimal

from talos_tenants.spec.pool import Kubelet, Reservation
from talos_tenants.spec.units import MI, format_bytes, format_millicores
from talos_tenants.trees import Tree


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


def allocatable(kubelet: Kubelet, node: Capacity) -> Capacity:
    """What is left for pods. It is 0 or less when reservations fill the node."""
    system, kube = _reserved(kubelet.system_reserved, node), _reserved(kubelet.kube_reserved, node)
    hard = kubelet.eviction_hard_memory
    evicted = node.memory * hard / 100 if isinstance(hard, Decimal) else hard
    memory = int((node.memory - system[1] - kube[1] - evicted) // MI) * MI
    return Capacity(node.millicores - system[0] - kube[0], memory, node.disk, node.gpus)
