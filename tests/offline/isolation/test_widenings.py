"""`diff` says what each tenant could not do before, in one line a tenant, and nothing else."""

import json

from support.files import REMOVE, shared, tenantctl
from support.neighbours import GLOBEX, SIDE_BY_SIDE
from support.tables import table

VMS, HETZNER = f"{GLOBEX}.backends.kubevirt-talos", f"{GLOBEX}.backends.cloud-talos-hetzner"
DC1 = "managementClusters.dc1"
IMAGES = SIDE_BY_SIDE["locations"]["hetzner"]["images"]
EXEMPTION = {"rule": "tenant-quota", "stack": "globex-web", "reason": "a move", "until": "2199-01-02"}


def both(text):
    return [f"acme: {text}", f"globex: {text}"]


def widened(files, before, after):
    files.edit_platform(before)
    files.snapshot()
    files.edit_platform(after)
    result = files.ctl("diff", "--base", files.root / "base", "--format", "json", status=None)
    return json.loads(result.stdout)["widenedGrants"]


WIDER = {
    "a built-in type is redefined as smaller": (
        {},
        {"instanceTypes": {"u1.8xlarge": {"cpu": 1, "memory": "2Gi"}}},
        both("the instance type u1.8xlarge now counts as only 1 CPU and 2Gi"),
    ),
    "a new type falls under one tenant's glob": (
        {},
        {"instanceTypes": {"lab.huge": {"cpu": 96, "memory": "1Ti"}}},
        ["acme: gains the instance type lab.huge (96 CPU and 1Ti)"],
    ),
    "volumes may grow": (
        {},
        {f"{DC1}.volumeExpansion": True},
        both("volumeExpansion lets its CSI driver read any PersistentVolume"),
    ),
    "the types are emptied beside own locations": (
        {f"{HETZNER}.ownLocations": True},
        {f"{HETZNER}.instanceTypes": []},
        ["globex: backends.cloud-talos-hetzner.instanceTypes is emptied, so its own locations take any type"],
    ),
    "a storage class is offered to all, and one had it": (
        {},
        {f"{DC1}.storageClasses": ["acme-disks"]},
        ["globex: storageClasses gains acme-disks"],
    ),
    "several grants of one tenant": (
        {},
        {f"{VMS}.instanceTypes": ["*"], f"{GLOBEX}.quota.cpu": REMOVE, f"{GLOBEX}.apiServerFlags": ["--v"]},
        [
            "globex: apiServerFlags gains --v; backends.kubevirt-talos.instanceTypes gains *; "
            "quota.cpu goes from 48 to no limit"
        ],
    ),
    "a ? becomes a *": (
        {f"{GLOBEX}.gpus": ["example.org/?"]},
        {f"{GLOBEX}.gpus": ["example.org/*"]},
        ["globex: gpus gains example.org/*"],
    ),
    "a set of values grows": (
        {},
        {f"{GLOBEX}.apiServerFlags": ["--v=[1-5]"]},
        ["globex: apiServerFlags gains --v=[1-5]"],
    ),
    "Keycloak is offered": (
        {},
        {f"{DC1}.keycloakUrl": "https://login.example.org/realms/a"},
        both("may create clients in the Keycloak at https://login.example.org/realms/a"),
    ),
    "a range grows": (
        {},
        {f"{GLOBEX}.addresses": ["198.51.100.0/24"]},
        ["globex: addresses gains 198.51.100.0/24"],
    ),
    "a grant is removed in edition 1": (
        {"edition": 1},
        {f"{GLOBEX}.gpus": REMOVE},
        ["globex: nothing limits its gpus any more"],
    ),
    "a new location falls under a glob": (
        {f"{HETZNER}.locations": ["hetzner*"]},
        {"locations.hetzner-two": SIDE_BY_SIDE["locations"]["hetzner"]},
        ["globex: backends.cloud-talos-hetzner.locations gains hetzner-two"],
    ),
    "a location moves to another account": (
        {},
        {"locations.aws.credentials.secretName": "other"},
        ["acme: the location aws is redefined"],
    ),
    "a class is redefined": (
        {},
        {"schedulingClasses.spread.nodeSelector": {"example.org/class": "acme"}},
        both("the scheduling class spread is redefined"),
    ),
    "no class is required": (
        {},
        {f"{GLOBEX}.scheduling": REMOVE},
        ["globex: scheduling.allowed is emptied, so no class is required"],
    ),
    "an exemption is extended": (
        {"policy.exemptions": [{**EXEMPTION, "until": "2199-01-01"}]},
        {"policy.exemptions": [EXEMPTION]},
        ["globex: globex-web is exempt from tenant-quota until 2199-01-02 (a move)"],
    ),
    "a mandatory threshold is lowered": (
        {"policy.levels.control-plane-replicas": "mandatory"},
        {"policy.thresholds.controlPlaneReplicas": 1},
        ["everyone: policy.thresholds.controlPlaneReplicas becomes 1"],
    ),
    "another stack may deploy the platform": (
        {},
        {"platformStacks": ["platform", "rogue"]},
        ["everyone: platformStacks gains rogue"],
    ),
}
NO_WIDER = {
    "an image is added to a location": (
        {},
        {"locations.hetzner.images": [*IMAGES, {"talosVersion": "v1.13.7", "id": "101"}]},
    ),
    "a type is redefined as larger": ({}, {"instanceTypes": {"u1.medium": {"cpu": 2, "memory": "8Gi"}}}),
    "a glob is replaced by names under it": ({}, {f"{VMS}.instanceTypes": ["u1.small", "u1.m*"]}),
    "a range shrinks": ({}, {f"{GLOBEX}.addresses": ["198.51.100.8/30"]}),
    "two ranges are joined": (
        {f"{GLOBEX}.addresses": ["198.51.100.0/29", "198.51.100.8/29", "2001:db8:61::/64"]},
        {f"{GLOBEX}.addresses": ["198.51.100.0/28"]},
    ),
    "a set of values shrinks": ({}, {f"{GLOBEX}.apiServerFlags": ["--v=[1-2]"]}),
    "a secrets provider is narrowed": (
        {f"{GLOBEX}.secretsProviders": ["awskms://alias/globex-*"]},
        {f"{GLOBEX}.secretsProviders": ["awskms://alias/globex-web*"]},
    ),
    "a repository is narrowed": (
        {},
        {f"{GLOBEX}.chartRepositories": ["oci://charts.example.org/globex/apps"]},
    ),
    "a class that nobody has is redefined": ({}, {"schedulingClasses.dedicated.nodeSelector": {"a": "b"}}),
    "an open grant is written down": ({"edition": 1, f"{GLOBEX}.gpus": REMOVE}, {f"{GLOBEX}.gpus": ["a/b"]}),
    "the edition is raised": ({"edition": 1}, {"edition": 2}),
    "a tenant is removed": ({}, {GLOBEX: REMOVE}),
    "a level is written at its default": ({}, {"policy.levels.boot-timers": "advisory"}),
}


