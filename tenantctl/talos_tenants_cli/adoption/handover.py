"""Releases a cluster from Helm and Flux. Nothing is ever uninstalled."""

from collections.abc import Iterator
from functools import partial

from talos_tenants.deferred import fill
from talos_tenants.live.client import SECRET
from talos_tenants.live.deployed import Deployed, annotation, recorded
from talos_tenants.live.preflight import HELM_RELEASE
from talos_tenants.manifests.api_versions import FLUX_HELM
from talos_tenants.manifests.objects import FIELD_MANAGER, OWNER, RECORD, ObjectMaker
from talos_tenants.plan.stack import StackPlan
from talos_tenants.spec.problems import Problem, Refused, refuse
from talos_tenants.talos.certificates import KeyPair
from talos_tenants.trees import Tree, deep_merge, differences, dig, dotted
from talos_tenants.views.installed import HelmReleaseView
from talos_tenants_cli.adoption import backup
from talos_tenants_cli.adoption.release import deployments_of, releases_of, rolling_fields
from talos_tenants_cli.adoption.steps import ROLE, HandoverStep, find_live, kind_of, label_of

_HELM_MANAGERS = ("helm", "helm-controller")
_HELM_LABELS = ("helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace")
_REISSUERS = ("Certificate", "Issuer")
_PKI_SECRETS = ("talos-ca", "talos-tls-cert", "talos-secrets")


def _mismatches(deployed: Deployed, plan: StackPlan) -> Iterator[Problem]:
    """Whatever would make the first `up` replace a node or lose data."""
    again, name = "Import from the live release again, and adopt that.", plan.record.name
    planned = {label_of(item.body): fill(item.body) for item in plan.objects()}
    live = deployments_of(deployed, name)
    for pool, deployment in live.items():
        if pool not in plan.pools:
            yield Problem(("nodePools",), f"the live pool {pool} is not in the stack. {again}")
            continue
        for path, _, _ in differences(
            rolling_fields(deployment), rolling_fields(planned[label_of(deployment)])
        ):
            yield Problem(
                ("nodePools", pool),
                f"its {dotted(path)} differs from the live one, so it would roll. {again}",
            )
    kept = {
        "KamajiControlPlane": (
            "version",
            "dataStoreName",
            "dataStoreSchema",
            "dataStoreUsername",
            "network.serviceType",
        ),
        "Cluster": ("clusterNetwork.pods", "clusterNetwork.services"),
    }
    for kind, fields in kept.items():
        found = deployed.get(kind, name)
        for field in fields:
            if dig(found, "spec", *field.split(".")) != dig(
                planned[f"{kind}/{name}"], "spec", *field.split(".")
            ):
                yield Problem(("cluster",), f"the {kind}'s {field} differs from the live one. {again}")
    if plan.record.pki.source != "existing" and deployed.get(SECRET, f"{name}-talos-ca"):
        yield Problem(
            ("cluster", "pki"),
            "the cluster has a Talos identity, which this would replace. Use source: existing.",
        )


def _survey(deployed: Deployed, cluster: str) -> list[Tree]:
    found: dict[str, Tree] = {}
    for release in releases_of(deployed, cluster):
        flux = deployed.get((FLUX_HELM, "HelmRelease"), release.name)
        found |= {label_of(flux): {**flux, ROLE: "flux"}} if flux else {}
        found |= {label_of(secret): {**secret, ROLE: "helm"} for secret in release.history}
        for body in release.objects:
            # Cluster-scoped objects are not found in the namespace, and stay as they are.
            if dig(body, "metadata", "namespace") in (None, deployed.site.namespace) and (
                live := find_live(deployed, body)
            ):
                found[label_of(live)] = live
    extra = [deployed.get(SECRET, f"{cluster}-{suffix}") for suffix in _PKI_SECRETS]
    for deployment in deployments_of(deployed, cluster).values():
        reference = deployment["spec"]["template"]["spec"]["bootstrap"]["configRef"]
        extra.append(deployed.get(kind_of(reference), reference["name"]))
    return list((found | {label_of(body): body for body in extra if body}).values())


