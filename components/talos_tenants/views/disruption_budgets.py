"""A PodDisruptionBudget, and the pods that it covers."""

from talos_tenants.trees import Tree
from talos_tenants.views.objects import ObjectView


def _holds(expression: Tree, labels: dict[str, str]) -> bool:
    key, operator = expression["key"], expression["operator"]
    if operator in ("Exists", "DoesNotExist"):
        return bool((key in labels) == (operator == "Exists"))
    return bool((labels.get(key) in expression.get("values", ())) == (operator == "In"))


class DisruptionBudgetView(ObjectView):
    @property
    def pod_labels(self) -> dict[str, str]:
        return dict(self._field("spec", "selector", "matchLabels", default={}))

    def covers(self, labels: dict[str, str]) -> bool:
        """An empty selector covers every pod, and a missing one none."""
        if self._field("spec", "selector") is None:
            return False
        expressions = self._field("spec", "selector", "matchExpressions", default=[])
        return self.pod_labels.items() <= labels.items() and all(_holds(each, labels) for each in expressions)
