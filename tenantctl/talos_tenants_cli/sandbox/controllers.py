"""The real controllers that a sandbox can run in place of its stand-ins."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from talos_tenants.encoding import b64
from talos_tenants.manifests.kamaji import flag_name
from talos_tenants.spec.problems import listing, refuse
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import load_all

CLUSTER_API = "cluster-api"
KAMAJI = "kamaji"
KAMAJI_PROVIDER = "kamaji-provider"
CAPK = "capk"
CABPT = "cabpt"
SIGNER = "talos-csr-signer"

_KAMAJI_WEBHOOK_PORT = 9443
_CERTIFICATES = "k8s-webhook-server/serving-certs"
"""Where each looks under its temporary folder."""


_QUIET = (
    "--diagnostics-address=0",
    "--health-addr=0",
    "--health-probe-bind-address=0",
    "--leader-elect=false",
    "--metrics-bind-addr=0",
    "--metrics-bind-address=0",
)
"""Each program gets those that its release knows."""


@dataclass(frozen=True)
class Controller:
    subcommand: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    has_webhooks: bool = True
    fixed_webhook_port: int | None = None


CONTROLLERS = {
    CLUSTER_API: Controller(flags=("--kube-api-qps=200", "--kube-api-burst=400")),
    KAMAJI: Controller(
        ("manager",),
        (
            "--disable-telemetry",
            "--serviceaccount-name=kamaji",
            "--max-concurrent-tcp-reconciles=4",
            "--tmp-directory=tmp/kamaji",
            "--webhook-ca-path=ca.crt",
        ),
        fixed_webhook_port=_KAMAJI_WEBHOOK_PORT,
    ),
    KAMAJI_PROVIDER: Controller(has_webhooks=False),
    CAPK: Controller(),
    CABPT: Controller(),
}
"""The signer is not among them: it runs in each tenant's pod."""


def find(folder: Path, profile: str) -> dict[str, str]:
    """The programs in the folder, or in its subfolder for the profile, by name."""
    folder = (folder / profile if (folder / profile).is_dir() else folder).resolve()
    names = [*CONTROLLERS, SIGNER]
    found = {name: folder / name for name in names if (folder / name).is_file()}
    if not found:
        raise refuse(f"{folder} holds no controller. Name each program one of: {listing(names)}.")
    for name, program in found.items():
        if not os.access(program, os.X_OK):
            raise refuse(f"{program} is not executable. Run `chmod +x` on it.")
        if name != SIGNER and not definitions(program):
            raise refuse(
                f"{program} needs its CRDs and webhook configurations beside it, in {name}.yaml. "
                "The components file of its release has both."
            )
    return {name: str(program) for name, program in found.items()}


def _manifests(program: Path, *kinds: str) -> list[Tree]:
    path = program.with_name(f"{program.name}.yaml")
    try:
        documents = load_all(path.read_text()) if path.exists() else []
    except Exception:  # PyYAML's errors, and text that is no UTF-8.
        raise refuse(f"{path} is not YAML. Put the controller's manifests there.") from None
    return [document for document in documents if dig(document, "kind") in kinds]


def definitions(program: Path) -> list[Tree]:
    return _manifests(program, "CustomResourceDefinition")


def _pointed(hook: Tree, port: int, ca: str) -> Tree:
    path = dig(hook, "clientConfig", "service", "path", default="/convert")
    return {**hook, "clientConfig": {"url": f"https://127.0.0.1:{port}{path}", "caBundle": b64(ca)}}


def with_conversion(crd: Tree, port: int, ca: str) -> Tree:
    """One controller may read a version that another does not write."""
    if len(crd["spec"]["versions"]) > 1:
        hook = _pointed({"conversionReviewVersions": ["v1"]}, port, ca)
        crd["spec"]["conversion"] = {"strategy": "Webhook", "webhook": hook}
    return crd


def webhook_configurations(program: Path, port: int, ca: str) -> list[Tree]:
    return [
        {
            "apiVersion": configuration["apiVersion"],
            "kind": configuration["kind"],
            "metadata": {"name": program.name},
            "webhooks": [
                {**_pointed(hook, port, ca), "timeoutSeconds": 30} for hook in configuration["webhooks"]
            ],
        }
        for configuration in _manifests(
            program, "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"
        )
    ]


def command(name: str, program: str, port: int) -> list[str]:
    controller = CONTROLLERS[name]
    takes_port = controller.has_webhooks and not controller.fixed_webhook_port
    webhooks = [f"--webhook-port={port}", "--webhook-cert-dir=."] if takes_port else []
    start = [program, *controller.subcommand]
    try:
        usage = subprocess.run([*start, "--help"], capture_output=True, text=True, check=False)
    except OSError as error:
        raise refuse(f"{program} cannot be run ({error.strerror}). Build it for this machine.") from None
    known = (usage.stdout + usage.stderr).split()
    return [*start, *controller.flags, *webhooks, *(flag for flag in _QUIET if flag_name(flag) in known)]


def environment(name: str, folder: Path) -> dict[str, str]:
    """Nothing is inherited, so that no proxy or other kubeconfig comes along."""
    certificates = folder / "tmp" / _CERTIFICATES
    certificates.mkdir(parents=True, exist_ok=True)
    for file in ("tls.crt", "tls.key"):
        if not (certificates / file).exists():
            shutil.copyfile(folder / file, certificates / file)
    return {
        "PATH": os.environ.get("PATH", ""),
        "KUBECONFIG": str(folder / "kubeconfig"),
        "TMPDIR": str(folder / "tmp"),
        "POD_NAMESPACE": "default",
        "POD_NAME": name,
        "POD_UID": "sandbox",
    }