def _orphan_flux(deployed: Deployed, body: Tree) -> None:
    if find_live(deployed, body):
        deployed.api.patch(body, {"spec": {"suspend": True}})
        deployed.api.patch(body, {"metadata": {"finalizers": None}})
        live = find_live(deployed, body) or {}
        release = HelmReleaseView(live)
        if release.finalizers or not release.is_suspended:
            raise refuse(
                f"something keeps resuming {label_of(body)}, and deleting it would uninstall. "
                "Stop that, and run again."
            )
        # Only as it was just seen, with no finalizer to start an uninstall.
        unchanged = {
            "preconditions": {"resourceVersion": live["metadata"]["resourceVersion"]},
            "propagationPolicy": "Orphan",
        }
        deployed.api.request(
            "DELETE",
            deployed.api.path(kind_of(body), deployed.site.namespace, body["metadata"]["name"]),
            unchanged,
        )


def _take(deployed: Deployed, plan: StackPlan, body: Tree, *, managed: bool) -> None:
    if not (live := find_live(deployed, body)):
        return
    maker, metadata = ObjectMaker(deployed.site, plan.record.name), live["metadata"]
    record = {RECORD: plan.record.to_json()} if body["kind"] == "Cluster" and not recorded(live) else {}
    patch: Tree = {
        "resourceVersion": metadata["resourceVersion"],
        "labels": {**dict.fromkeys(_HELM_LABELS), **maker.labels},
        "annotations": {
            HELM_RELEASE: None,
            "meta.helm.sh/release-namespace": None,
            OWNER: deployed.site.stack,
            **record,
        },
        "ownerReferences": [
            ref for ref in metadata.get("ownerReferences", []) if ref["kind"] != "Certificate"
        ]
        or None,
    }
    helms = [entry for entry in metadata.get("managedFields", []) if entry["manager"] in _HELM_MANAGERS]
    if managed and helms:
        # Helm's fields become ours, or a setting removed later would stay in the object for ever.
        ours = {
            **helms[0],
            "manager": FIELD_MANAGER,
            "operation": "Apply",
            "fieldsV1": deep_merge(*(e["fieldsV1"] for e in helms)),
        }
        patch["managedFields"] = [ours, *(entry for entry in metadata["managedFields"] if entry not in helms)]
    deployed.api.patch(live, {"metadata": patch}, manager="tenantctl")


def adoption(deployed: Deployed, plan: StackPlan) -> list[HandoverStep]:
    """Reads and checks everything. Only the steps write."""
    cluster = plan.record.name
    if not (plan.cluster and plan.cluster.settings.adopted):
        raise refuse(
            "adoption is explicit, and this stack has no cluster.adopted. Start with `tenantctl import`."
        )
    if plan.record.pki.source == "existing":
        secrets = deployed.existing_secrets(cluster)
        try:
            KeyPair.load(secrets.ca_certificate, secrets.ca_key)
        except ValueError:
            raise refuse(
                f"the Secret {cluster}-talos-ca holds no Ed25519 CA with its key. Restore it."
            ) from None
    saved = backup.load(deployed, cluster)
    objects = saved or _survey(deployed, cluster)
    if problems := list(_mismatches(deployed, plan)):
        raise Refused(problems)
    owner = annotation(deployed.get("Cluster", cluster), OWNER)
    if owner not in (None, deployed.site.stack):
        raise refuse(f"the stack {owner} has already adopted {cluster}. Go on with that one.")

    steps = (
        []
        if saved
        else [
            HandoverStep(
                f"save {len(objects)} objects for the way back",
                partial(backup.save, deployed, cluster, objects),
            )
        ]
    )
    steps += [
        HandoverStep(f"suspend and orphan {label_of(b)}", partial(_orphan_flux, deployed, b))
        for b in objects
        if b.get(ROLE) == "flux"
    ]
    planned = {label_of(item.body) for item in plan.objects()}
    for body in objects:
        if ROLE not in body and body["kind"] not in (*_REISSUERS, "Job"):
            managed = label_of(body) in planned
            what = (
                f"take over {label_of(body)}" if managed else f"keep {label_of(body)} as it is, outside Helm"
            )
            steps.append(HandoverStep(what, partial(_take, deployed, plan, body, managed=managed)))
    for body in objects:
        if body["kind"] in (*_REISSUERS, "Job") or body.get(ROLE) == "helm":
            why = (
                "so that the CA is never reissued" if body["kind"] in _REISSUERS else "which only Helm needs"
            )
            steps.append(HandoverStep(f"delete {label_of(body)}, {why}", partial(deployed.api.delete, body)))
    return steps
