"""Add-ons as Flux releases that install into the tenant cluster."""

from dataclasses import replace

from talos_tenants.late import Computed, hashed, slots
from talos_tenants.manifests import sources
from talos_tenants.manifests.addon_catalog import ON_BY_DEFAULT, RELEASES, Patches, Release, Upstream, Wrapped
from talos_tenants.manifests.addon_values.context import Context
from talos_tenants.manifests.objects import Object, Stamp
from talos_tenants.manifests.profiles import FLUX_HELM, FLUX_SOURCE
from talos_tenants.manifests.workloads import KUBECONFIG_KEY
from talos_tenants.spec.addons import Addon, Addons
from talos_tenants.spec.platform import ManagementCluster
from talos_tenants.spec.references import with_slots
from talos_tenants.talos import versions
from talos_tenants.talos.identity import CLUSTER_SECRET
from talos_tenants.trees import Tree, compact, deep_merge, dig
from talos_tenants.yaml_text import dump

FIRST_WITH_RETRIES = "v1.4.0"
"""Of Flux's helm-controller."""
_ARTIFACT = "cozystack-kubernetes-application-kubevirt-kubernetes"
_SHARD = "sharding.fluxcd.io/key"
_KEEP_CRDS: Patches = [
    (
        {"kind": "CustomResourceDefinition"},
        [{"op": "add", "path": "/metadata/annotations/helm.sh~1resource-policy", "value": "keep"}],
    )
]


def built_in(settings: Addons) -> dict[str, Addon]:
    by_key = zip(Addons.known_keys(), vars(settings).values(), strict=True)
    return {key: addon for key, addon in by_key if isinstance(addon, Addon)}


def enabled_addons(settings: Addons) -> frozenset[str]:
    return frozenset(
        key
        for key, addon in built_in(settings).items()
        if (key in ON_BY_DEFAULT if addon.enabled is None else addon.enabled)
    )


def retries_in_place(management: ManagementCluster) -> bool:
    version = management.helm_controller_version or FIRST_WITH_RETRIES
    return versions.parse(version) >= versions.parse(FIRST_WITH_RETRIES)


def _on_failure(management: ManagementCluster, after: list[str]) -> Tree:
    """Flux uninstalls what is not ready in time, and what precedes the network may wait long for a node."""
    install: Tree = {"createNamespace": True, "remediation": {"retries": -1}}
    upgrade: Tree = {"remediation": {"retries": -1}}
    if "cilium" in after:
        return {"install": install, "upgrade": upgrade}
    if not retries_in_place(management):
        return {"install": {**install, "disableWait": True}, "upgrade": upgrade}
    # A failed install is retried as an upgrade, so both need it.
    retry = {"strategy": {"name": "RetryOnFailure", "retryInterval": "30s"}}
    return {"install": install | retry, "upgrade": upgrade | retry}


def _post_renderers(patches: Patches) -> list[Tree]:
    listed = [{"target": target, "patch": Computed(patch, dump)} for target, patch in patches]
    return [{"kustomize": {"patches": listed}}] if listed else []


def _helm_release(stamp: Stamp, name: str, spec: Tree, values: Tree, after: list[str]) -> list[Object]:
    cluster, key, objects = stamp.cluster, f"addon-{name}", []
    annotations = {}
    if any(slots(values)):
        secret = f"{cluster}-{name}-values"
        objects.append(Object(key, stamp.secret(secret, {"values.yaml": Computed(values, dump)})))
        spec = {**spec, "valuesFrom": [{"kind": "Secret", "name": secret}]}
        # Salted, or the hash would let anyone who sees a preview test guesses at a weak password.
        annotations, values = {"reconcile.fluxcd.io/requestedAt": hashed([values, CLUSTER_SECRET])}, {}
    spec = {
        "releaseName": name,
        "interval": "5m",
        "timeout": "10m",
        "kubeConfig": {"secretRef": {"name": f"{cluster}-admin-kubeconfig", "key": KUBECONFIG_KEY}},
        "storageNamespace": spec["targetNamespace"],
        **_on_failure(stamp.site.management, after),
        # At teardown the machines are already gone, so a hook or a wait would hold the finalizer for ever.
        "uninstall": {"disableHooks": True, "disableWait": True},
        "dependsOn": [{"name": f"{cluster}-{other}", "namespace": stamp.site.namespace} for other in after],
        "values": values,
        **spec,
    }
    labels = {"cozystack.io/target-cluster-name": str(cluster), _SHARD: "tenants"}
    body = stamp.body(
        FLUX_HELM,
        "HelmRelease",
        f"{cluster}-{name}",
        labels={"cozystack.io/repository": "system", **labels} if stamp.site.is_cozystack else {},
        annotations=annotations,
        spec=compact(spec),
    )
    # Cozystack's shard operator sees only releases with the label, and then gives it a value of its own.
    ignored = (f'metadata.labels["{_SHARD}"]',) if stamp.site.is_cozystack else ()
    return [*objects, Object(key, body, ignored=ignored)]


