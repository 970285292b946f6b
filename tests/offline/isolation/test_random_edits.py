"""Whatever a tenant writes, the objects of a file that passes stay in its namespace and grants."""

import json
import random
import re
from collections import Counter
from contextlib import suppress
from functools import cache
from typing import Annotated

import pytest
from pydantic import TypeAdapter, ValidationError

from support.neighbours import ACMES_SCHEMA, GLOBEX_WEB
from support.settings.fields import LEAVES
from support.settings.inputs import changed
from talos_tenants.deferred import fill
from talos_tenants.spec.problems import blocking
from talos_tenants.spec.reach import reach_of
from talos_tenants.spec.units import GI, quantity
from talos_tenants.trees import dig, dotted, walk
from talos_tenants_policy.checker import Checker

TEXTS = [
    *(
        "acme",
        "acme-prod",
        "tenant-acme",
        "acme-etcd",
        "acme-disks",
        "acme-nodes",
        "acme_legacy",
        ACMES_SCHEMA,
    ),
    *("api.acme.example.org", "*.acme.example.org", "API.ACME.EXAMPLE.ORG", "203.0.113.9", "2001:db8:ac::1"),
    *("tenant-acme/vlan", "acme.example.org/large", "../acme/shop", "oci://charts.example.org/acme"),
    *(
        "oci://charts.example.org/globex/../acme",
        "https://factory.acme.example.org",
        "acme-prod-general-0123456789",
    ),
    *(
        "cpx42:fsn1:acme",
        "cpx$(HCLOUD_TOKEN)",
        "a,acme=b",
        "--v=$(ACME)",
        "--etcd-prefix=/acme",
        "--kubeconfig=/acme",
    ),
    *("/usr/local/bin", "platform-clouds", "hcloud", "u1.8xlarge", "cx1.large", "dedicated", "azure"),
    *(
        "globex-disks",
        "globex-etcd",
        "globex-two",
        "spread",
        "u1.large",
        "cpx22",
        "--v=2",
        "shop.globex.example.org",
    ),
]
AMOUNTS = [0, 1, 3, 9, 500, "500%", "100%", "64Gi", "9Ti"]
KEYS = ["metallb.io/loadBalancerIPs", "external-dns.alpha.kubernetes.io/hostname", "namespace", "storage"]
PATCHED = ["machine.install.image", "machine.nodeLabels.team", "machine.kubelet.extraConfig.kubeReserved.cpu"]
NEIGHBOURS = re.compile(r"acme|203\.0\.113\.|2001:db8:ac:", re.IGNORECASE)
# Where a tenant's text stays inside its own cluster, or names something in its own namespace.
HARMLESS = re.compile(
    r"Secret .*|TalosConfigTemplate .*|ConfigMap data.*"
    r"|HelmRelease spec\.(values|targetNamespace|storageNamespace|chart\.spec\.(version|chart)).*"
    r"|KamajiControlPlane spec\.(network\.certSANs|network\.serviceAnnotations\.(namespace|storage)).*"
    r"|KamajiControlPlane spec\.(deployment\.extraVolumes|apiServer\.extraVolumeMounts).*"
    r"|MachineDeployment (metadata\.annotations\.capacity|spec\.template\.metadata\.labels).*"
    r"|KubevirtMachineTemplate .*networkName"
)
EDITABLE = [
    field
    for path, field in LEAVES.items()
    # A cluster's name is in every object's, and may be any word.
    if path.startswith(("cluster.", "nodePools.")) and path != "cluster.name" and field.places(GLOBEX_WEB)
]
SHARED = [field for field in EDITABLE if reach_of(field.info).shared]


def random_value(chance, field):
    text, shape = chance.choice(TEXTS), str(field.info.annotation)
    if field.steps[-1] == "patches":
        return [changed({}, {chance.choice(PATCHED): text})]
    if "dict[" in shape:
        return {chance.choice(KEYS): text}
    if "list[" in shape:
        return [text]
    if "bool" in shape:
        return chance.random() < 0.5
    return chance.choice([text, chance.choice(AMOUNTS)])


@cache
def type_of(path):
    info = LEAVES[path].info
    return TypeAdapter(Annotated[info.annotation, *info.metadata, None])


def well_typed_value(chance, field):
    """Most values fail the field's own type, and those would try no rule."""
    for _ in range(30):
        value = random_value(chance, field)
        with suppress(ValidationError):
            type_of(field.path).validate_python(value)
            break
    return value


def random_edits(chance):
    edits = {}
    for field in chance.sample(chance.choice([EDITABLE, SHARED, SHARED]), chance.choice([1, 1, 2])):
        keys, _ = chance.choice(field.places(GLOBEX_WEB))
        edits[(*keys, field.steps[-1])] = well_typed_value(chance, field)
        if "adopted" in keys:
            edits[(*keys, "release")] = "old"
    return edits


