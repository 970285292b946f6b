"""Add-ons as Flux releases that install into the tenant cluster."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from talos_tenants.late import Computed, hashed, slots
from talos_tenants.manifests import cozystack, sources
from talos_tenants.manifests.addon_catalog import (
    INGRESS_NODE_PORTS,
    INGRESS_ROLE,
    ON_BY_DEFAULT,
    RELEASES,
    REQUIRES,
    Context,
    Release,
    Upstream,
    Wrapped,
)
from talos_tenants.manifests.csi import ON_VMS_ONLY
from talos_tenants.manifests.objects import CAPI_CLUSTER, NO_WAIT, Object, Stamp
from talos_tenants.manifests.profiles import FLUX_HELM, FLUX_SOURCE
from talos_tenants.manifests.workloads import KUBECONFIG_KEY
from talos_tenants.spec.addons import Addon, Addons
from talos_tenants.spec.problems import Problem, suggestion
from talos_tenants.spec.references import with_slots
from talos_tenants.talos.identity import CLUSTER_SECRET
from talos_tenants.trees import Tree, compact, deep_merge, dig
from talos_tenants.yaml_text import dump

_ARTIFACT = "cozystack-kubernetes-application-kubevirt-kubernetes"
_PATH = ("cluster", "addons")


def built_in(settings: Addons) -> dict[str, Addon]:
    by_key = zip(Addons.known_keys(), vars(settings).values(), strict=True)
    return {key: addon for key, addon in by_key if isinstance(addon, Addon)}


def enabled_addons(settings: Addons) -> frozenset[str]:
    return frozenset(
        key
        for key, addon in built_in(settings).items()
        if (key in ON_BY_DEFAULT if addon.enabled is None else addon.enabled)
    )


def addon_problems(context: Context) -> Iterator[Problem]:
    settings, enabled = context.settings, context.enabled
    for key, needed in REQUIRES.items():
        if key in enabled and needed not in enabled:
            yield Problem((*_PATH, key), f"{key} needs {needed}. Enable that too.")
    if "cilium" not in enabled and ("gatewayApi" in enabled or context.cluster.mesh in ("kilo", "cilium")):
        message = "the Gateway API and the mesh rest on Cilium. Enable it, or turn those off."
        yield Problem((*_PATH, "cilium"), message)
    if context.site.is_cozystack and "csi" in enabled and "snapshotCrds" not in enabled:
        yield Problem(
            (*_PATH, "snapshotCrds"), "Cozystack's CSI chart needs these. Enable them, or disable csi."
        )
    if any(slots(with_slots(settings.cloud_controller.values))):
        message = "these go into a ConfigMap, which is no place for a secret. Remove fromSecret."
        yield Problem((*_PATH, "cloudController", "values"), message)
    ingress, here = settings.ingress_nginx, (*_PATH, "ingressNginx")
    if "ingressNginx" in enabled and ingress.expose == "loadBalancer":
        if "cloudController" not in enabled:
            yield Problem(here, "nothing would serve its LoadBalancer Service. Enable cloudController.")
        if ingress.hosts:
            yield Problem(
                (*here, "hosts"), "only a proxied ingress takes hosts. Remove them, or expose: proxied."
            )
    own = {name: chart for name, chart in settings.charts.items() if chart.enabled is not False}
    for name, chart in own.items():
        if any(name in (release.name, *release.switches) for release in RELEASES):
            yield Problem((*_PATH, "charts", name), "a built-in add-on has this name. Choose another.")
        for other in set(chart.depends_on) - own.keys() - enabled:
            message = f"{other} is not installed. {suggestion(other, [*own, *enabled])}"
            yield Problem((*_PATH, "charts", name, "dependsOn"), message)
    try:
        TopologicalSorter({name: chart.depends_on for name, chart in own.items()}).prepare()
    except CycleError as cycle:
        message = f"these wait for each other: {' > '.join(cycle.args[1])}. Break the circle."
        yield Problem((*_PATH, "charts"), message)


def _helm_release(stamp: Stamp, name: str, spec: Tree, values: Tree, after: list[str]) -> list[Object]:
    cluster, key, objects = stamp.cluster, f"addon-{name}", []
    annotations = {}
    if any(slots(values)):
        secret = f"{cluster}-{name}-values"
        objects.append(Object(key, stamp.secret(secret, {"values.yaml": Computed(values, dump)})))
        spec = {**spec, "valuesFrom": [{"kind": "Secret", "name": secret}]}
        # Salted, or the hash would let anyone who sees a preview test guesses at a weak password.
        annotations, values = {"reconcile.fluxcd.io/requestedAt": hashed([values, CLUSTER_SECRET])}, {}
    retry = {"remediation": {"retries": -1}}
    spec = {
        "releaseName": name,
        "interval": "5m",
        "timeout": "10m",
        "kubeConfig": {"secretRef": {"name": f"{cluster}-admin-kubeconfig", "key": KUBECONFIG_KEY}},
        "storageNamespace": spec["targetNamespace"],
        "install": {"createNamespace": True, **retry},
        "upgrade": retry,
        # At teardown the machines are already gone, so a hook or a wait would hold the finalizer for ever.
        "uninstall": {"disableHooks": True, "disableWait": True},
        "dependsOn": [{"name": f"{cluster}-{other}", "namespace": stamp.site.namespace} for other in after],
        "values": values,
        **spec,
    }
    labels = {"cozystack.io/target-cluster-name": str(cluster), "sharding.fluxcd.io/key": "tenants"}
    body = stamp.body(
        FLUX_HELM,
        "HelmRelease",
        f"{cluster}-{name}",
        labels={"cozystack.io/repository": "system", **labels} if stamp.site.is_cozystack else {},
        annotations=annotations,
        spec=compact(spec),
    )
    return [*objects, Object(key, body)]


def _upstream(stamp: Stamp, name: str, source: Upstream, values: Tree, after: list[str]) -> list[Object]:
    url = sources.chart_repository(stamp.site.management, source.repository)
    repository = {"url": url, "interval": "1h", **({"type": "oci"} if url.startswith("oci://") else {})}
    reference = {"kind": "HelmRepository", "name": f"{stamp.cluster}-{name}"}
    chart = {"spec": {"chart": source.chart, "version": source.version, "sourceRef": reference}}
    return [
        Object(
            f"addon-{name}", stamp.body(FLUX_SOURCE, "HelmRepository", reference["name"], spec=repository)
        ),
        *_helm_release(stamp, name, {"chart": chart, "targetNamespace": source.namespace}, values, after),
    ]


def _wrapped(stamp: Stamp, name: str, source: Wrapped, values: Tree, after: list[str]) -> list[Object]:
    artifact = f"{_ARTIFACT}-{source.artifact or name}"
    spec: Tree = {
        "chartRef": {"kind": "ExternalArtifact", "name": artifact, "namespace": "cozy-system"},
        "releaseName": source.release or name,
        "targetNamespace": source.namespace or f"cozy-{name}",
    }
    values = {source.key: values} if source.key and values else values
    if name == "csi":
        pinned = {"op": "add", "path": "/spec/template/spec/affinity", "value": ON_VMS_ONLY}
        patch = {"target": {"kind": "DaemonSet"}, "patch": Computed([pinned], dump)}
        spec["postRenderers"] = [{"kustomize": {"patches": [patch]}}]
    if name == "vertical-pod-autoscaler":
        values = {**values, "vpaForVPA": False}
    return _helm_release(stamp, name, spec, values, after)


def releases(stamp: Stamp, context: Context) -> list[Object]:
    def source_of(release: Release) -> Wrapped | Upstream | None:
        return release.cozystack if stamp.site.is_cozystack else release.stock

    active = {r.name: r for r in RELEASES if source_of(r) and not context.enabled.isdisjoint(r.switches)}
    written, objects = built_in(context.settings), []
    for name, release in active.items():
        source, after = source_of(release), [other for other in release.after if other in active]
        own = {} if release.helper else with_slots(written[release.switches[0]].values)
        if isinstance(source, Upstream):
            own = dig(own, source.key, default={}) if source.key else own
            objects += _upstream(stamp, name, source, deep_merge(release.values(context), own), after)
        elif source:
            objects += _wrapped(stamp, name, source, deep_merge(release.values(context), own), after)
    for name, chart in context.settings.charts.items():
        if chart.enabled is not False:
            wanted = {"cilium", *chart.depends_on}
            after = [other.name for other in active.values() if other.switches[0] in wanted]
            after += sorted(wanted & context.settings.charts.keys())
            source = Upstream(chart.repository, chart.chart, chart.version, chart.namespace or name)
            objects += _upstream(stamp, name, source, with_slots(chart.values), after)
    return objects


def ingress_proxy(stamp: Stamp, context: Context) -> list[Object]:
    """Sends the management cluster's traffic for the tenant's hosts to its ingress nodes."""
    ingress, cluster, site = context.settings.ingress_nginx, context.cluster.name, stamp.site
    if "ingressNginx" not in context.enabled or ingress.expose != "proxied":
        return []
    name, labels = f"{cluster}-ingress-nginx", cozystack.tenant_resource_labels(site, cluster)
    ports = {"https": 443, "http": 80}
    service = {
        "selector": {CAPI_CLUSTER: cluster, INGRESS_ROLE: ""},
        "ports": [
            {"name": scheme, "appProtocol": scheme, "port": port, "targetPort": INGRESS_NODE_PORTS[scheme]}
            for scheme, port in reversed(ports.items())
        ],
    }
    objects = [
        Object("ingress", stamp.body("v1", "Service", name, labels=labels, annotations=NO_WAIT, spec=service))
    ]
    if not ingress.hosts:
        return objects

    def path(port: int) -> Tree:
        backend = {"service": {"name": name, "port": {"number": port}}}
        return {"path": "/", "pathType": "ImplementationSpecific", "backend": backend}

    nginx = {"ssl-passthrough": "true", "ssl-redirect": "false", "backend-protocol": "AUTO_HTTP"}
    if site.is_cozystack:
        # Upstream's controller refuses snippets, so there plain HTTP is redirected instead.
        upstream = (
            f'set $proxy_upstream_name "{site.namespace}-{name}-80"; set $proxy_host $proxy_upstream_name;'
        )
        nginx["configuration-snippet"] = f"if ($scheme = http) {{ {upstream} }}"
    else:
        nginx, ports = {"ssl-passthrough": "true", "force-ssl-redirect": "true"}, {"https": 443}
    annotations = {f"nginx.ingress.kubernetes.io/{key}": value for key, value in nginx.items()}
    rules = [
        {"host": host, "http": {"paths": [*map(path, ports.values())]}} for host in sorted(ingress.hosts)
    ]
    spec = compact({"ingressClassName": site.management.ingress_class, "rules": rules})
    body = stamp.body(
        "networking.k8s.io/v1", "Ingress", name, labels=labels, annotations=annotations | NO_WAIT, spec=spec
    )
    return [*objects, Object("ingress", body)]
