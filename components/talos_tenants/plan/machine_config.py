"""A worker's machine config, in layers. Every default here reaches a node, and so is frozen."""

from collections.abc import Iterator
from typing import Any

from talos_tenants.backends.contract import Backend, Configs, Pool
from talos_tenants.deferred import encoded
from talos_tenants.manifests import sources
from talos_tenants.spec.problems import Problem
from talos_tenants.spec.references import set_command, with_slots
from talos_tenants.talos import guard
from talos_tenants.talos.patches import Documents, PatchError, apply_patch
from talos_tenants.talos.reservations import Capacity, kubelet_config
from talos_tenants.talos.secret_fields import concealed, plain_secrets
from talos_tenants.trees import Tree, TreePath, compact, deep_merge, dotted

PLATFORM_TALOS: TreePath = ("managementClusters",)


def system_layer(pool: Pool[Any], node: Capacity, *, external: bool) -> Tree:
    cluster, slots = pool.cluster, pool.cluster.pki.worker_slots()
    taints = [taint.model_dump(exclude_defaults=True) for taint in pool.settings.taints]
    mirrors = {
        host: mirror.model_dump(by_alias=True, exclude_defaults=True)
        for host, mirror in pool.talos.mirrors.items()
    }
    machine = {
        "type": "worker",
        "token": slots.machine_token,
        "ca": {"crt": encoded(slots.ca)},
        "acceptedCAs": [{"crt": encoded(slots.next_ca)}] if slots.next_ca else None,
        "kubelet": {
            "image": sources.image(pool.site.management, f"{sources.KUBELET}:{pool.kubernetes_version}"),
            "extraConfig": compact(
                {**kubelet_config(pool.settings.kubelet, node), "registerWithTaints": taints}
            ),
        },
        "nodeLabels": {key: value for key, value in pool.labels.items() if not guard.cluster_api_syncs(key)},
        # Keeps the tunnel open from behind NAT.
        "nodeAnnotations": {"kilo.squat.ai/persistent-keepalive": "20"} if cluster.mesh == "kilo" else None,
        "features": {"rbac": True, "kubePrism": {"enabled": False}},
        "registries": {"mirrors": mirrors} if mirrors else None,
    }
    return {
        "version": "v1alpha1",
        "persist": True,
        "machine": compact(machine),
        "cluster": {
            "id": slots.cluster_id,
            "secret": slots.cluster_secret,
            "token": slots.bootstrap_token,
            "ca": {"crt": encoded(cluster.pki.kubernetes_ca_slot)},
            "clusterName": cluster.name,
            # VMs dial the Service, so a new public name rolls none of them.
            "controlPlane": {"endpoint": cluster.url if external else f"https://{cluster.service_name}:6443"},
            "network": {
                "dnsDomain": "cluster.local",
                "podSubnets": [cluster.pod_cidr],
                "serviceSubnets": [cluster.service_cidr],
            },
            "discovery": {
                "enabled": True,
                "registries": {"kubernetes": {"disabled": True}, "service": {"disabled": True}},
            },
        },
    }


def _plain_text_problems(
    pool: Pool[Any], patch: TreePath, before: Documents, after: Documents
) -> Iterator[Problem]:
    # The platform file has no secrets of its own to refer to, and no tenant could mend it.
    if patch[:1] == PLATFORM_TALOS or not (found := list(plain_secrets(after))):
        return
    earlier = [(path, value) for _, path, value in plain_secrets(before)]
    for _, path, value in found:
        if (path, value) not in earlier:
            message = (
                f"{dotted(path)} is a secret in plain text. Treat it as leaked. Set a new one with "
                f"`{set_command('NAME')}`, and write {{fromSecret: NAME}} here."
            )
            yield pool.cluster.behaviour.doubtful(Problem(patch, message))


def machine_configs(backend: Backend[Any], pool: Pool[Any], node: Capacity) -> tuple[Configs, list[Problem]]:
    system = system_layer(pool, node, external=backend.external)
    patches = [(path, with_slots(patch)) for path, patch in pool.talos.patches]
    configs, problems = {}, []
    for host, layer in backend.config_layers(pool).items():
        documents = [deep_merge(system, layer)]
        for path, patch in patches:
            try:
                patched = apply_patch(documents, patch)
                reasons = list(guard.objections(documents, patched, pool.schematic.version))
            except PatchError as error:
                reasons = [str(error)]
            problems += [Problem(path, reason) for reason in reasons]
            if not reasons:
                problems += _plain_text_problems(pool, path, documents, patched)
                documents = patched
        configs[host] = concealed(documents) if patches else documents
    return configs, problems
