"""Fetches the sandbox's programs once, into the user's cache."""

import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import rattler

from talos_tenants.encoding import digest
from talos_tenants.spec.problems import refuse

Say = Callable[[str], None]

_PACKAGES = [
    "pulumi-core ==3.125.0",
    "pulumi-sdk-python ==3.125.0",
    "kubernetes-server ==1.34.3",
    "kubernetes-client ==1.34.3",
    "etcd ==3.4.16",
    "talosctl ==1.12.6",
    "kubernetes-helm ==4.2.0",
    "actionlint",
]
_PROGRAMS = (
    "pulumi*",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-scheduler",
    "kubectl",
    "etcd",
    "etcdctl",
    "talosctl",
    "helm",
    "actionlint",
)

_PROVIDER = "github.com/pulumi/pulumi-kubernetes/provider/v4"
_PROVIDER_REVISION = "v4.0.0-20260115033456-f47bc2d6f199"
_PROVIDER_MAIN = """package main

import "%s/pkg/provider"

func main() { provider.Serve("kubernetes", "%s", []byte(`{"name":"kubernetes"}`), nil) }
"""
_CLUSTER_API, _CLUSTER_API_VERSION = "sigs.k8s.io/cluster-api", "v1.14.2"
# Unoptimised, which halves the build time.
_GO_BUILD = ["go", "build", "-trimpath", "-gcflags=all=-N -l -dwarf=false", "-ldflags=-s -w", "-o"]


def cache() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "talos-tenants"
    return Path(os.environ.get("TALOS_TENANTS_CACHE") or default)


def pulumi_home() -> Path:
    return cache() / "pulumi"


@contextmanager
def _alone() -> Iterator[None]:
    cache().mkdir(parents=True, exist_ok=True)
    with (cache() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _run(command: list[str], folder: Path) -> str:
    if not shutil.which(command[0]):
        raise refuse(
            f"this has to be built here, and {command[0]} is not installed. Install it, and run again."
        )
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if result.returncode:
        raise refuse(
            f"`{' '.join(command[:3])}` failed: {result.stderr[-600:]} Check the network, and run again."
        )
    return result.stdout.strip()


def programs(say: Say) -> Path:
    """A folder of links. The packages bring a Python of their own, which must stay off PATH."""
    home = cache() / f"tools-{digest(_PACKAGES)}"
    links = home / f"bin-{digest(_PROGRAMS)}"
    if links.exists():
        return links
    with _alone():
        if not links.exists():
            if not any(home.glob("bin*")):
                say("Fetching Pulumi, Kubernetes, etcd, talosctl and Helm from conda-forge")
                _install(home / "prefix")
            shutil.rmtree(staged := home / "staged", ignore_errors=True)
            staged.mkdir()
            for program in (path for pattern in _PROGRAMS for path in (home / "prefix/bin").glob(pattern)):
                (staged / program.name).symlink_to(program)
            staged.rename(links)
    return links


def _install(prefix: Path) -> None:
    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"], _PACKAGES, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=sys.stderr.isatty())

    try:
        asyncio.run(install())
    except Exception as error:
        raise refuse(
            f"the tools could not be fetched from conda-forge ({error}). Check the network, and run again."
        ) from None


def kubernetes_plugin(say: Say) -> None:
    """Downloads the provider that matches the installed SDK, or else builds one."""
    wanted, pulumi = version("pulumi-kubernetes"), str(programs(say) / "pulumi")
    install = [pulumi, "plugin", "install", "resource", "kubernetes", wanted]
    environment = {**os.environ, "PULUMI_HOME": str(pulumi_home()), "PULUMI_SKIP_UPDATE_CHECK": "true"}
    with _alone():
        if (pulumi_home() / f"plugins/resource-kubernetes-v{wanted}/pulumi-resource-kubernetes").exists():
            return
        binary = cache() / "provider/pulumi-resource-kubernetes"
        if not binary.exists():
            say("Downloading the Kubernetes provider")
            if subprocess.run(install, env=environment, capture_output=True, check=False).returncode == 0:
                return
            say("Building the Kubernetes provider 4.25 instead, which takes about seven minutes, once")
            _build_provider(binary)
        subprocess.run(
            [*install, "--reinstall", "--file", str(binary)], env=environment, capture_output=True, check=True
        )


def _build_provider(binary: Path) -> None:
    module = binary.parent
    module.mkdir(exist_ok=True)
    (module / "go.mod").write_text("module kubernetesprovider\n")
    (module / "main.go").write_text(_PROVIDER_MAIN % (_PROVIDER, "4.25.0"))
    _run(["go", "get", f"{_PROVIDER}@{_PROVIDER_REVISION}"], module)
    _build(binary, ".")


def _build(binary: Path, package: str) -> None:
    _run(["go", "mod", "tidy"], binary.parent)
    _run([*_GO_BUILD, "unfinished", package], binary.parent)
    (binary.parent / "unfinished").rename(binary)


def cluster_api(say: Say) -> Path:
    """Cluster API's manager, with its CRDs and webhooks in a file beside it."""
    module = cache() / f"cluster-api-{_CLUSTER_API_VERSION}"
    with _alone():
        if not (module / "manager").exists():
            say("Building Cluster API's manager, which takes about three minutes, once")
            module.mkdir(exist_ok=True)
            requires = "".join(
                f"require {_CLUSTER_API}{part} {_CLUSTER_API_VERSION}\n" for part in ("", "/api")
            )
            (module / "go.mod").write_text(
                f"module manager\n\ngo 1.26\n\ntool {_CLUSTER_API}/core\n\n{requires}"
            )
            _build(module / "manager", f"{_CLUSTER_API}/core")
        if not (program := module / "cluster-api").exists():
            source = Path(_run(["go", "list", "-m", "-f", "{{.Dir}}", _CLUSTER_API], module)) / "core/config"
            files = (*source.glob("crd/bases/*.yaml"), source / "webhook/manifests.yaml")
            program.with_suffix(".yaml").write_text("\n---\n".join(path.read_text() for path in files))
            program.symlink_to("manager")
    return program
