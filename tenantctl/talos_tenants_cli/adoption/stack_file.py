"""Makes a stack's config from a release's values and, where there is one, from the live cluster."""

from dataclasses import dataclass

from talos_tenants.backends.cluster_api.templates import fingerprint
from talos_tenants.live.client import SECRET
from talos_tenants.live.deployed import Deployed, annotation
from talos_tenants.live.preflight import HELM_RELEASE
from talos_tenants.manifests.api_versions import FLUX_HELM
from talos_tenants.plan.fleet import Fleet
from talos_tenants.spec.problems import Refused, refuse
from talos_tenants.spec.site import Site
from talos_tenants.spec.stack import StackConfig
from talos_tenants.trees import Tree, deep_merge, dig
from talos_tenants_cli.adoption import values as translate
from talos_tenants_cli.adoption.release import deployments_of, releases_of, rolling_fields
from talos_tenants_cli.adoption.values import ChartValues, Kept, tidy
from talos_tenants_policy.checker import Checker

NODES_PREFIX = "kubernetes-nodes-"


@dataclass(frozen=True)
class Imported:
    config: Tree
    notes: list[str]


def from_values(site: Site, release: str, document: Tree) -> Imported:
    notes = ["made offline, so it pins no template. Import from the live release before you adopt."]
    if document.get("kind") == "Kubernetes":
        release, document = (
            f"kubernetes-{dig(document, 'metadata', 'name', default=release)}",
            dig(document, "spec", default={}),
        )
    values = ChartValues(document, notes)
    if parent := document.get("cluster"):
        name = release.removeprefix(f"{NODES_PREFIX}{parent}-")
        pools = {name: translate.separate_pool(values, site.management, None)}
        config = {"clusterRef": {"name": f"kubernetes-{parent}"}, "nodePools": pools}
    else:
        config = translate.cluster(values, release, site.management)
    values.name_the_rest()
    return Imported(tidy(config), notes)


def _live_facts(deployed: Deployed, cluster: str, *, has_talos_pools: bool) -> Tree:
    """What is deployed outranks what the values say."""
    plane, root = deployed.get("KamajiControlPlane", cluster), deployed.get("Cluster", cluster)
    if not (plane and root):
        raise refuse(
            f"the release {cluster} has no Cluster and control plane. "
            "Name the release of the `kubernetes` chart."
        )
    spec, network = plane["spec"], dig(root, "spec", "clusterNetwork")
    has_identity = has_talos_pools or deployed.get(SECRET, f"{cluster}-talos-ca")
    if has_identity:
        deployed.existing_secrets(cluster)
    host = dig(spec, "network", "ingress", "hostname", default="").partition(":")[0]
    classes = dig(deployed.get((FLUX_HELM, "HelmRelease"), f"{cluster}-csi"), "spec", "values", default={})
    return {
        "kubernetesVersion": spec["version"],
        "dataStore": spec.get("dataStoreName"),
        "network": {
            "podCidr": dig(network, "pods", "cidrBlocks", 0),
            "serviceCidr": dig(network, "services", "cidrBlocks", 0),
        },
        "endpoint": {"type": "ingress", "host": host} if host else None,
        "addons": {"csi": {"values": Kept(classes)}},
        "pki": {"source": "existing" if has_identity else "seed"},
        "adopted": {
            "dataStoreSchema": spec.get("dataStoreSchema"),
            "dataStoreUsername": spec.get("dataStoreUsername"),
            "certificateNames": dig(spec, "network", "certSANs"),
        },
    }


def from_live(fleet: Fleet, deployed: Deployed, release: str) -> Imported:
    site, notes = deployed.site, list[str]()
    if release.startswith(NODES_PREFIX):
        raise refuse(
            "a pool is imported with its cluster. Name the cluster's release, and its pools come along."
        )
    main, *others = releases_of(deployed, release)
    values = ChartValues(main.values, notes)
    config = translate.cluster(values, release, site.management)
    values.name_the_rest()
    deployments = deployments_of(deployed, release)
    live = {name: rolling_fields(item) for name, item in deployments.items()}
    facts = _live_facts(
        deployed, release, has_talos_pools=any(f["configKind"].startswith("Talos") for f in live.values())
    )
    cluster = config["cluster"] = tidy(deep_merge(config["cluster"], facts))
    pools = config["nodePools"] = {name: pool for name, pool in config["nodePools"].items() if name in live}
    for name, fields in live.items():
        if own := next((r for r in others if r.name == annotation(deployments[name], HELM_RELEASE)), None):
            values = ChartValues(own.values, notes, f"{own.name}: ")
            pools[name] = translate.separate_pool(values, site.management, cluster["storageClass"])
            values.name_the_rest()
        elif name not in pools:
            raise refuse(
                f"no release describes the MachineDeployment {release}-{name}. Put it in one, or remove it."
            )
        pools[name]["kubernetesVersion"] = (
            fields["version"] if fields["version"] != cluster["kubernetesVersion"] else None
        )
    config["nodePools"] = tidy(pools)
    if cluster["pki"]["source"] == "seed":
        notes.append(
            "it has no Talos identity yet. Set one: openssl rand -base64 48 | pulumi config set --secret seed"
        )
    try:
        plan = fleet.plan(site.stack, StackConfig(config))
    except Refused:
        return Imported(
            config,
            [*notes, "no template is pinned while it has errors. Mend their causes, and import again."],
        )
    for name, planned in plan.pools.items():
        config["nodePools"][name]["pin"] = {
            **{key: live[name][key] for key in ("machineTemplate", "configTemplate")},
            **({"bootstrap": "kubeadm"} if live[name]["configKind"].startswith("Kubeadm") else {}),
            "fingerprint": fingerprint(planned.node_inputs),
        }
    return Imported(config, notes)


def objections(fleet: Fleet, stack: str, config: Tree) -> list[str]:
    """What `check` would refuse, which is mostly grants that the platform file lacks."""
    checker = Checker(fleet)
    try:
        plan = fleet.plan(stack, StackConfig(config))
    except Refused as refused:
        return [f"to mend: {problem.summary}" for problem in refused.problems]
    problems = [*checker.judge_plan(plan), *checker.judge_among_others(stack)]
    return list(
        dict.fromkeys(
            f"the platform file lacks a grant ({p.rule}): {p.message}"
            for p in problems
            if p.level == "mandatory"
        )
    )
