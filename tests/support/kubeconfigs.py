"""Kubeconfigs for a loopback cluster, and the two clients that read them."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

from support.loopback_cluster import AUTHORITY, ApiServer, running
from talos_tenants.encoding import b64
from talos_tenants.live.client import NAMESPACE, Api
from talos_tenants.spec.problems import Refused
from talos_tenants.yaml_text import dump

CONTEXT = "dc1"
V1, V1BETA1 = "client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1"
_PLUGIN = """#!{python} -S
import json, os, pathlib, sys
runs = pathlib.Path(__file__).with_suffix(".runs")
names = ("KUBERNETES_EXEC_INFO", "REGION", "INHERITED")
run = {{"args": sys.argv[1:], "terminal": os.isatty(0), **{{name: os.getenv(name) for name in names}}}}
with runs.open("a") as log:
    print(json.dumps(run), file=log)
outputs = {outputs!r}
print(outputs[min(len(runs.read_text().splitlines()), len(outputs)) - 1])
print({says!r}, end="", file=sys.stderr)
sys.exit({code})
"""


class ClientFailed(Exception):
    pass


def list_with_kubectl(programs):
    command = [programs / "kubectl", "--context", CONTEXT, "get", "namespaces", "--output", "name"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise ClientFailed(result.stderr)
    return [line.removeprefix("namespace/") for line in result.stdout.split()]


def list_with_api():
    try:
        return [item["metadata"]["name"] for item in Api.connect(CONTEXT).items(NAMESPACE)]
    except Refused as refused:
        raise ClientFailed(str(refused)) from None


def exec_credential(version=V1, **status):
    return json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})


@contextmanager
def standard_input(descriptor):
    before = os.dup(0)
    os.dup2(descriptor, 0)
    try:
        yield
    finally:
        os.dup2(before, 0)
        os.close(before)


class Workstation:
    """A home folder with a kubeconfig, and the servers that it names."""

    def __init__(self, home, held):
        self.home, self._held = home, held
        self.folder = home / ".kube"
        self.folder.mkdir()
        self.server = self.start(ApiServer(home))

    def start(self, listener):
        return self._held.enter_context(running(listener))

    def config(self, user=None, cluster=None):
        """A key of `cluster` that is None is left out."""
        fields = {"server": self.server.url, "certificate-authority-data": b64(AUTHORITY.certificate)}
        fields = {key: value for key, value in {**fields, **(cluster or {})}.items() if value is not None}
        return {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "cluster", "cluster": fields}],
            "users": [{"name": "user", "user": {"token": "inline"} if user is None else user}],
            "contexts": [{"name": CONTEXT, "context": {"cluster": "cluster", "user": "user"}}],
        }

    def file(self, name, text):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def write(self, user=None, cluster=None):
        return self.file("config", dump(self.config(user, cluster)))

    def plugin(self, *outputs, code=0, says=""):
        """The `exec` of a program that prints each output in turn, and then stays with the last."""
        text = _PLUGIN.format(python=sys.executable, outputs=outputs, code=code, says=says)
        program = self.file("bin/plugin", text)
        program.chmod(0o755)
        return {"apiVersion": V1, "command": str(program), "interactiveMode": "Never"}

    def plugin_runs(self):
        runs = self.folder / "bin/plugin.runs"
        return [json.loads(line) for line in runs.read_text().splitlines()] if runs.exists() else []

    @property
    def authorizations(self):
        return [seen.headers["Authorization"] for seen in self.server.seen]


@contextmanager
def workstation(home, monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith("_PROXY") or name.startswith("KUBE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home)
    with ExitStack() as held:
        held.enter_context(standard_input(held.enter_context(Path(os.devnull).open()).fileno()))
        yield Workstation(home, held)
