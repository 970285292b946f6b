"""The claims of a whole fleet, read as far as a question needs."""

from collections import Counter
from collections.abc import Iterator

from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Refused
from talos_tenants.trees import walk
from talos_tenants_policy.claims import Claims, Usage, claims_of, is_granted


class Ledger:
    """Plans another stack only when its claims can matter, and never twice."""

    def __init__(self, fleet: Fleet) -> None:
        self.fleet = fleet
        self._claims: dict[str, Claims | None] = {}
        self._endpoints: dict[str, list[str]] = {}
        self._totals: dict[str, Usage] = {}
        self._exclusive: dict[tuple[str, str], list[str]] = {}
        self._read: set[str] = set()
        self.extra: dict[str, Usage] = {}
        """By tenant: what runs although no stack file declares it."""

    def record(self, stack: str, claims: Claims | None) -> None:
        """None for a stack whose errors hide its claims."""
        if stack in self._claims:
            return
        self._claims[stack] = claims
        if claims:
            tenant = self.fleet.tenant(stack)
            self._totals.setdefault(tenant, Counter()).update(claims.usage)
            for endpoint in claims.endpoints:
                self._endpoints.setdefault(endpoint, []).append(stack)
            for claim in claims.exclusive:
                self._exclusive.setdefault((tenant, claim.thing), []).append(stack)

    def of(self, stack: str) -> Claims | None:
        if stack not in self._claims:
            try:
                self.record(stack, claims_of(self.fleet.plan(stack)))
            except Refused:
                self.record(stack, None)
        return self._claims[stack]

    def _read_tenant(self, tenant: str) -> None:
        if tenant not in self._read:
            self._read.add(tenant)
            for stack in self.fleet.stacks_of(tenant):
                self.of(stack)

    def total(self, tenant: str) -> Usage:
        self._read_tenant(tenant)
        return self._totals.get(tenant, Counter()) + self.extra.get(tenant, Counter())

    def rivals(self, tenant: str, stack: str, thing: str) -> list[str]:
        self._read_tenant(tenant)
        return [other for other in self._exclusive.get((tenant, thing), ()) if other != stack]

    def holders(self, stack: str, endpoint: str) -> list[str]:
        if len(self._claims) < len(self.fleet.sources):
            for other in self._mentioning(endpoint):
                self.of(other)
        return [other for other in self._endpoints.get(endpoint, ()) if other != stack]

    def _mentioning(self, endpoint: str) -> Iterator[str]:
        """Reading a stack is several times cheaper than planning it."""
        for tenant, grants in self.fleet.platform.tenants.items():
            if not is_granted(grants, endpoint):
                continue
            for stack in self.fleet.stacks_of(tenant):
                if stack not in self._claims and self._mentions(stack, endpoint):
                    yield stack

    def _mentions(self, stack: str, endpoint: str) -> bool:
        try:
            cluster = self.fleet.config(stack).settings.get("cluster")
        except Refused:
            return False
        # An IPv6 address has many spellings, so any value with a colon may be this one.
        wanted = ":" if ":" in endpoint else endpoint
        return any(isinstance(value, str) and wanted in value for _, value in walk(cluster))