@table(("before", "after", "lines"), WIDER)
def test_a_widening_is_reported(files, before, after, lines):
    assert widened(files, before, after) == lines


@table(("before", "after"), NO_WIDER)
def test_what_gives_nothing_is_not(files, before, after):
    assert widened(files, before, after) == []


def test_going_back_to_edition_1_is_a_widening_for_every_tenant(files):
    everyone, *tenants = widened(files, {"platformStacks": REMOVE}, {"edition": 1})
    assert everyone == "everyone: any stack may deploy the platform"
    assert ["loses the walls" in line and "nothing limits its" in line for line in tenants] == [True, True]


def test_four_new_tenants_take_four_lines(files):
    grants = SIDE_BY_SIDE["tenants"]["globex"]
    new = {f"tenants.{name}": {**grants, "namespace": name, "stacks": [f"{name}-*"]} for name in "pqrs"}
    lines = widened(files, {}, new)
    assert [line.partition(";")[0] for line in lines] == [
        f"{name}: a new tenant in {name} on dc1" for name in "pqrs"
    ]
    for words in ("kubevirt-talos.customSizes", "hosts *.globex.example.org", "quota 12 nodes, 48 cpu"):
        assert words in lines[0]


def test_the_reported_input_is_a_widening():
    folder = shared("faults", "inputs", "diff-widening-missed")
    assert (
        "u1.8xlarge now counts as only"
        in tenantctl("diff", "--base", folder / "base", "--stacks", folder).output
    )