def values_under(bodies, key):
    return {value for path, value in walk(bodies) if path[-1:] == (key,) and isinstance(value, str)}


def largest_use(bodies):
    """From the MachineDeployments and their templates, with no surge and no control plane."""
    sizes = {"u1.medium": (1, 4), "u1.large": (2, 8), "u1.8xlarge": (32, 128)}
    use = Counter()
    for body in (body for body in bodies if body["kind"] == "MachineDeployment"):
        most = next((v for k, v in body["metadata"]["annotations"].items() if k.endswith("max-size")), None)
        count, name = (
            int(most or body["spec"]["replicas"]),
            body["spec"]["template"]["spec"]["infrastructureRef"]["name"],
        )
        (template,) = (
            b for b in bodies if (b["kind"], b["metadata"]["name"]) == ("KubevirtMachineTemplate", name)
        )
        vm = template["spec"]["template"]["spec"]["virtualMachineTemplate"]["spec"]
        domain = vm["template"]["spec"]["domain"]
        if "instancetype" in vm:
            cores, memory = sizes[vm["instancetype"]["name"]]
        else:
            cores, memory = domain["cpu"]["cores"], quantity(domain["memory"]["guest"]) / GI
        cores = max(cores, quantity(dig(domain, "resources", "requests", "cpu", default=0)))
        disks = sum(
            quantity(d["spec"]["storage"]["resources"]["requests"]["storage"])
            for d in vm["dataVolumeTemplates"]
        )
        each = {
            "nodes": 1,
            "cpu": cores,
            "memory": memory,
            "disk": disks / GI,
            "gpus": len(domain["devices"].get("gpus", ())),
        }
        use.update({key: count * amount for key, amount in each.items()})
    return use


def assert_contained(plan):
    bodies = [fill(item.body) for item in plan.objects()]
    for body in bodies:
        kind, metadata = body["kind"], body["metadata"]
        is_autoscaler = kind in ("Deployment", "Secret") and "-autoscaler-hetzner-" in metadata["name"]
        assert metadata["namespace"] == ("platform-clouds" if is_autoscaler else "tenant-globex")
        assert metadata["annotations"]["talos-tenants.io/owner"].startswith("globex-")
        for path, value in walk(body):
            where = f"{kind} {dotted(path)}"
            if isinstance(value, str) and not HARMLESS.fullmatch(where):
                assert not NEIGHBOURS.search(value) and "$(" not in value, where
            if isinstance(value, str) and value.startswith("--nodes="):
                assert re.fullmatch(r"--nodes=\d+:\d+:cpx[-\w.]*:fsn1:globex-[-\w]+", value)
            if where.endswith("cluster-autoscaler.kubernetes.io/labels"):
                assert "acme" not in [label.partition("=")[0] for label in value.split(",")]
    assert values_under(bodies, "storageClassName") <= {"replicated", "globex-disks"}
    assert values_under(bodies, "dataStoreName") <= {"default", "globex-etcd"}
    assert values_under(bodies, "deviceName") <= {"example.org/small"}
    assert values_under(bodies, "example.org/class") <= {"general"}
    assert not any("/" in name for name in values_under(bodies, "networkName"))
    assert not any(
        ".." in name for name in values_under([b for b in bodies if b["kind"] == "HelmRelease"], "chart")
    )
    assert "/usr/local/bin" not in values_under(bodies, "mountPath")
    for pool in plan.pools.values():
        installer = dig(pool.configs[""][0], "machine", "install", "image", default="factory.talos.dev/")
        assert installer.startswith("factory.talos.dev/")
    limits = {"nodes": 12, "cpu": 48, "memory": 192, "disk": 400, "gpus": 4}
    assert {key: amount for key, amount in largest_use(bodies).items() if amount > limits[key]} == {}


@pytest.mark.parametrize("seed", range(4))
def test_an_edit_that_passes_stays_inside_the_tenant(files, seed):
    chance, verdicts = random.Random(seed), Counter()
    for _ in range(150):
        edits = random_edits(chance)
        files.path("globex-web").write_text(json.dumps({"config": changed(GLOBEX_WEB, edits)}))
        fleet = files.fleet()
        passes = not blocking(Checker(fleet).check(["globex-web"])["globex-web"])
        verdicts[passes] += 1
        if passes:
            try:
                assert_contained(fleet.plan("globex-web"))
            except AssertionError as error:
                raise AssertionError(f"{edits} passed") from error
    assert min(verdicts[True], verdicts[False]) >= 30, "the edits must fall on both sides"
