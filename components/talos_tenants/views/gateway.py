"""Gateway API's Gateway."""

from dataclasses import dataclass

from talos_tenants.trees import Tree, dig
from talos_tenants.views.objects import ObjectView


@dataclass(frozen=True, slots=True)
class LabelRequirement:
    key: str
    operator: str
    values: list[str]

    @classmethod
    def of(cls, entry: Tree) -> "LabelRequirement":
        return cls(entry["key"], entry["operator"], entry.get("values", []))

    def is_met_by(self, labels: dict[str, str]) -> bool:
        verdicts = {
            "In": labels.get(self.key) in self.values,
            "NotIn": labels.get(self.key) not in self.values,
            "Exists": self.key in labels,
            "DoesNotExist": self.key not in labels,
        }
        return verdicts.get(self.operator, False)


@dataclass(frozen=True, slots=True)
class LabelSelector:
    labels: dict[str, str]
    requirements: list[LabelRequirement]

    @classmethod
    def of(cls, entry: Tree | None) -> "LabelSelector":
        expressions = dig(entry, "matchExpressions", default=[])
        return cls(dig(entry, "matchLabels", default={}), [LabelRequirement.of(each) for each in expressions])

    def selects(self, labels: dict[str, str]) -> bool:
        has_labels = self.labels.items() <= labels.items()
        return has_labels and all(requirement.is_met_by(labels) for requirement in self.requirements)


@dataclass(frozen=True, slots=True)
class Listener:
    protocol: str | None
    port: int | None
    tls_mode: str | None
    routes_from: str
    """`Same`, `All` or `Selector`."""
    namespace_selector: LabelSelector

    @classmethod
    def of(cls, entry: Tree) -> "Listener":
        namespaces = dig(entry, "allowedRoutes", "namespaces", default={})
        return cls(
            protocol=entry.get("protocol"),
            port=entry.get("port"),
            tls_mode=dig(entry, "tls", "mode"),
            routes_from=namespaces.get("from") or "Same",
            namespace_selector=LabelSelector.of(namespaces.get("selector")),
        )


class GatewayView(ObjectView):
    @property
    def listeners(self) -> dict[str, Listener]:
        """By name."""
        return {entry["name"]: Listener.of(entry) for entry in self._field("spec", "listeners", default=[])}
