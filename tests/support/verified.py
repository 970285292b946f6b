"""Two real API servers, a management cluster's and a tenant's, with stand-ins around them for `verify`."""

import json
import random
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from support import deployed_objects as objects
from support.files import LOAD_BALANCER, SEED, SMALL, edited
from support.kubelet import node, stand_in_kubelet
from support.listeners import listening, relay
from support.project import eventually
from support.signer import stand_in_signer
from support.tenant_stand_ins import NODE, POD, VOLUME, StandIns, give_address
from talos_tenants.encoding import b64
from talos_tenants.live.client import CONFIG_MAP, NAMESPACE, SECRET, SERVICE, ApiError
from talos_tenants.manifests.objects import RECORD, bare
from talos_tenants.spec.pki import PkiSettings
from talos_tenants.talos.secrets import derive_identity
from talos_tenants.yaml_text import dump
from talos_tenants_cli.sandbox.api_server import SandboxServer
from talos_tenants_cli.sandbox.authority import kubeconfig
from talos_tenants_cli.verify import waiting
from talos_tenants_cli.verify.probe_objects import PORT
from talos_tenants_cli.verify.workspace import PREFIX

STACK, HOME = "acme-test", "tenant-acme"
DEPLOYMENT, DAEMON_SET = ("apps/v1", "Deployment"), ("apps/v1", "DaemonSet")
STORAGE_CLASS = ("storage.k8s.io/v1", "StorageClass")
_BESIDE = [(kind, HOME) for kind in (POD, SERVICE, SECRET, CONFIG_MAP, DEPLOYMENT, *objects.MANAGEMENT_CRDS)]
_INSIDE = [
    *((kind, "kube-system") for kind in (POD, DEPLOYMENT, DAEMON_SET)),
    *((kind, None) for kind in (NODE, STORAGE_CLASS, objects.METRICS)),
]
_BUILT_IN_STATUS = ("Pod", "Deployment", "DaemonSet")


