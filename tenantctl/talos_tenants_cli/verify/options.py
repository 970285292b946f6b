"""How thorough and how patient a verification is."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Options:
    read_only: bool = False
    server: str | None = None
    """An address of the tenant's API to use instead of its endpoint."""
    timeout: float = 180
    """Seconds for each thing that has to be made or removed: pods, a volume, a load balancer."""
    max_nodes: int = 50
    """How many nodes get a probe pod."""

    @property
    def settle_time(self) -> float:
        """Seconds for routes, endpoints and DNS to catch up with what was just made."""
        return min(self.timeout, 30)
