"""The two API profiles. Cozystack serves Cluster API v1beta1, and upstream v1beta2."""

from abc import ABC, abstractmethod

from talos_tenants.late import Text
from talos_tenants.spec.pool import HealthCheck, Rollout
from talos_tenants.spec.units import format_seconds
from talos_tenants.trees import Tree

INFRASTRUCTURE = "infrastructure.cluster.x-k8s.io/v1alpha1"
# v1alpha3 is the one version that every release of the bootstrap provider serves.
TALOS_BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1alpha3"
KUBEADM_BOOTSTRAP = "bootstrap.cluster.x-k8s.io/v1beta1"
CDI = "cdi.kubevirt.io/v1beta1"
FLUX_HELM = "helm.toolkit.fluxcd.io/v2"
FLUX_SOURCE = "source.toolkit.fluxcd.io/v1"
RBAC = "rbac.authorization.k8s.io/v1"
NEWEST_SET_REPLICAS = ("deprecated", "v1beta1", "updatedReplicas")
"""In a v1beta2 status. Just after an edit, every other count still calls the old machines up to date."""


class Profile(ABC):
    cluster_api: str
    addons_api: str
    control_plane_api: str
    max_kubernetes_minor: int
    """Kamaji's ceiling."""
    up_to_date_field: str

    @abstractmethod
    def reference(self, api_version: str, kind: str, name: Text, namespace: str) -> Tree: ...

    @abstractmethod
    def rollout(self, rollout: Rollout) -> Tree:
        """Fields of a MachineDeployment's spec."""

    @abstractmethod
    def machine_deletion(self, rollout: Rollout) -> Tree:
        """Fields of a Machine's spec."""

    @abstractmethod
    def health(self, check: HealthCheck, max_unhealthy: int | str) -> Tree:
        """Fields of a MachineHealthCheck's spec."""

    @property
    def pool_is_ready(self) -> str:
        """A `waitFor` that also holds for an autoscaled count, and is never met by a stale status."""
        counts = ("replicas", "readyReplicas", self.up_to_date_field)
        # Controllers leave out a count of 0.
        tests = ["@.observedGeneration == $.metadata.generation"]
        tests += [f"(@.{count} == $.spec.replicas || $.spec.replicas == 0 && !@.{count})" for count in counts]
        updated = ".".join(("@", *NEWEST_SET_REPLICAS))
        tests.append(f"(!@.deprecated || {updated} == $.spec.replicas || $.spec.replicas == 0)")
        # With no spaces, some of which the provider cannot parse.
        return f"jsonpath={{$[?{'&&'.join(tests).replace(' ', '')}].observedGeneration}}"


def _strategy(rollout: Rollout) -> Tree:
    limits = {"maxSurge": rollout.max_surge, "maxUnavailable": rollout.max_unavailable}
    return {"type": "RollingUpdate", "rollingUpdate": limits}


def _node_timeouts(check: HealthCheck) -> list[tuple[str, int]]:
    return [("Unknown", check.ready_unknown_timeout), ("False", check.ready_false_timeout)]


def _machine_timeouts(rollout: Rollout) -> dict[str, int]:
    return {
        "nodeDrainTimeout": rollout.drain_timeout,
        "nodeVolumeDetachTimeout": rollout.volume_detach_timeout,
        "nodeDeletionTimeout": rollout.deletion_timeout,
    }


class Cozystack(Profile):
    cluster_api = "cluster.x-k8s.io/v1beta1"
    addons_api = "addons.cluster.x-k8s.io/v1beta1"
    control_plane_api = "controlplane.cluster.x-k8s.io/v1alpha1"
    max_kubernetes_minor = 35
    up_to_date_field = "updatedReplicas"

    def reference(self, api_version: str, kind: str, name: Text, namespace: str) -> Tree:
        return {"apiVersion": api_version, "kind": kind, "name": name, "namespace": namespace}

    def rollout(self, rollout: Rollout) -> Tree:
        return {"strategy": _strategy(rollout)}

    def machine_deletion(self, rollout: Rollout) -> Tree:
        return {name: format_seconds(seconds) for name, seconds in _machine_timeouts(rollout).items()}

    def health(self, check: HealthCheck, max_unhealthy: int | str) -> Tree:
        return {
            "maxUnhealthy": max_unhealthy,
            "nodeStartupTimeout": format_seconds(check.node_startup_timeout),
            "unhealthyConditions": [
                {"type": "Ready", "status": status, "timeout": format_seconds(seconds)}
                for status, seconds in _node_timeouts(check)
            ],
        }


class Stock(Profile):
    cluster_api = "cluster.x-k8s.io/v1beta2"
    addons_api = "addons.cluster.x-k8s.io/v1beta2"
    control_plane_api = "controlplane.cluster.x-k8s.io/v1alpha2"
    max_kubernetes_minor = 36
    up_to_date_field = "upToDateReplicas"

    def reference(self, api_version: str, kind: str, name: Text, namespace: str) -> Tree:
        return {"apiGroup": api_version.partition("/")[0], "kind": kind, "name": name}

    def rollout(self, rollout: Rollout) -> Tree:
        return {"rollout": {"strategy": _strategy(rollout)}}

    def machine_deletion(self, rollout: Rollout) -> Tree:
        return {"deletion": {f"{name}Seconds": value for name, value in _machine_timeouts(rollout).items()}}

    def health(self, check: HealthCheck, max_unhealthy: int | str) -> Tree:
        conditions = [
            {"type": "Ready", "status": status, "timeoutSeconds": seconds}
            for status, seconds in _node_timeouts(check)
        ]
        return {
            "checks": {
                "nodeStartupTimeoutSeconds": check.node_startup_timeout,
                "unhealthyNodeConditions": conditions,
            },
            "remediation": {"triggerIf": {"unhealthyLessThanOrEqualTo": max_unhealthy}},
        }


PROFILES: dict[str, Profile] = {"cozystack": Cozystack(), "stock": Stock()}
