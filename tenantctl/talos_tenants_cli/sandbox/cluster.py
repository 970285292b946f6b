"""Starts and stops a sandbox."""

import json
import os
import secrets
import shutil
import socket
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from talos_tenants.backends.kubevirt.instance_types import all_sizes
from talos_tenants.live.client import Api
from talos_tenants.manifests.objects import bare
from talos_tenants.spec.platform import PlatformFile
from talos_tenants.spec.problems import refuse
from talos_tenants.spec.units import format_bytes
from talos_tenants.trees import Tree, dig
from talos_tenants_cli.sandbox import crds, tools, webhooks
from talos_tenants_cli.sandbox.api_server import ApiServer
from talos_tenants_cli.sandbox.processes import Processes, free_port


def _furniture(platform: PlatformFile, name: str) -> Iterator[Tree]:
    """What the platform file says that the management cluster has."""
    management = platform.management_clusters[name]
    namespaces = {
        tenant.namespace for tenant in platform.tenants.values() if tenant.management_cluster == name
    }
    namespaces |= {str(location.credentials.namespace) for location in platform.locations.values()}
    yield from (bare("v1", "Namespace", namespace) for namespace in sorted(namespaces))
    store = {"driver": "etcd", "endpoints": ["stand-in.invalid:2379"]}
    reference = {"secretReference": {"name": "stand-in", "namespace": "default", "keyPath": "stand-in"}}
    pair = {"certificate": reference, "privateKey": reference}
    tls = {"certificateAuthority": pair, "clientCertificate": pair}
    yield bare(
        "kamaji.clastix.io/v1alpha1", "DataStore", management.data_store, spec={**store, "tlsConfig": tls}
    )
    for storage in filter(None, {management.storage_class, *management.storage_classes}):
        yield bare("storage.k8s.io/v1", "StorageClass", storage, provisioner="stand-in")
    if management.ingress_class:
        yield bare(
            "networking.k8s.io/v1",
            "IngressClass",
            management.ingress_class,
            spec={"controller": "example.org/stand-in"},
        )
    if management.dns_address.startswith("10.96."):
        yield bare(
            "v1",
            "Service",
            "kube-dns",
            "kube-system",
            spec={"clusterIP": management.dns_address, "ports": [{"port": 53}]},
        )
    for key, (cpu, memory) in all_sizes(platform).items():
        spec = {"cpu": {"guest": cpu // 1000}, "memory": {"guest": format_bytes(memory)}}
        yield bare("instancetype.kubevirt.io/v1beta1", "VirtualMachineClusterInstancetype", key, spec=spec)
    for key, scheduling in platform.scheduling_classes.items():
        node = bare("v1", "Node", f"stand-in-{key}")
        node["metadata"]["labels"] = scheduling.node_selector
        yield node


def _listens(port: int) -> bool:
    with socket.create_connection(("127.0.0.1", port), 1):
        return True


@dataclass(frozen=True)
class Sandbox:
    folder: Path

    @property
    def _settings(self) -> Path:
        return self.folder / "sandbox.json"

    def server(self) -> ApiServer:
        if not self._settings.exists():
            raise refuse(f"there is no sandbox in {self.folder}. Run `tenantctl sandbox up`.")
        return ApiServer(self.folder, Path(json.loads(self._settings.read_text())["tools"]))

    def up(
        self,
        platform: PlatformFile,
        name: str,
        crd_folder: Path | None,
        say: tools.Say,
        *,
        cluster_api: bool = False,
    ) -> None:
        profile = platform.management_cluster(name).profile
        if cluster_api and not (profile == "stock" and crd_folder):
            raise refuse(
                "real Cluster API needs the stock profile and its providers' schemas. "
                "Choose such a cluster, and pass --crds."
            )
        wanted = {
            "name": name,
            "profile": profile,
            "clusterApi": cluster_api,
            "realSchemas": bool(crd_folder),
        }
        settings = json.loads(self._settings.read_text()) if self._settings.exists() else None
        if settings and any(settings[key] != value for key, value in wanted.items()):
            raise refuse(
                f"the sandbox here plays {settings['name']}, with other options. "
                "Run `tenantctl sandbox down` first."
            )
        if not settings and self.folder.exists() and any(self.folder.iterdir()):
            raise refuse(f"{self.folder} holds other files. Choose an empty folder with --dir.")
        programs = tools.programs(say)
        tools.kubernetes_plugin(say)
        manager = tools.cluster_api(say) if cluster_api else None
        definitions = crds.definitions(profile, crd_folder, manager)
        if not settings:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            ports = {"port": free_port(), "clusterApiPort": free_port()}
            settings = {**wanted, **ports}
        settings["tools"] = str(programs)
        self._settings.write_text(json.dumps(settings))
        if not (self.folder / "passphrase").exists():
            (self.folder / "passphrase").write_text(secrets.token_urlsafe(24))
        (self.folder / ".gitignore").write_text("*\n")
        (self.folder / "state").mkdir(exist_ok=True)

        say("Starting etcd and kube-apiserver")
        server = self.server()
        api = server.start(platform.context_of(name))
        say("Loading " + ("the real schemas" if crd_folder else "permissive stand-in schemas"))
        self._load(api, server.processes, definitions)
        # The provider deletes in the foreground, which hangs with no garbage collector.
        server.start_controllers("garbage-collector-controller,namespace-controller")
        for body in _furniture(platform, name):
            api.apply(body, "sandbox")
        say(
            f"Starting {'the real' if manager else 'a stand-in'} Cluster API, and stand-ins for "
            "the providers and Flux"
        )
        self._start_controllers(server, settings, manager)
        ca = (self.folder / "ca.crt").read_text()
        for body in webhooks.registrations(settings["port"], ca, manager, settings["clusterApiPort"]):
            api.apply(body, "sandbox")

    def _load(self, api: Api, processes: Processes, definitions: list[Tree]) -> None:
        def is_served(name: str) -> bool:
            conditions = dig(api.get(crds.CRD, None, name), "status", "conditions", default=[])
            return any(item["type"] == "Established" and item["status"] == "True" for item in conditions)

        missing = [crd for crd in definitions if not is_served(crd["metadata"]["name"])]
        for crd in missing:
            api.apply(crd, "sandbox")
        for crd in missing:
            processes.wait("kube-apiserver", partial(is_served, crd["metadata"]["name"]))

    def _start_controllers(self, server: ApiServer, settings: Tree, manager: Path | None) -> None:
        processes = server.processes
        if not processes.find("stand-ins"):
            processes.start(
                "stand-ins", [sys.executable, "-m", f"{__package__}.stand_ins", json.dumps(settings)]
            )
        processes.wait("stand-ins", lambda: _listens(settings["port"]))
        if manager and not processes.find("cluster-api"):
            flags = f"""--kubeconfig=kubeconfig --webhook-port={settings["clusterApiPort"]}
                --webhook-cert-dir=.
                --health-addr=0 --diagnostics-address=0 --kube-api-qps=200 --kube-api-burst=400"""
            pod = {"POD_NAMESPACE": "default", "POD_NAME": "cluster-api", "POD_UID": "sandbox"}
            processes.start("cluster-api", [manager / "manager", *flags.split()], {**os.environ, **pod})
        if manager:
            processes.wait("cluster-api", lambda: _listens(settings["clusterApiPort"]))

    def environment(self) -> dict[str, str]:
        server, folder = self.server(), self.folder.resolve()
        first = [str(Path(sys.executable).parent), str(server.tools)]
        return {
            "PATH": os.pathsep.join(dict.fromkeys([*first, *os.environ.get("PATH", "").split(os.pathsep)])),
            "KUBECONFIG": str(folder / "kubeconfig"),
            "PULUMI_HOME": str(tools.pulumi_home()),
            "PULUMI_BACKEND_URL": f"file://{folder}/state",
            # As a file, so that printing these shows no secret.
            "PULUMI_CONFIG_PASSPHRASE_FILE": str(folder / "passphrase"),
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "PULUMI_PYTHON_CMD": sys.executable,
            "TALOS_TENANTS_OFFLINE": "1",
        }

    def down(self) -> bool:
        """Whether there was one. Only a folder that `up` made is removed."""
        if not self._settings.exists():
            return False
        server = self.server()
        server.stop()
        for tenant in self.folder.glob("tenants/*"):
            ApiServer(tenant, server.tools).stop()
        shutil.rmtree(self.folder)
        return True