def certificate(server, subject, addresses=()):
    """From the server's CA, for the server's own key."""
    ca = x509.load_pem_x509_certificate((server.folder / "ca.crt").read_bytes())
    ca_key, key = (
        serialization.load_pem_private_key((server.folder / name).read_bytes(), None)
        for name in ("ca.key", "tls.key")
    )
    names = [x509.IPAddress(ip_address(address)) for address in ("127.0.0.1", *addresses)]
    name = x509.Name.from_rfc4514_string(subject)
    builder = (
        x509.CertificateBuilder(ca.subject, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(ca.not_valid_before_utc)
        .not_valid_after(ca.not_valid_after_utc)
        .add_extension(x509.SubjectAlternativeName(names), False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(ca.public_key()), False)
    )
    return builder.sign(ca_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def kubeconfig_for(server, context, subject):
    user = {
        "client-certificate-data": b64(certificate(server, subject)),
        "client-key-data": b64((server.folder / "tls.key").read_text()),
    }
    return kubeconfig(context, str(server.api().http.base_url), (server.folder / "ca.crt").read_text(), user)


def put(api, body):
    made = api.create(body)
    if body["kind"] in _BUILT_IN_STATUS and "status" in body:
        return api.patch(made, {"status": body["status"]}, "status")
    return made


class Contents:
    """Keeps some kinds of one API server as wanted. To save time, it rewrites only what differs."""

    def __init__(self, api, kinds):
        self.api, self.kinds, self._written = api, kinds, {}

    def reset(self, bodies):
        missing = {(body["kind"], body["metadata"]["name"]): body for body in bodies}
        for kind, namespace in self.kinds:
            for item in self.api.items(kind, namespace):
                key = kind[1], item["metadata"]["name"]
                if self._written.get(key) == (missing.get(key), item["metadata"]["resourceVersion"]):
                    del missing[key]
                else:
                    self.api.request(
                        "DELETE", self.api.path(kind, namespace, key[1]), {"gracePeriodSeconds": 0}
                    )
        for key, body in missing.items():
            self._written[key] = body, put(self.api, body)["metadata"]["resourceVersion"]


class SteppedClock:
    """Replaces `time` in verify's waits. Each pause is one pass of the stand-ins, so nothing races."""

    def __init__(self, step):
        self.step, self.now = step, 0

    def monotonic(self):
        return self.now

    def sleep(self, _):
        self.step()
        self.now += 45


class Clusters:
    """`held` is an ExitStack, which stops it all."""

    def __init__(self, folder, programs, held):
        # Endpoints have fixed ports, so each set of clusters takes a loopback address of its own.
        prefix = f"127.{random.randrange(1, 255)}.{random.randrange(255)}"
        self.address, self.other_address = f"{prefix}.1", f"{prefix}.2"
        self.servers = {name: SandboxServer(folder / name, programs) for name in ("dc1", "tenant")}
        for server in self.servers.values():
            held.callback(server.stop)
        with ThreadPoolExecutor() as threads:
            self.management, self.tenant = threads.map(self._start, self.servers)
        self._beside, self._inside = Contents(self.management, _BESIDE), Contents(self.tenant, _INSIDE)
        self.api_port = self.tenant.http.base_url.port
        self.values = self.identity(SEED)
        self.signer_port = held.enter_context(stand_in_signer(folder, self.values))
        self.stand_ins = StandIns(self.tenant, self.management, self.address)
        certificates = self.servers["tenant"].folder
        self.kubelet_port = held.enter_context(stand_in_kubelet(self.stand_ins, certificates))
        self.management.create(node("host", held.enter_context(stand_in_kubelet(self, certificates))))
        self.management.create(bare(*NAMESPACE, HOME))
        held.enter_context(listening(self.address, PORT, self.stand_ins.serve_balancer))
        for port in (6443, 50001):
            held.enter_context(
                listening(self.address, port, lambda client, port=port: self._balance(client, port))
            )

    def _start(self, name):
        server = self.servers[name]
        api = server.start(name, ["--client-ca-file=ca.crt"])
        if name == "tenant":
            # The API server reads it again when it changes.
            public = certificate(server, "CN=kube-apiserver", [self.address])
            (server.folder / "next.crt").write_text(public)
            (server.folder / "next.crt").replace(server.folder / "tls.crt")
            eventually(lambda: ssl.get_server_certificate(("127.0.0.1", server.port)) == public)
            server.start_controllers("namespace-controller")
        kinds = objects.TENANT_CRDS if name == "tenant" else objects.MANAGEMENT_CRDS
        for kind in kinds:
            api.create(objects.crd(*kind))
        for kind in kinds:
            eventually(lambda kind=kind: api.http.get(api.path(kind)).is_success)
        return api

    def identity(self, seed):
        return derive_identity(PkiSettings(), HOME, STACK, [f"{STACK}.{HOME}.svc", self.address], seed)

    def _balance(self, client, port):
        if self.public_ports[port]:
            relay(client, self.public_ports[port])

    def local_port(self, pod, port):
        """Where the management cluster's stand-in kubelet forwards to."""
        return self.pod_ports[pod][port]

    def _remove_runs(self):
        self.stand_ins.reset(None)
        for name in self.workspaces():
            self.tenant.delete(bare(*NAMESPACE, name))
            self.stand_ins.empty(self.tenant.get(NAMESPACE, None, name))
        self.stand_ins.step()

    def deploy(self, files, edits=None, public=True):
        """A healthy cluster, in place of the last one."""
        self._remove_runs()
        version = self.tenant.request("GET", "/version")["gitVersion"]
        endpoint = {"cluster.endpoint": {**LOAD_BALANCER, "host": None}} if public else {}
        self.files = files
        plan = files.plan(edited(SMALL, {"cluster.kubernetesVersion": version, **endpoint}), edits)
        self.record = plan.record
        self.stand_ins.reset(plan.record)
        self.public_ports = {6443: self.api_port, 50001: self.signer_port}
        self.pod_ports = {f"{STACK}-{number}": dict(self.public_ports) for number in range(2)}
        self._beside.reset(
            [*objects.management_objects(plan, self.values), *objects.kamaji_objects(plan.record)]
        )
        self._inside.reset([*objects.nodes(plan, self.kubelet_port), *objects.addon_objects(plan)])
        self.write_admin_kubeconfig(
            kubeconfig_for(self.servers["tenant"], STACK, "CN=admin,O=system:masters")
        )
        if public:
            self.edit_record(address=self.address)
            self.give_address(self.address)

    def add(self, plan):
        for body in objects.management_objects(plan, self.values):
            put(self.management, body)
        for body in objects.nodes(plan, self.kubelet_port):
            put(self.tenant, body)

    def write_admin_kubeconfig(self, config):
        data = {"super-admin.svc": b64(dump(config))}
        self.management.apply(bare(*SECRET, f"{STACK}-admin-kubeconfig", HOME, data=data))

    def edit_record(self, **changes):
        self.record = replace(self.record, **changes)
        patch = {"metadata": {"annotations": {RECORD: self.record.to_json()}}}
        self.management.patch(bare(objects.CAPI, "Cluster", STACK, HOME), patch)

    def give_address(self, address):
        give_address(self.management, bare(*SERVICE, STACK, HOME), address)

    @property
    def faults(self):
        return self.stand_ins.faults

    @property
    def environment(self):
        return {"KUBECONFIG": str(self.servers["dc1"].kubeconfig)}

    def workspaces(self):
        names = [item["metadata"]["name"] for item in self.tenant.items(NAMESPACE)]
        return [name for name in names if name.startswith(PREFIX)]

    def leftovers(self):
        return [*self.workspaces(), *self.tenant.items(VOLUME)]

    @contextmanager
    def in_real_time(self):
        """The stand-ins run by themselves, and verify has its own clock."""
        ended = threading.Event()

        def run():
            while not ended.wait(0.1):
                # The real namespace controller may remove an object in the middle of a pass.
                with suppress(ApiError):
                    self.stand_ins.step()

        stepped, waiting.time = waiting.time, time
        (thread := threading.Thread(target=run)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()
            waiting.time = stepped

    def run(self, *arguments, stack=STACK, status=None, env=None):
        return self.files.ctl("verify", stack, *arguments, status=status, env=env or self.environment)

    def verify(self, *arguments, **options):
        result = self.run("--format", "json", *arguments, **options)
        return Outcome(json.loads(result.stdout), result.exit_code)


class Outcome:
    def __init__(self, report, status):
        self.report, self.status = report, status
        self._all = [("/".join(filter(None, [i["check"], i["subject"]])), i) for i in report["checks"]]
        self.checks = dict(self._all)
        self.failures = {
            name: f"{i['detail']} | {i['cause']}" for name, i in self._all if i["state"] == "failed"
        }

    def named(self, state):
        return {name for name, item in self._all if item["state"] == state}

    def fails_only(self, *names):
        """The first one's detail and cause."""
        assert (self.named("failed"), self.status) == (set(names), 1), self.failures
        return self.failures[names[0]]

    def fails_nothing(self):
        assert (self.named("failed"), self.status) == (set(), 0), self.failures
        return self

    def why_not_checked(self, name):
        assert self.checks[name]["state"] == "not-checked", self.checks[name]
        return self.checks[name]["detail"]
