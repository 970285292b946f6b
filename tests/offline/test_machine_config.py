"""Machine configs, patches and schematics, against the real talosctl and published values."""

import random

import pytest

from support.files import EXAMPLES, SMALL
from support.stacks import EVERYTHING
from support.talos import assert_all_valid, talosctl, values_of
from talos_tenants.deferred import fill
from talos_tenants.plan.fleet import Fleet
from talos_tenants.talos.patches import PatchError, apply_patch
from talos_tenants.yaml_text import dump, dump_all, load_all

DELETE = {"$patch": "delete"}


def test_every_config_of_the_examples_is_valid(programs, tmp_path):
    fleet = Fleet.open(EXAMPLES)
    assert len(fleet.sources) > 5
    for stack in fleet.sources:
        assert_all_valid(programs, tmp_path, fleet.plan(stack))


@pytest.mark.parametrize(
    "edits",
    [
        {},
        {"cluster.pki.rotation": {"of": "ca", "stage": "trust", "issuedOn": "2026-02-01"}},
        {"nodePools.general": {"talos": {"version": "v1.12.3"}, "kubernetesVersion": "v1.32.13"}},
    ],
    ids=["everything on", "in a rotation", "the oldest Talos"],
)
def test_a_config_is_valid(files, programs, edits):
    assert_all_valid(programs, files.root, files.plan(EVERYTHING, edits))


def test_layers_apply_from_the_management_cluster_down_to_the_pool(files):
    def layer(name):
        return {
            "extensions": [f"siderolabs/{name}"],
            "registryMirrors": {host: {"endpoints": [f"https://{name}.example.org"]} for host in ("*", name)},
            "patches": [{"machine": {"sysctls": {"last": name}, "time": {"servers": [name]}}}],
        }

    files.edit_platform({"managementClusters.dc1.talos": layer("a")})
    pool = files.plan(SMALL, {"cluster.talos": layer("b"), "nodePools.general.talos": layer("c")}).pools[
        "general"
    ]
    machine = pool.configs[""][0]["machine"]
    assert pool.pool.talos.extensions == ("siderolabs/a", "siderolabs/b", "siderolabs/c")
    assert (machine["sysctls"], machine["time"]["servers"]) == ({"last": "c"}, ["a", "b", "c"])
    assert machine["registries"]["mirrors"].keys() == {"*", "a", "b", "c"}
    assert machine["registries"]["mirrors"]["*"] == {"endpoints": ["https://c.example.org"]}


@pytest.mark.parametrize(
    ("talos", "published"),
    [
        ({}, "376567988ad370138ad8b2698212367b8edcb69b5fd68c80be1f2ec7d603b4ba"),
        (
            {"extensions": ["siderolabs/qemu-guest-agent"]},
            "ce4c980550dd2ab1b17bbf2b08801c7eb59418eafe8f279833297925d67c7515",
        ),
        (
            {"kernelArgs": ["noapic", "nolapic"]},
            "9cba8e32753f91a16c1837ab8abf356af021706ef284aef07380780177d9a06c",
        ),
        (
            {"kernelArgs": ["net.ifnames=0"], "extensions": ["siderolabs/intel-ucode", "siderolabs/gvisor"]},
            "b8e8fbbe1b520989e6c52c8dc8303070cb42095997e76e812fa8892393e1d176",
        ),
    ],
)
def test_a_schematic_has_its_published_id(files, talos, published):
    (image,) = files.plan(SMALL, {"cluster.talos": talos}).images
    assert f"/image/{published}/v1.13.6/" in image.body["spec"]["source"]["http"]["url"]


def random_patch(chance):
    pick = chance.choice

    def interface():
        key = pick([{"interface": pick(["eth0", "eth1"])}, {"deviceSelector": {"driver": pick(["a", "b"])}}])
        vlans = {"vlans": [{"vlanId": pick([1, 2]), "mtu": pick([1400, 9000])}]}
        return {**key, **pick([{"mtu": pick([0, 1500])}, {"addresses": ["192.0.2.1/24"]}, vlans])}

    machine = {
        "sysctls": {pick("ab"): pick(["1", "", 2, True, DELETE])},
        "nodeLabels": {pick("ab"): pick(["x", "", "y"])},
        "kernel": {"modules": [{"name": pick("ab"), **pick([{}, {}, DELETE])}]},
        "time": pick([{"servers": [pick("ab")]}, {"disabled": pick([True, False])}, DELETE]),
        "install": {"wipe": pick([True, False]), "disk": pick(["", "/dev/sdb"])},
        "network": pick([{"nameservers": pick([[], ["192.0.2.53"]])}, {"interfaces": [interface()]}]),
        "kubelet": {"extraConfig": pick([{"maxPods": pick([0, 50, "many"])}, {"list": [pick("ab")]}])},
        "registries": {"mirrors": {pick("ab"): {"endpoints": [f"https://{pick('ab')}.example.org"]}}},
    }
    document = {"apiVersion": "v1alpha1", "kind": "ExtensionServiceConfig", "name": pick("ab")}
    return pick(
        [
            *({"machine": dict(chance.sample(sorted(machine.items()), 3))} for _ in range(5)),
            {"cluster": {"network": {"podSubnets": [f"10.{pick('12')}.0.0/16"]}}},
            {**document, "configFiles": [{"mountPath": f"/{pick('ab')}", "content": pick("xy")}]},
            [{"op": pick(["add", "replace"]), "path": "/machine/env", "value": {"A": pick("xy")}}],
        ]
    )


def meaning(tree):
    """Talos writes back some empty fields that were omitted, and drops others."""
    if isinstance(tree, list):
        return [*map(meaning, tree)]
    if not isinstance(tree, dict):
        return tree
    entries = {key: meaning(value) for key, value in tree.items()}
    return {
        key: value for key, value in entries.items() if value not in ({}, [], None, "", 0) or value is False
    }


def test_patches_merge_as_talosctl_merges_them(files, programs):
    plan, chance, verdicts = files.plan(), random.Random(3), []
    documents = start = fill(plan.pools["general"].configs[""], values_of(plan))
    for number in range(120):
        documents, patch = start if number % 15 == 0 else documents, random_patch(chance)
        (base := files.root / "base.yaml").write_text(dump_all(documents))
        theirs = talosctl(programs, "machineconfig", "patch", base, "--patch", dump(patch, sort_keys=False))
        try:
            documents = apply_patch(documents, patch)
        except PatchError:
            assert theirs.returncode, patch
        else:
            assert theirs.returncode == 0, (patch, theirs.stderr)
            assert meaning(documents) == meaning(load_all(theirs.stdout)), patch
        verdicts.append(theirs.returncode == 0)
    assert 60 < sum(verdicts) < 120
