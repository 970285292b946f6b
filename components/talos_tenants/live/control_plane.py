"""Whether a control plane runs the spec that it was given, and what stands in the way.

The KamajiControlPlane's own status cannot tell: it stays ready over a spec that Kamaji refused, and
over new pods that crash. So this follows the spec down to the Deployment.
"""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from talos_tenants.live.client import DEPLOYMENT, SECRET, SERVICE, secret_data
from talos_tenants.live.deployed import Deployed, annotation
from talos_tenants.live.pods import Obstacle, why_not_serving
from talos_tenants.manifests.control_plane import SPEC_HASH
from talos_tenants.manifests.kamaji import DEFAULT_FLAGS, FLAG_MEMORY, MANAGED_FLAGS, flag_name
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all

_REFUSALS = ("denied the request", "is invalid")


@dataclass(frozen=True)
class LiveControlPlane:
    """Kamaji's objects at one moment. Each is read after the one that it follows from."""

    deployed: Deployed
    plane: Tree
    tenant: Tree | None
    """The TenantControlPlane. It is None also for an account that may not read it."""
    service: Tree | None
    kubeconfig: str | None
    deployment: Tree | None

    @classmethod
    def read(cls, deployed: Deployed, plane: Tree) -> "LiveControlPlane":
        name = plane["metadata"]["name"]
        tenant, service = deployed.tenant_control_plane(name), deployed.get(SERVICE, name)
        admin = secret_data(deployed.get(SECRET, f"{name}-admin-kubeconfig") or {})
        return cls(deployed, plane, tenant, service, admin.get("admin.conf"), deployed.get(DEPLOYMENT, name))

    @property
    def wanted_address(self) -> str | None:
        address: str | None = dig(self.plane, "spec", "network", "serviceAddress")
        return address

    @property
    def balancer_addresses(self) -> list[str]:
        given = dig(self.service, "status", "loadBalancer", "ingress", default=[])
        return [str(ip_address(entry["ip"])) for entry in given if entry.get("ip")]

    @property
    def has_this_spec(self) -> bool:
        wanted = dig(self.plane, "spec", "deployment", "additionalMetadata", "annotations", SPEC_HASH)
        return self.deployment is not None and wanted in (None, annotation(self.deployment, SPEC_HASH))

    @property
    def forgotten_flags(self) -> set[str]:
        """Kamaji 26.3 keeps a flag that was taken out, if another was put in at the same time."""
        if not (self.has_this_spec and (annotation(self.deployment, FLAG_MEMORY) or "").isdigit()):
            return set()
        containers = dig(self.deployment, "spec", "template", "spec", "containers")
        (running,) = (each["args"] for each in containers if each["name"] == "kube-apiserver")
        wanted = map(flag_name, dig(self.plane, "spec", "apiServer", "extraArgs", default=[]))
        names = {name for name in map(flag_name, running) if not name.startswith("--etcd-")}
        return names - {*wanted, *MANAGED_FLAGS["apiServer"], *DEFAULT_FLAGS}

    def _provider_obstacle(self) -> Obstacle | None:
        conditions = dig(self.plane, "status", "conditions", default=[])
        handed: Tree = next((each for each in conditions if each["type"] == "TenantControlPlaneCreated"), {})
        if handed.get("observedGeneration") != self.plane["metadata"]["generation"]:
            return Obstacle("Kamaji's Cluster API provider has not seen this spec")
        if handed["status"] != "True":
            message = handed.get("message", "")
            final = any(words in message for words in _REFUSALS)
            return Obstacle(f"Kamaji {'refuses' if final else 'has not taken'} this spec: {message}", final)
        return None

    def _balancer_obstacle(self) -> Obstacle | None:
        if self.service is None or self.service["spec"]["type"] != "LoadBalancer":
            return None
        wanted, given = self.wanted_address, self.balancer_addresses
        if given and wanted in (None, *given):
            return None
        if host := not given and dig(self.service, "status", "loadBalancer", "ingress", 0, "hostname"):
            # Only an address beside the name can be advertised, and none of it can be checked from here.
            return (
                None
                if wanted
                else Obstacle(f"Kamaji needs an IP address, and its load balancer has only the name {host}")
            )
        has = f"{', '.join(given)} and not {wanted}" if given else "no address"
        warning = self.deployed.last_warning(self.service)
        return Obstacle(f"its load balancer has given it {has}" + (f": {warning}" if warning else ""))

    def _kubeconfig_is_current(self) -> bool:
        if self.kubeconfig is None or self.service is None:
            return False
        if self.service["spec"]["type"] != "LoadBalancer" or self.wanted_address:
            return True
        server = load_all(self.kubeconfig)[0]["clusters"][0]["cluster"]["server"]
        return urlsplit(server).hostname in self.balancer_addresses

    def _rollout_obstacle(self, deployment: Tree, *, every_pod: bool) -> Obstacle | None:
        status, wanted = deployment.get("status", {}), deployment["spec"]["replicas"]
        total, new, ready = (status.get(key, 0) for key in ("replicas", "updatedReplicas", "readyReplicas"))
        had_finished = any(
            each.get("reason") == "NewReplicaSetAvailable" for each in status.get("conditions", ())
        )
        is_serving = ready == wanted or (ready > 0 and had_finished and not every_pod)
        if (
            status.get("observedGeneration") == deployment["metadata"]["generation"]
            and total == new == wanted
            and is_serving
        ):
            return None
        return why_not_serving(self.deployed, deployment) or Obstacle(
            f"{new} of {wanted} pods are new, and {ready} of all {total} are ready"
        )

    def obstacle(self, *, every_pod: bool = True, any_address: bool = False) -> Obstacle | None:
        """Without `every_pod`, a pod that was lost after the rollout had finished does not count."""
        if found := self._provider_obstacle() or (None if any_address else self._balancer_obstacle()):
            return found
        if not (self.deployment and self.has_this_spec and self._kubeconfig_is_current()):
            return Obstacle("Kamaji has not applied this spec. Its own log says why")
        if found := self._rollout_obstacle(self.deployment, every_pod=every_pod):
            return found
        generation = dig(self.tenant, "metadata", "generation")
        is_seen = dig(self.tenant, "status", "observedGeneration", default=generation) == generation
        if not is_seen or dig(self.plane, "status", "version") != self.plane["spec"]["version"]:
            return Obstacle("its pods run, and Kamaji has not finished. Its own log says why")
        return None
