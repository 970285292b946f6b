"""Whether a Gateway's listener would take tenants' routes."""

from talos_tenants.spec.problems import listing, suggestion
from talos_tenants.views.gateway import GatewayView, Listener
from talos_tenants.views.objects import ObjectView


def _admits(gateway: GatewayView, listener: Listener, namespace: ObjectView) -> bool:
    if listener.routes_from == "Selector":
        return listener.namespace_selector.selects(namespace.labels)
    return listener.routes_from == "All" or namespace.name == gateway.namespace


def _passes_tls_through(listener: Listener) -> bool:
    return listener.protocol == "TLS" and listener.tls_mode == "Passthrough" and listener.port == 443


def listener_fault(
    gateway: GatewayView, name: str, route_kind: str, namespaces: list[ObjectView]
) -> str | None:
    listener = gateway.listeners.get(name)
    if listener is None:
        return f"the Gateway does not have it. {suggestion(name, gateway.listeners)}"
    if route_kind == "TLSRoute" and not _passes_tls_through(listener):
        return "it does not pass TLS through on port 443. Name one with protocol TLS and mode Passthrough."
    if route_kind == "HTTPRoute" and listener.protocol != "HTTP":
        return "it does not take plain HTTP. Name one with protocol HTTP."
    if refused := [namespace.name for namespace in namespaces if not _admits(gateway, listener, namespace)]:
        return f"it takes no routes from {listing(refused)}. Widen its allowedRoutes."
    return None