def _upstream(
    stamp: Stamp, name: str, source: Upstream, values: Tree, after: list[str], patches: Patches
) -> list[Object]:
    url = sources.chart_repository(stamp.site.management, source.repository)
    repository = {"url": url, "interval": "1h", **({"type": "oci"} if url.startswith("oci://") else {})}
    reference = {"kind": "HelmRepository", "name": f"{stamp.cluster}-{name}"}
    chart = {"spec": {"chart": source.chart, "version": source.version, "sourceRef": reference}}
    spec = {
        "chart": chart,
        "targetNamespace": source.namespace,
        "postRenderers": _post_renderers(patches + (_KEEP_CRDS if source.keeps_crds else [])),
    }
    return [
        Object(
            f"addon-{name}", stamp.body(FLUX_SOURCE, "HelmRepository", reference["name"], spec=repository)
        ),
        *_helm_release(stamp, name, spec, values, after),
    ]


def _wrapped(
    stamp: Stamp, name: str, source: Wrapped, values: Tree, after: list[str], patches: Patches
) -> list[Object]:
    artifact = f"{_ARTIFACT}-{source.artifact or name}"
    spec: Tree = {
        "chartRef": {"kind": "ExternalArtifact", "name": artifact, "namespace": "cozy-system"},
        "releaseName": source.release or name,
        "targetNamespace": source.namespace or f"cozy-{name}",
        "postRenderers": _post_renderers(patches),
    }
    values = {source.key: values} if source.key and values else values
    if name == "vertical-pod-autoscaler":
        values = {**values, "vpaForVPA": False}
    return _helm_release(stamp, name, spec, values, after)


def releases(stamp: Stamp, context: Context) -> list[Object]:
    def source_of(release: Release) -> Wrapped | Upstream | None:
        return release.cozystack if stamp.site.is_cozystack else release.stock

    active = {r.name: r for r in RELEASES if source_of(r) and not context.enabled.isdisjoint(r.switches)}
    written, objects = built_in(context.settings), []
    for name, release in active.items():
        source, patches = source_of(release), release.patches(context)
        wanted_first = [*release.after, *(source.after if isinstance(source, Wrapped) else ())]
        after = [other for other in wanted_first if other in active]
        own = {} if release.helper else with_slots(written[release.switches[0]].values)
        if isinstance(source, Upstream):
            own = dig(own, source.key, default={}) if source.key else own
            values = deep_merge(release.values(context), own)
            values = {key: value for key, value in values.items() if key not in source.without}
            source = replace(source, version=source.later_version(context) or source.version)
            objects += _upstream(stamp, name, source, values, after, patches)
        elif source:
            objects += _wrapped(stamp, name, source, deep_merge(release.values(context), own), after, patches)
    for name, chart in context.settings.charts.items():
        if chart.enabled is not False:
            wanted = {"cilium", *chart.depends_on}
            after = [other.name for other in active.values() if other.switches[0] in wanted]
            after += sorted(wanted & context.settings.charts.keys())
            source = Upstream(chart.repository, chart.chart, chart.version, chart.namespace or name)
            objects += _upstream(stamp, name, source, with_slots(chart.values), after, [])
    return objects
