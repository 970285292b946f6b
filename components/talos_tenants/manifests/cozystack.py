"""What Cozystack's network policies, scheduler and dashboard expect of a cluster."""

from talos_tenants.manifests.objects import Object, Stamp
from talos_tenants.manifests.rbac import named, role_with_binding, rule, service_account
from talos_tenants.spec.site import Site
from talos_tenants.trees import Tree

READ = "get list watch"


def _only_there(site: Site, labels: dict[str, str]) -> dict[str, str]:
    return labels if site.is_cozystack else {}


def application_labels(site: Site, cluster: str) -> dict[str, str]:
    application = {
        "group": "apps.cozystack.io",
        "kind": "Kubernetes",
        "name": cluster.removeprefix("kubernetes-"),
    }
    return _only_there(site, {f"apps.cozystack.io/application.{key}": v for key, v in application.items()})


def tenant_resource_labels(site: Site, cluster: str) -> dict[str, str]:
    return _only_there(
        site, {**application_labels(site, cluster), "internal.cozystack.io/tenantresource": "true"}
    )


def allowed_to(site: Site, target: str) -> dict[str, str]:
    return _only_there(site, {f"policy.cozystack.io/allow-to-{target}": "true"})


def workload_monitor(
    stamp: Stamp, name: str, kind: str, selector: dict[str, str], **counts: int
) -> list[Object]:
    if not stamp.site.is_cozystack:
        return []
    spec = {"kind": "kubernetes", "type": kind, "selector": selector, **counts}
    return [Object("monitor", stamp.body("cozystack.io/v1alpha1", "WorkloadMonitor", name, spec=spec))]


def _tenant_subjects(namespace: str) -> list[Tree]:
    """The tenant and its ancestors, whose names are prefixes of its own."""
    parts = namespace.split("-")
    tenants = {"tenant-root", *("-".join(parts[:n]) for n in range(2, len(parts) + 1))}
    groups = [f"{tenant}-{level}" for tenant in sorted(tenants) for level in ("admin", "super-admin", "use")]
    return [
        *(service_account(tenant, tenant) for tenant in sorted(tenants)),
        *(named("Group", group) for group in groups),
    ]


def dashboard_access(stamp: Stamp, cluster: str) -> list[Object]:
    if not stamp.site.is_cozystack:
        return []
    rules = [
        rule("networking.k8s.io", "ingresses", READ, [cluster]),
        rule("", "secrets", READ, [f"{cluster}-admin-kubeconfig", f"{cluster}-oidc-kubeconfig"]),
        rule("", "services", READ, [cluster]),
        # Unnamed, because other stacks may add pools.
        rule("cozystack.io", "workloadmonitors", READ),
    ]
    subjects = _tenant_subjects(stamp.site.namespace)
    return role_with_binding(stamp, "dashboard", f"{cluster}-dashboard-resources", rules, subjects)


def keycloak_client(stamp: Stamp, client: str) -> list[Object]:
    api, scope = "v1.edp.epam.com/v1", f"{client}-audience"
    realm = {"name": "keycloakrealm-cozy", "kind": "ClusterKeycloakRealm"}
    claims = {f"{token}.token.claim": "true" for token in ("id", "access", "introspection")}
    mapper = {
        "name": "audience",
        "protocol": "openid-connect",
        "protocolMapper": "oidc-audience-mapper",
        "config": {"included.client.audience": client, **claims},
    }
    scope_spec = {
        "name": scope,
        "realmRef": realm,
        "protocol": "openid-connect",
        "attributes": {"include.in.token.scope": "true"},
        "protocolMappers": [mapper],
    }
    client_spec = {
        "clientId": client,
        "name": client,
        "realmRef": realm,
        "public": True,
        "directAccess": False,
        "advancedProtocolMappers": True,
        "redirectUris": ["http://localhost:8000", "http://localhost:18000"],
        "defaultClientScopes": ["groups", scope],
        "attributes": {"pkce.code.challenge.method": "S256", "post.logout.redirect.uris": "+"},
    }
    return [
        Object("oidc", stamp.body(api, "KeycloakClientScope", scope, spec=scope_spec)),
        Object("oidc", stamp.body(api, "KeycloakClient", client, spec=client_spec)),
    ]
