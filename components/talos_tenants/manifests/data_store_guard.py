"""Holds the control planes in a tenant's namespace to its datastores, and to its schemas and users."""

import json
from collections.abc import Iterable

from talos_tenants.manifests.admission import (
    IS_PREVIEW,
    in_namespace,
    matches_a_glob,
    matching,
    named_expressions,
    policy_with_binding,
    refusals,
)
from talos_tenants.manifests.objects import Object, ObjectMaker

_RESOURCES = [
    ("controlplane.cluster.x-k8s.io", "kamajicontrolplanes"),
    ("kamaji.clastix.io", "tenantcontrolplanes"),
]
_OLD_DEFAULT = "(request.namespace + '_' + object.metadata.name).replace('-', '_')"
"""Where none is written, Kamaji takes this, or from 26.7 the object's UID, which is nobody else's."""


def _stores(root: str) -> str:
    # Kamaji gives a TenantControlPlane with no datastore one by an update, which is judged in its turn.
    main = (
        f"(request.kind.kind == 'KamajiControlPlane' ? [{root}.?spec.?dataStoreName.orValue('')]"
        f" : [{root}.?spec.?dataStore.orValue('')].filter(s, s != ''))"
    )
    return f"{main} + {root}.?spec.?dataStoreOverrides.orValue([]).map(o, o.?dataStore.orValue(''))"


def _is_own(field: str, recorded: str) -> str:
    written = f"dyn(object).?spec.?{field}.orValue('')"
    # Kamaji copies what an early release has set up from the status into the spec.
    kept = (
        f"{written} == dyn(oldObject).?spec.?{field}.orValue('')"
        f" || optional.of({written}) == dyn(oldObject).?status.?storage.?setup.?{recorded}"
    )
    return (
        f"({written} == '' ? {_OLD_DEFAULT} : {written}) in variables.identities"
        f" || {written} != '' && optional.of({written}) == dyn(object).metadata.?uid"
        f" || oldObject != null && size(variables.newStores) == 0 && ({kept})"
    )


def data_store_guard(
    maker: ObjectMaker, namespace: str, stores: Iterable[str], identities: Iterable[str]
) -> list[Object]:
    """`stores` are globs. An object may keep what it already has."""
    variables = {
        "identities": json.dumps(sorted(set(identities))),
        "oldStores": f"oldObject == null ? [] : {_stores('dyn(oldObject)')}",
        "newStores": f"({_stores('dyn(object)')}).filter(s, !(s in variables.oldStores))",
    }
    conditions = {
        "the tenant is not granted this datastore. Name one of its dataStores": (
            f"variables.newStores.all(s, s != '' && {matches_a_glob('s', stores)})"
        ),
        "the datastore schema is not known to be this tenant's": _is_own("dataStoreSchema", "schema"),
        "the datastore user is not known to be this tenant's": _is_own("dataStoreUsername", "user"),
    }
    policy = {
        "matchConstraints": matching(
            _RESOURCES, "CREATE", "UPDATE", namespaceSelector=in_namespace(namespace)
        ),
        "matchConditions": named_expressions({"no-preview": f"!({IS_PREVIEW})"}),
        "variables": named_expressions(variables),
        "validations": refusals(conditions),
    }
    return policy_with_binding(maker, f"talos-tenants-{namespace}-datastores", policy, {})
