"""A tenant's namespace in memory, for what backends read from one."""

from datetime import UTC, datetime, timedelta

NOON = datetime(2026, 6, 1, 12, tzinfo=UTC)


def live(kind, name, labels=None, age=60, **content):
    """`kind` is as `NamespaceReader` takes it, and `age` is in seconds before `NOON`."""
    api_version, kind = ("cluster.x-k8s.io/v1beta2", kind) if isinstance(kind, str) else kind
    metadata = {
        "name": name,
        "uid": f"{kind}/{name}",
        "generation": 1,
        "labels": labels or {},
        "creationTimestamp": (NOON - timedelta(seconds=age)).isoformat(),
    }
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **content}


def _is_of(body, kind):
    if isinstance(kind, str):
        return body["kind"] == kind and body["apiVersion"].startswith("cluster.x-k8s.io/")
    return (body["apiVersion"], body["kind"]) == kind


def _is_selected(body, selector):
    labels, terms = body["metadata"]["labels"], (term.partition("=") for term in selector.split(",") if term)
    return all(labels.get(key) == value if equals else key in labels for key, equals, value in terms)


class Namespace:
    def __init__(self, site, bodies):
        self.site, self.bodies = site, bodies

    def items(self, kind, selector=""):
        return [body for body in self.bodies if _is_of(body, kind) and _is_selected(body, selector)]

    def get(self, kind, name):
        return next((body for body in self.items(kind) if body["metadata"]["name"] == name), None)
