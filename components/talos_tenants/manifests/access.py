"""The service accounts behind `tenantctl kubeconfig`: one for each role and generation, inside the tenant.

A token names its account's uid, so it is void once that account has been deleted.
"""

import re

from talos_tenants.manifests.api_versions import RBAC
from talos_tenants.manifests.objects import bare
from talos_tenants.manifests.rbac import named, service_account
from talos_tenants.manifests.tenant_objects import CLUSTER_ROLES
from talos_tenants.trees import Tree

ROLES = ("admin", "view")
HOME = "kube-system"
"""It cannot be deleted, and whoever may write there is an administrator already."""
ACCOUNT = ("v1", "ServiceAccount")
BINDING = (RBAC, "ClusterRoleBinding")
RETIRED_GENERATIONS = 100
"""How many the resource set names, which bounds its size."""

_PREFIX = "talos-tenants-access"
_NAME = re.compile(rf"{_PREFIX}-(?:{'|'.join(ROLES)})-([1-9][0-9]{{0,8}})")
_NO_OWNER = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "name": f"{_PREFIX}-voided",
    "uid": "00000000-0000-0000-0000-000000000000",
}


def account_name(role: str, generation: int) -> str:
    return f"{_PREFIX}-{role}-{generation}"


def generation_of(name: object) -> int | None:
    """Of an account or its binding. None for any other name."""
    match = _NAME.fullmatch(name) if isinstance(name, str) else None
    return int(match[1]) if match else None


def account(role: str, generation: int) -> Tree:
    return bare(*ACCOUNT, account_name(role, generation), HOME, automountServiceAccountToken=False)


def binding(role: str, generation: int) -> Tree:
    name = account_name(role, generation)
    return bare(
        *BINDING,
        name,
        roleRef=named("ClusterRole", CLUSTER_ROLES[role]),
        subjects=[service_account(name, HOME)],
    )


def retired_accounts(generation: int) -> list[Tree]:
    """For the resource set, which never deletes.

    Kubernetes deletes an object whose only owner does not exist, so each gets such an owner.
    """
    earlier = range(max(1, generation - RETIRED_GENERATIONS), generation)
    accounts = [account(role, number) for number in earlier for role in ROLES]
    for body in accounts:
        body["metadata"]["ownerReferences"] = [dict(_NO_OWNER)]
    return accounts
