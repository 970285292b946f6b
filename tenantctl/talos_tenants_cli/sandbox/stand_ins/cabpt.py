"""A stand-in for the Talos bootstrap provider, which parses a machine config before it hands it on."""

import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

from talos_tenants.encoding import b64
from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants.trees import Tree, dig
from talos_tenants.yaml_text import dump_all, load_all
from talos_tenants_cli.sandbox.stand_ins.store import NotYet, condition, labels_of, name_of
from talos_tenants_cli.sandbox.stand_ins.world import Handler, World

# The real one parses with Talos 1.13, and the sandbox's talosctl is 1.12.
_NEW_IN_TALOS_1_13 = (
    "BlackholeRouteConfig",
    "EnvironmentConfig",
    "ExternalVolumeConfig",
    "ImageVerificationConfig",
    "KubeSpanConfig",
    "RoutingRuleConfig",
    "TCPProbeConfig",
    "VRFConfig",
)


@lru_cache(maxsize=256)
def talos_parses(talosctl: Path, text: str) -> bool:
    documents = [item for item in load_all(text) if item.get("kind") not in _NEW_IN_TALOS_1_13]
    with tempfile.NamedTemporaryFile("w", dir=".") as file:
        file.write(dump_all(documents))
        file.flush()
        # With no patch to apply, talosctl would not parse it.
        command = [str(talosctl), "machineconfig", "patch", file.name, '--patch={"debug": false}']
        return subprocess.run(command, capture_output=True, check=False).returncode == 0


def _config(world: World, config: Tree) -> None:
    if dig(config, "status", "dataSecretName"):
        return
    if not dig(config, "metadata", "ownerReferences"):
        raise NotYet
    store, name, text = world.store, f"{name_of(config)}-bootstrap-data", config["spec"]["data"]
    if not talos_parses(world.tool("talosctl"), text):
        refusal = condition("DataSecretAvailable", False, "stand-in: Talos cannot parse the config")
        store.set_status(config, {"conditions": [refusal]})
        return
    labels = {CAPI_CLUSTER: labels_of(config)[CAPI_CLUSTER]}
    store.apply(store.child(config, "Secret", name, labels, data={"value": b64(text)}))
    is_v1beta1 = config["apiVersion"].endswith("/v1beta1")
    done = {"initialization": {"dataSecretCreated": True}} if is_v1beta1 else {"ready": True}
    conditions = [condition("DataSecretAvailable", True)]
    store.set_status(config, {"dataSecretName": name, "conditions": conditions, **done})


HANDLERS = [Handler("TalosConfig", _config)]
