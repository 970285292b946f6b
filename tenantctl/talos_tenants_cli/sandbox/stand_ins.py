"""Stand-ins for the controllers that need nodes. They write what the real ones write, and boot nothing.

A namespace annotated `talos-tenants.io/stand-ins: KIND,...` gets no service for those kinds, which
is how to see a slow or stuck controller.
"""

import json
import queue
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

from talos_tenants.late import b64, digest
from talos_tenants.live.client import NAMESPACE, SECRET, SERVICE, ApiError, Kind
from talos_tenants.manifests import profiles
from talos_tenants.manifests.objects import CAPI_CLUSTER, CAPI_DEPLOYMENT, bare
from talos_tenants.talos import versions
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import dump
from talos_tenants_cli.sandbox import webhooks
from talos_tenants_cli.sandbox.api_server import ApiServer
from talos_tenants_cli.sandbox.authority import kubeconfig, write_certificates

HOLD = "talos-tenants.io/stand-ins"
MANAGER = "stand-in"
READY = {
    "type": "Ready",
    "status": "True",
    "reason": "StandIn",
    "message": "",
    "lastTransitionTime": "2026-01-01T00:00:00Z",
}


def owned(
    owner: Tree, api_version: str, kind: str, name: str, labels: Tree | None = None, **content: object
) -> Tree:
    body = bare(api_version, kind, name, owner["metadata"]["namespace"], **content)
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "blockOwnerDeletion": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    body["metadata"] |= {"ownerReferences": [reference], "labels": labels or {}}
    return body


class NotYet(Exception):
    """Something that this object waits for is not there."""


