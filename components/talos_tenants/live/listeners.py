"""Whether a Gateway's listener would take tenants' routes."""

from talos_tenants.spec.problems import listing, suggestion
from talos_tenants.trees import Tree, dig
from talos_tenants.views.objects import ObjectView


def _meets(labels: dict[str, str], expression: Tree) -> bool:
    key, values = expression["key"], expression.get("values", [])
    verdicts = {
        "In": labels.get(key) in values,
        "NotIn": labels.get(key) not in values,
        "Exists": key in labels,
        "DoesNotExist": key not in labels,
    }
    return verdicts.get(expression["operator"], False)


def _admits(gateway: Tree, listener: Tree, namespace: Tree) -> bool:
    allowed = dig(listener, "allowedRoutes", "namespaces", default={})
    if allowed.get("from") != "Selector":
        is_its_own = ObjectView(namespace).name == ObjectView(gateway).namespace
        return bool(allowed.get("from") == "All" or is_its_own)
    labels = ObjectView(namespace).labels
    wanted = dig(allowed, "selector", "matchLabels", default={})
    expressions = dig(allowed, "selector", "matchExpressions", default=[])
    return wanted.items() <= labels.items() and all(_meets(labels, item) for item in expressions)


def listener_fault(gateway: Tree, name: str, route_kind: str, namespaces: list[Tree]) -> str | None:
    listeners = {item["name"]: item for item in dig(gateway, "spec", "listeners", default=[])}
    if name not in listeners:
        return f"the Gateway does not have it. {suggestion(name, listeners)}"
    listener = listeners[name]
    found = (listener.get("protocol"), dig(listener, "tls", "mode"), listener.get("port"))
    if route_kind == "TLSRoute" and found != ("TLS", "Passthrough", 443):
        return "it does not pass TLS through on port 443. Name one with protocol TLS and mode Passthrough."
    if route_kind == "HTTPRoute" and listener.get("protocol") != "HTTP":
        return "it does not take plain HTTP. Name one with protocol HTTP."
    if refused := [item["metadata"]["name"] for item in namespaces if not _admits(gateway, listener, item)]:
        return f"it takes no routes from {listing(refused)}. Widen its allowedRoutes."
    return None
