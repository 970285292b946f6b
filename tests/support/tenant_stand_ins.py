"""Stand-ins for all that needs a node: the scheduler, containers, the pod network, CSI and load balancers.

No container runs. Each command gets the answer that BusyBox would give, unless a fault is switched on.
"""

from dataclasses import dataclass, field
from itertools import count
from urllib.parse import urlsplit

from support.kubelet import Refusal
from talos_tenants.live.client import NAMESPACE, SERVICE
from talos_tenants.manifests.objects import CAPI_CLUSTER, bare
from talos_tenants.trees import dig
from talos_tenants_cli.verify.workspace import LABEL

POD, NODE = ("v1", "Pod"), ("v1", "Node")
CLAIM, VOLUME = ("v1", "PersistentVolumeClaim"), ("v1", "PersistentVolume")
RUNNING = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_TENANT_NAMESPACE = "cluster.x-k8s.io/tenant-service-namespace"
_TIMED_OUT = (143, "", "")


@dataclass
class Faults:
    no_scheduler: bool = False
    stalled_namespace: str | None = None
    """Its pods are never scheduled."""
    full_nodes: set = field(default_factory=set)
    cannot_pull: set = field(default_factory=set)
    no_cni: set = field(default_factory=set)
    logs_error: str | None = None
    exec_error: str | None = None
    cut_off: set = field(default_factory=set)
    """Nodes whose pods reach no other node's."""
    small_mtu: bool = False
    no_service_routing: bool = False
    dns_answer: str | None = "10.95.0.1"
    no_provisioner: bool = False
    no_attacher: bool = False
    disk_forgets: bool = False
    disk_stays: bool = False
    no_cloud_controller: bool = False
    no_balancer_address: bool = False
    balancer_answer: str | None = None
    shown_address: str | None = None
    """What the tenant's Service says, in place of the load balancer's address."""
    namespaces_stay: bool = False
    leave_namespaces: bool = False
    """To the real namespace controller, which takes five seconds to begin."""


