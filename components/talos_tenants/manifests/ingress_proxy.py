"""The management cluster's side of a tenant's ingress-nginx."""

from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.addon_values.ingress import INGRESS_NODE_PORTS, INGRESS_ROLE
from talos_tenants.manifests.objects import CAPI_CLUSTER, NO_WAIT, Object, ObjectMaker
from talos_tenants.manifests.profiles import profile_of
from talos_tenants.trees import Tree, compact


def ingress_proxy(maker: ObjectMaker, context: AddonContext) -> list[Object]:
    """Sends the management cluster's traffic for the tenant's hosts to its ingress nodes."""
    ingress, cluster, site = context.settings.ingress_nginx, context.cluster.name, maker.site
    if "ingressNginx" not in context.enabled or ingress.expose != "proxied":
        return []
    name, labels = f"{cluster}-ingress-nginx", profile_of(site).tenant_resource_labels(cluster)
    ports = {"https": 443, "http": 80}
    service = {
        "selector": {CAPI_CLUSTER: cluster, INGRESS_ROLE: ""},
        "ports": [
            {"name": scheme, "appProtocol": scheme, "port": port, "targetPort": INGRESS_NODE_PORTS[scheme]}
            for scheme, port in reversed(ports.items())
        ],
    }
    objects = [
        Object("ingress", maker.body("v1", "Service", name, labels=labels, annotations=NO_WAIT, spec=service))
    ]
    if not ingress.hosts:
        return objects

    def path(port: int) -> Tree:
        backend = {"service": {"name": name, "port": {"number": port}}}
        return {"path": "/", "pathType": "ImplementationSpecific", "backend": backend}

    nginx = {"ssl-passthrough": "true", "ssl-redirect": "false", "backend-protocol": "AUTO_HTTP"}
    if profile_of(site).ingress_takes_snippets:
        upstream = (
            f'set $proxy_upstream_name "{site.namespace}-{name}-80"; set $proxy_host $proxy_upstream_name;'
        )
        nginx["configuration-snippet"] = f"if ($scheme = http) {{ {upstream} }}"
    else:
        # Without a snippet, plain HTTP can only be redirected.
        nginx, ports = {"ssl-passthrough": "true", "force-ssl-redirect": "true"}, {"https": 443}
    annotations = {f"nginx.ingress.kubernetes.io/{key}": value for key, value in nginx.items()}
    rules = [
        {"host": host, "http": {"paths": [*map(path, ports.values())]}} for host in sorted(ingress.hosts)
    ]
    spec = compact({"ingressClassName": site.management.ingress_class, "rules": rules})
    body = maker.body(
        "networking.k8s.io/v1", "Ingress", name, labels=labels, annotations=annotations | NO_WAIT, spec=spec
    )
    return [*objects, Object("ingress", body)]
