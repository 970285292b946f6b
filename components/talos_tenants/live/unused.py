"""Retained templates and images that nothing can need any more."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from talos_tenants.backends.contract import Backend
from talos_tenants.live.deployed import Deployed
from talos_tenants.views.objects import ObjectView


def unused(
    deployed: Deployed, backends: Iterable[Backend[Any]], cluster: str, min_age: timedelta
) -> list[ObjectView]:
    """Across every stack of the cluster. `min_age` spares what an `up` has made and not yet referred to."""
    made_before = datetime.now(UTC) - min_age
    # By uid, because Cluster API backends share the kinds of their config templates.
    found = {
        item.uid: item
        for backend in backends
        for item in backend.unused_objects(deployed, cluster, made_before)
    }
    return list(found.values())
