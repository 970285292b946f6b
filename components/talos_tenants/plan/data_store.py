"""Whose a datastore schema or user is, as far as files can tell. Only an adopted cluster chooses its own."""

import re
from collections.abc import Iterator

from talos_tenants.manifests.control_plane import data_store_identity
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.problems import Code, Problem
from talos_tenants.trees import TreePath

ADOPTED: TreePath = ("cluster", "adopted")
_OF_THE_DATASTORE_ITSELF = re.compile(
    r"root|admin|registry|kamaji|kine|postgres|template[01]|pg_.*|mysql([._].*)?|sys|(information|performance)_schema"
)
_DERIVED = re.compile(r"[a-z0-9_]{1,15}_[0-9a-f]{16}")


def folded(identity: str) -> str:
    """SQL ignores case, and Kamaji has turned dashes into underscores."""
    return identity.lower().replace("-", "_")


def older_default(namespace: str, cluster: str) -> str:
    """Kamaji's, before it took the control plane's uid. It gives a-b/c and a/b-c the same."""
    return folded(f"{namespace}_{cluster}")


def chosen_identities(plan: StackPlan) -> Iterator[tuple[TreePath, str]]:
    adopted = plan.cluster.settings.adopted if plan.cluster else None
    if adopted is None:
        return
    written = {"dataStoreSchema": adopted.data_store_schema, "dataStoreUsername": adopted.data_store_username}
    derived = data_store_identity(plan.record.namespace, plan.record.name)
    yield from (((*ADOPTED, key), name) for key, name in written.items() if name and name != derived)


def _owner(platform: PlatformFile, tenant: str, plan: StackPlan, identity: str) -> str | None:
    """In words, where it is plainly not this cluster's."""
    name, home = folded(identity), platform.tenants[tenant]
    neighbours = {
        key: each
        for key, each in platform.tenants.items()
        if each.management_cluster == home.management_cluster
    }
    if _OF_THE_DATASTORE_ITSELF.fullmatch(name):
        return "the datastore itself"
    if _DERIVED.fullmatch(name):
        return "a cluster that was made under another name"
    if any(name in map(folded, each.data_store_identities) for each in neighbours.values()):
        return "another tenant"
    if name == older_default(home.namespace, plan.record.name):
        return None
    prefixes = [
        each.namespace for each in neighbours.values() if name.startswith(folded(f"{each.namespace}_"))
    ]
    return "another tenant" if max(prefixes, key=len, default=home.namespace) != home.namespace else None


def vouch(tenant: str) -> str:
    return f"If it is yours, the platform file must list it in tenants.{tenant}.dataStoreIdentities."


def identity_problems(platform: PlatformFile, tenant: str, plan: StackPlan) -> Iterator[Problem]:
    for path, identity in chosen_identities(plan):
        is_vouched_for = identity in platform.tenants[tenant].data_store_identities
        if not is_vouched_for and (owner := _owner(platform, tenant, plan, identity)):
            yield Problem(path, f"{identity} belongs to {owner}. {vouch(tenant)}", Code.NOT_THE_OWNER)