class StandIns:
    def __init__(self, server: ApiServer, profile: str, *, real_cluster_api: bool) -> None:
        self.server, self.api, self.real = server, server.api(), real_cluster_api
        self.profile = profiles.PROFILES[profile]
        self.is_stock = profile == "stock"
        self.handlers: dict[Kind, Callable[[Tree], None]] = {
            (self.profile.control_plane_api, "KamajiControlPlane"): self.kamaji,
            (profiles.CDI, "DataVolume"): self.cdi,
            (profiles.FLUX_HELM, "HelmRelease"): self.flux,
        }
        if self.real:
            self.handlers[profiles.INFRASTRUCTURE, "KubevirtMachine"] = self.virtual_machine
            self.handlers["bootstrap.cluster.x-k8s.io/v1beta1", "TalosConfig"] = self.bootstrap
        else:
            self.handlers[self.profile.cluster_api, "MachineDeployment"] = self.machine_deployment

    def needs(self, near: Tree, kind: Kind, name: str) -> Tree:
        found = self.api.get(kind, near["metadata"]["namespace"], name)
        if found is None:
            raise NotYet
        return found

    def status(self, body: Tree, status: Tree) -> None:
        if any(dig(body, "status", key) != value for key, value in status.items()):
            self.api.patch(body, {"status": status}, "status", MANAGER)

    def tenant(self, near: Tree, cluster: str) -> ApiServer:
        return ApiServer(
            self.server.folder / "tenants" / f"{near['metadata']['namespace']}.{cluster}", self.server.tools
        )

    def kamaji(self, plane: Tree) -> None:
        name, version, running = (
            plane["metadata"]["name"],
            plane["spec"]["version"],
            dig(plane, "status", "version"),
        )
        cluster = self.needs(plane, (self.profile.cluster_api, "Cluster"), name)
        infrastructure = self.needs(plane, (profiles.INFRASTRUCTURE, "KubevirtCluster"), name)
        for child in (plane, infrastructure):
            if not dig(child, "metadata", "ownerReferences"):
                if self.real:
                    raise NotYet
                owners = owned(cluster, "", "", "")["metadata"]["ownerReferences"]
                self.api.patch(child, {"metadata": {"ownerReferences": owners}}, manager=MANAGER)
        step = versions.minor(version) - versions.minor(running or version)
        if step not in (0, 1) or versions.minor(version) > self.profile.max_kubernetes_minor:
            refusal = {
                "type": "TenantControlPlaneCreated",
                "status": "False",
                "message": f"stand-in: Kamaji refuses {version}",
            }
            self.status(plane, {"conditions": [READY | refusal]})
            return
        address = self._service(plane)
        self._secrets(plane, address)
        endpoint = {"spec": {"controlPlaneEndpoint": {"host": address, "port": 6443}}}
        for body in (plane, infrastructure):
            if dig(body, "spec", "controlPlaneEndpoint", "host") != address:
                self.api.patch(body, endpoint, manager=MANAGER)
        self.status(infrastructure, {"ready": True})
        replicas = dig(plane, "spec", "replicas", default=2)
        counts = dict.fromkeys(("replicas", "readyReplicas", self.profile.up_to_date_field), replicas)
        started = (
            {"initialization": {"controlPlaneInitialized": True}}
            if self.is_stock
            else {"initialized": True, "unavailableReplicas": 0}
        )
        conditions = [READY | {"type": "KamajiControlPlaneIsReady"}]
        self.status(
            plane,
            {
                "ready": True,
                "version": version,
                "selector": name,
                "conditions": conditions,
                **counts,
                **started,
            },
        )

    def _service(self, plane: Tree) -> str:
        name, network = plane["metadata"]["name"], dig(plane, "spec", "network", default={})
        ports = [{"name": "kube-apiserver", "port": 6443}, {"name": "konnectivity-server", "port": 8132}]
        spec = {
            "type": network.get("serviceType", "LoadBalancer"),
            "selector": {"kamaji.clastix.io/name": name},
            "ports": ports + network.get("additionalServicePorts", []),
        }
        service = self.api.apply(owned(plane, *SERVICE, name, spec=spec), MANAGER)
        return str(network.get("serviceAddress") or service["spec"]["clusterIP"])

    def _secrets(self, plane: Tree, address: str) -> None:
        name, namespace = plane["metadata"]["name"], plane["metadata"]["namespace"]
        tenant = self.tenant(plane, name)
        if self.real:
            tenant.start_as_tenant(name)
        if self.api.get(SECRET, namespace, f"{name}-kubeconfig"):
            return
        if self.real:
            admin = tenant.kubeconfig.read_text()
        else:
            tenant.folder.mkdir(parents=True, exist_ok=True)
            write_certificates(tenant.folder)
            user = {"token": f"stand-in-{digest(plane['metadata']['uid'], 32)}"}
            admin = dump(
                kubeconfig(name, f"https://{address}:6443", (tenant.folder / "ca.crt").read_text(), user)
            )
        contents = {
            "ca": {
                f"{stem}.{part}": (tenant.folder / f"ca.{part}").read_text()
                for stem in ("ca", "tls")
                for part in ("crt", "key")
            },
            "admin-kubeconfig": {
                f"{user}.{route}": admin for user in ("admin", "super-admin") for route in ("conf", "svc")
            },
            "kubeconfig": {"value": admin},
        }
        for suffix, data in contents.items():
            encoded = {key: b64(value) for key, value in data.items()}
            self.api.apply(
                owned(plane, *SECRET, f"{name}-{suffix}", {CAPI_CLUSTER: name}, data=encoded), MANAGER
            )

    def cdi(self, volume: Tree) -> None:
        self.status(volume, {"phase": "Succeeded", "progress": "100.0%"})

    def flux(self, release: Tree) -> None:
        self.status(release, {"conditions": [READY | {"message": "stand-in: nothing was installed"}]})

    def machine_deployment(self, deployment: Tree) -> None:
        """Rolls at once: one MachineSet for each pair of templates and version, and no Machines."""
        spec, name = deployment["spec"], deployment["metadata"]["name"]
        machine, replicas = spec["template"]["spec"], spec["replicas"]
        if spec.get("paused"):
            return
        infrastructure, bootstrap = machine["infrastructureRef"], machine["bootstrap"]["configRef"]
        self.needs(deployment, (profiles.INFRASTRUCTURE, infrastructure["kind"]), infrastructure["name"])
        api = (
            profiles.TALOS_BOOTSTRAP if bootstrap["kind"].startswith("Talos") else profiles.KUBEADM_BOOTSTRAP
        )
        self.needs(deployment, (api, bootstrap["kind"]), bootstrap["name"])
        kind, labels = (self.profile.cluster_api, "MachineSet"), spec["selector"]["matchLabels"]
        current = f"{name}-{digest([infrastructure['name'], bootstrap['name'], machine['version']], 5)}"
        own = {key: spec[key] for key in ("clusterName", "replicas", "selector", "template")}
        self.api.apply(owned(deployment, *kind, current, labels, spec=own), MANAGER)
        for old in self.api.items(kind, deployment["metadata"]["namespace"], f"{CAPI_DEPLOYMENT}={name}"):
            if old["metadata"]["name"] != current:
                self.api.delete(old)
        counts = dict.fromkeys(
            ("replicas", "readyReplicas", "availableReplicas", self.profile.up_to_date_field), replicas
        )
        self.status(
            deployment,
            {"observedGeneration": deployment["metadata"]["generation"], "phase": "Running", **counts},
        )

    def bootstrap(self, config: Tree) -> None:
        name = f"{config['metadata']['name']}-bootstrap-data"
        if not dig(config, "status", "dataSecretName"):
            labels = {CAPI_CLUSTER: config["metadata"]["labels"][CAPI_CLUSTER]}
            self.api.apply(
                owned(config, *SECRET, name, labels, data={"value": b64(config["spec"]["data"])}), MANAGER
            )
            self.status(config, {"dataSecretName": name, "initialization": {"dataSecretCreated": True}})

    def virtual_machine(self, machine: Tree) -> None:
        """Registers the Node that a booted VM would."""
        name = machine["metadata"]["name"]
        if dig(machine, "status", "ready"):
            return
        owner = self.needs(machine, (self.profile.cluster_api, "Machine"), name)
        self.needs(machine, SECRET, dig(owner, "spec", "bootstrap", "dataSecretName", default="none"))
        tenant = self.tenant(machine, owner["spec"]["clusterName"]).api()
        node = tenant.apply(bare("v1", "Node", name, spec={"providerID": f"kubevirt://{name}"}), MANAGER)
        calm = [READY | {"type": f"{kind}Pressure", "status": "False"} for kind in ("Memory", "Disk", "PID")]
        tenant.patch(node, {"status": {"conditions": [READY, *calm]}}, "status", MANAGER)
        self.api.patch(machine, {"spec": {"providerID": f"kubevirt://{name}"}}, manager=MANAGER)
        self.status(machine, {"ready": True})

    def run(self) -> None:
        work: queue.Queue[tuple[Kind, str, str]] = queue.Queue()

        def watch(kind: Kind) -> None:
            while True:
                try:
                    for event in self.server.api().watch(kind):
                        work.put(
                            (
                                kind,
                                event["object"]["metadata"]["namespace"],
                                event["object"]["metadata"]["name"],
                            )
                        )
                except Exception:  # The API server may be restarting.
                    time.sleep(0.5)

        for watched in self.handlers:
            threading.Thread(target=watch, args=(watched,), daemon=True).start()
        waiting: set[tuple[Kind, str, str]] = set()
        while True:
            try:
                items = {work.get(timeout=0.3)}
            except queue.Empty:
                items, waiting = waiting, set()
            waiting |= {item for item in items if not self._reconcile(*item)}

    def _reconcile(self, kind: Kind, namespace: str, name: str) -> bool:
        try:
            body = self.api.get(kind, namespace, name)
            if body is None or dig(body, "metadata", "deletionTimestamp"):
                if body is None and self.real and kind[1] == "KamajiControlPlane":
                    self.tenant({"metadata": {"namespace": namespace}}, name).stop()
                return True
            if kind[1] in dig(
                self.api.get(NAMESPACE, None, namespace), "metadata", "annotations", HOLD, default=""
            ).split(","):
                return False
            self.handlers[kind](body)
        except NotYet:
            return False
        except Exception as error:
            print(kind[1], namespace, name, error if isinstance(error, ApiError) else repr(error), flush=True)
            return False
        return True


def main() -> None:
    settings = json.loads(sys.argv[1])
    server = ApiServer(Path.cwd(), Path(settings["tools"]))
    threading.Thread(
        target=webhooks.server(server.folder, settings["port"]).serve_forever, daemon=True
    ).start()
    StandIns(server, settings["profile"], real_cluster_api=settings["clusterApi"]).run()


if __name__ == "__main__":
    main()
