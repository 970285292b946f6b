"""Who holds the things on a management cluster that two stack files could claim."""

from collections import defaultdict

from talos_tenants.live.client import DEPLOYMENT, SECRET, Api
from talos_tenants.live.deployed import annotation
from talos_tenants.manifests import kamaji
from talos_tenants.manifests.objects import OWNER
from talos_tenants.plan.stack_needs import Address
from talos_tenants.plan.walls import Holders
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.trees import dig

_IDENTITY_FIELDS = (
    ("spec", "dataStoreSchema"),
    ("spec", "dataStoreUsername"),
    ("status", "storage", "setup", "schema"),
    ("status", "storage", "setup", "user"),
)


def find_holders(api: Api, platform: PlatformFile) -> Holders:
    """It sees every Kamaji tenant, also those that no stack made."""
    if not platform.behaviour.builds_walls:
        return Holders()
    identities: dict[str, set[str]] = defaultdict(set)
    for plane in api.items((kamaji.API, "TenantControlPlane")):
        for identity in filter(None, (dig(plane, *path) for path in _IDENTITY_FIELDS)):
            identities[identity].add(plane["metadata"]["namespace"])
    autoscalers: dict[Address, set[str | None]] = defaultdict(set)
    for namespace in {str(location.credentials.namespace) for location in platform.locations.values()}:
        for item in (*api.items(SECRET, namespace), *api.items(DEPLOYMENT, namespace)):
            autoscalers[namespace, item["metadata"]["name"]].add(annotation(item, OWNER))
    return Holders(dict(identities), dict(autoscalers))