def waiting(reason, message=""):
    state = {"waiting": {"reason": reason, "message": message}}
    status = {"name": "probe", "image": "", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    return {"phase": "Pending", "containerStatuses": [status]}


def word_of(pod):
    return pod["spec"]["containers"][0]["command"][-1]


class StandIns:
    def __init__(self, tenant, management, balancer_address):
        self.tenant, self.management, self.address = tenant, management, balancer_address
        self._numbers = count(1)
        self.reset(None)

    def reset(self, record):
        self.record, self.faults, self.disks, self.seen_pods = record, Faults(), {}, {}

    def step(self):
        """One pass of every controller."""
        for pod in self.tenant.items(POD):
            if dig(pod, "metadata", "deletionTimestamp"):
                self._remove(pod)
            elif dig(pod, "spec", "affinity") and pod["status"]["phase"] == "Pending":
                self._start(pod)
        self._provision()
        self._balance()
        for namespace in [] if self.faults.leave_namespaces else self.tenant.items(NAMESPACE):
            if dig(namespace, "metadata", "deletionTimestamp"):
                self.empty(namespace)
            elif self.faults.namespaces_stay and LABEL in namespace["metadata"]["labels"]:
                self.tenant.patch(namespace, {"metadata": {"finalizers": ["example.org/hold"]}})

    def _remove(self, body):
        kind, metadata = (body["apiVersion"], body["kind"]), body["metadata"]
        if metadata.get("finalizers"):
            self.tenant.patch(body, {"metadata": {"finalizers": None}})
        path = self.tenant.path(kind, metadata.get("namespace"), metadata["name"])
        self.tenant.http.request("DELETE", path, params={"gracePeriodSeconds": 0})

    def empty(self, namespace):
        name = namespace["metadata"]["name"]
        for kind in (POD, SERVICE, CLAIM):
            for item in self.tenant.items(kind, name):
                self._remove(item)
        if namespace["metadata"].get("finalizers") and not self.faults.namespaces_stay:
            namespace = self.tenant.patch(namespace, {"metadata": {"finalizers": None}})
        done = {**namespace, "spec": {"finalizers": []}}
        self.tenant.http.put(f"{self.tenant.path(NAMESPACE, None, name)}/finalize", json=done)

    def _warn(self, body, reason, message):
        about = {key: body["metadata"][key] for key in ("name", "namespace")}
        event = {"type": "Warning", "reason": reason, "message": message}
        about_it = {"kind": body["kind"], **about}
        self.tenant.apply(bare("v1", "Event", *about.values(), involvedObject=about_it, **event))

    def _start(self, pod):
        self.seen_pods[pod["metadata"]["name"]] = pod
        terms = pod["spec"]["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        name = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]
        if self.faults.no_scheduler or pod["metadata"]["namespace"] == self.faults.stalled_namespace:
            return
        if obstacle := self._obstacle(pod, self.tenant.get(NODE, None, name)):
            unplaced = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
            self.tenant.patch(pod, {"status": {"conditions": [{**unplaced, "message": obstacle}]}}, "status")
            return
        if not dig(pod, "spec", "nodeName"):
            where = pod["metadata"]["name"], pod["metadata"]["namespace"]
            self.tenant.create(bare("v1", "Binding", *where, target={"kind": "Node", "name": name}))
        self.tenant.patch(pod, {"status": self._status(pod, name)}, "status")

    def _obstacle(self, pod, node):
        if node["metadata"]["name"] in self.faults.full_nodes:
            return "0/2 nodes are available: 1 Too many pods."
        taints = [t for t in dig(node, "spec", "taints", default=[]) if "kubernetes.io" not in t["key"]]
        if taints and {"operator": "Exists"} not in pod["spec"]["tolerations"]:
            return "0/2 nodes are available: 1 node(s) had untolerated taint."
        return None

    def _status(self, pod, node):
        if node in self.faults.cannot_pull:
            return waiting("ImagePullBackOff", "Back-off pulling image")
        if node in self.faults.no_cni:
            self._warn(pod, "FailedCreatePodSandBox", "unable to connect to Cilium agent")
            return waiting("ContainerCreating")
        if "persistentVolumeClaim" in pod["spec"]["volumes"][0]:
            return self._use_disk(pod)
        return {**RUNNING, "podIP": "10.243.{}.{}".format(*divmod(next(self._numbers), 256))}

    def _use_disk(self, pod):
        namespace = pod["metadata"]["namespace"]
        if namespace not in self.disks:
            return {"phase": "Pending"}
        if self.faults.no_attacher:
            self._warn(pod, "FailedAttachVolume", "the hotplug was refused")
            return waiting("ContainerCreating")
        if pod["spec"]["containers"][0]["command"][2].startswith("echo"):
            self.disks[namespace] = None if self.faults.disk_forgets else word_of(pod)
            return {"phase": "Succeeded"}
        return {"phase": "Succeeded" if self.disks[namespace] == word_of(pod) else "Failed"}

    def _provision(self):
        claims = {claim["metadata"]["namespace"]: claim for claim in self.tenant.items(CLAIM)}
        for namespace, claim in claims.items():
            if dig(claim, "metadata", "deletionTimestamp"):
                self._remove(claim)
            elif self.faults.no_provisioner:
                self._warn(claim, "ProvisioningFailed", "storage class replicated not found")
            elif namespace not in self.disks:
                spec = {
                    "accessModes": claim["spec"]["accessModes"],
                    "capacity": claim["spec"]["resources"]["requests"],
                    "claimRef": {"namespace": namespace, "name": claim["metadata"]["name"]},
                    "csi": {"driver": "csi.kubevirt.io", "volumeHandle": namespace},
                }
                self.tenant.create(bare(*VOLUME, f"pvc-{namespace}", spec=spec))
                self.tenant.patch(claim, {"status": {"phase": "Bound"}}, "status")
                self.disks[namespace] = None
        for volume in [] if self.faults.disk_stays else self.tenant.items(VOLUME):
            if volume["spec"]["claimRef"]["namespace"] not in claims:
                self._remove(volume)

    def _balancers(self):
        return [item for item in self.tenant.items(SERVICE) if item["spec"]["type"] == "LoadBalancer"]

    def _balance(self):
        services = [] if self.faults.no_cloud_controller else self._balancers()
        for service in services:
            name, namespace = service["metadata"]["name"], service["metadata"]["namespace"]
            spec = {"type": "LoadBalancer", "ports": [{"port": service["spec"]["ports"][0]["port"]}]}
            twin = bare(*SERVICE, namespace, self.record.namespace, spec=spec)
            twin["metadata"]["labels"] = {
                CAPI_CLUSTER: self.record.name,
                "cluster.x-k8s.io/tenant-service-name": name,
                _TENANT_NAMESPACE: namespace,
            }
            self.management.apply(twin)
            if not self.faults.no_balancer_address:
                give_address(self.management, twin, self.address)
                give_address(self.tenant, service, self.faults.shown_address or self.address)

    def _behind(self, service):
        selector = ",".join(f"{key}={value}" for key, value in service["spec"]["selector"].items())
        pods = self.tenant.items(POD, service["metadata"]["namespace"], selector)
        return [pod for pod in pods if pod["status"]["phase"] == "Running"]

    def serve_balancer(self, connection):
        connection.recv(65536)
        word = self.faults.balancer_answer
        word = word_of(self._behind(self._balancers()[0])[0]) if word is None else word
        if word:
            connection.sendall(f"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{word}\n".encode())

    def log(self, namespace, name):
        if self.faults.logs_error:
            raise Refusal(self.faults.logs_error)
        return f"{word_of(self.tenant.get(POD, namespace, name))}\n"

    def execute(self, namespace, name, command):
        """The exit code, and both outputs."""
        if self.faults.exec_error:
            raise Refusal(self.faults.exec_error)
        pod = self.tenant.get(POD, namespace, name)
        if "wget" in command:
            return self._wget(pod, urlsplit(command[-1]))
        if "nslookup" not in command:
            return 0, f"{word_of(pod)}\n", ""
        if self.faults.no_service_routing or not self.faults.dns_answer:
            return 1, ";; connection timed out; no servers could be reached\n", ""
        server = "Server:\t\t10.95.0.10\nAddress:\t10.95.0.10:53\n\n"
        return 0, f"{server}Name:\t{command[-1]}\nAddress: {self.faults.dns_answer}\n", ""

    def _wget(self, client, url):
        namespace = client["metadata"]["namespace"]
        servers = [p for p in self.tenant.items(POD, namespace) if p["status"].get("podIP") == url.hostname]
        for service in (
            [] if servers or self.faults.no_service_routing else self.tenant.items(SERVICE, namespace)
        ):
            if service["spec"]["clusterIP"] == url.hostname:
                servers = self._behind(service)
        for server in servers:
            nodes = {client["spec"]["nodeName"], server["spec"]["nodeName"]}
            is_too_large = self.faults.small_mtu and url.path == "/large"
            if len(nodes) == 1 or not (nodes & self.faults.cut_off or is_too_large):
                return 0, f"{word_of(server)}\n" if url.path == "/word" else "", ""
        return _TIMED_OUT


def give_address(api, service, address):
    ingress = [{"ip": address}] if address else None
    api.patch(service, {"status": {"loadBalancer": {"ingress": ingress}}}, "status")
