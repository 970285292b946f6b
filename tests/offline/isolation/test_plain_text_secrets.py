"""A secret field of Talos that a patch writes in plain text reaches the node, and no output."""

import pytest

from support.files import SMALL, edited, sysctl
from support.tables import checked, said, table
from talos_tenants.backends.cluster_api.templates import fingerprint
from talos_tenants.deferred import fill

VALUE = "AnExampleValueThatPassesForAKeyOfWireGuard0="
OTHER_KEY = "A" * 43 + "="
PATCHES = "nodePools.general.talos.patches"


def registry(settings):
    return {"machine": {"registries": {"config": {"r.example.org": settings}}}}


def document(kind, **fields):
    return {"apiVersion": "v1alpha1", "kind": kind, "name": "example", **fields}


def interface(**fields):
    return {"machine": {"network": {"interfaces": [{"interface": "wg0", **fields}]}}}


ENCRYPTION = {"provider": "luks2", "keys": [{"slot": 0, "static": {"passphrase": VALUE}}]}
PASSWORD = registry({"auth": {"username": "a", "password": VALUE}})
FIELDS = {
    "a registry's password": PASSWORD,
    "a registry's auth": registry({"auth": {"auth": VALUE}}),
    "a registry's identity token": registry({"auth": {"identityToken": VALUE}}),
    "a registry's client key": registry({"tls": {"clientIdentity": {"crt": "YQ==", "key": VALUE}}}),
    "a password by RFC 6902": [
        {"op": "add", "path": "/machine/registries", "value": PASSWORD["machine"]["registries"]}
    ],
    "a RegistryAuthConfig's password": document("RegistryAuthConfig", username="a", password=VALUE),
    "a RegistryAuthConfig's auth": document("RegistryAuthConfig", auth=VALUE),
    "a WireGuard key": interface(wireguard={"privateKey": VALUE}),
    "a WireGuard peer's shared key": document(
        "WireguardConfig",
        privateKey=OTHER_KEY,
        peers=[{"publicKey": OTHER_KEY, "presharedKey": VALUE}],
    ),
    "a system disk's passphrase": {"machine": {"systemDiskEncryption": {"ephemeral": ENCRYPTION}}},
    "a volume's passphrase": document("VolumeConfig", name="STATE", encryption=ENCRYPTION),
    "a proxy's password": {"machine": {"env": {"https_proxy": f"http://a:{VALUE}@proxy.example.org"}}},
    "one with no scheme": {"machine": {"env": {"HTTPS_PROXY": f"a:{VALUE}@proxy.example.org:3128"}}},
    "SideroLink's join token": {
        "apiVersion": "v1alpha1",
        "kind": "SideroLinkConfig",
        "apiUrl": f"https://example.org/?jointoken={VALUE}",
    },
}


def with_patch(patch, edition=1):
    return {"cluster.edition": edition, PATCHES: [patch]}


@table("patch", FIELDS)
def test_edition_1_warns_and_shows_it_nowhere(files, patch):
    files.write("acme-prod", SMALL, with_patch(sysctl("1")["patches"][0]))
    files.snapshot()
    files.write("acme-prod", SMALL, with_patch(patch))
    assert "is a secret in plain text" in " ".join(said(checked(files, "acme-prod"), "setting-doubtful"))
    diff = ("diff", "--base", files.root / "base", "--format")
    commands = [
        ("check",),
        ("render", "acme-prod"),
        ("render", "acme-prod", "--machine-config", "general"),
        *((*diff, form) for form in ("text", "markdown", "json")),
    ]
    assert [command for command in commands if VALUE in files.ctl(*command).output] == []


REFUSED_ANYWAY = {"a shared IP's token": interface(vip={"ip": "192.0.2.1", "hcloud": {"apiToken": VALUE}})}


@table("patch", FIELDS | REFUSED_ANYWAY)
def test_edition_2_refuses_it(files, patch):
    files.write("acme-prod", SMALL, with_patch(patch, edition=2))
    output = files.ctl("check", status=1).output
    assert "is a secret in plain text" in output
    assert VALUE not in output


@pytest.mark.parametrize(
    "patch",
    [
        registry({"auth": {"username": "a", "password": {"fromSecret": "x"}}}),
        {"machine": {"nodeLabels": {"password": "no"}}},
        {"machine": {"pods": [{"spec": {"containers": [{"image": "busybox:1@sha256:00"}]}}]}},
    ],
    ids=["fromSecret", "a label of that name", "an image with a tag and a digest"],
)
def test_edition_2_takes_its_twin(files, patch):
    files.write("acme-prod", SMALL, with_patch(patch, edition=2))
    assert files.rules() == set()


def test_a_refused_installers_password_is_not_printed(files):
    patch = {"machine": {"install": {"image": f"a:{VALUE}@r.example.org/installer:v1"}}}
    files.write("acme-prod", SMALL, with_patch(patch))
    assert VALUE not in files.ctl("check", status=1).output


@pytest.mark.parametrize(
    "argument",
    [
        f"siderolink.api=https://example.org?jointoken={VALUE}",
        f"talos.environment=https_proxy=http://a:{VALUE}@proxy.example.org",
    ],
    ids=["a join token", "a proxy's password"],
)
@pytest.mark.parametrize("edition", [1, 2])
def test_one_in_a_kernel_argument_is_named_and_not_shown(files, argument, edition):
    files.write("acme-prod", SMALL, {"cluster.edition": edition})
    files.snapshot()
    files.edit("acme-prod", {"nodePools.general.talos.kernelArgs": [argument]})
    for command in (("check",), ("diff", "--base", files.root / "base")):
        output = files.ctl(*command, status=edition - 1).output
        assert "a kernel argument holds a secret" in output
        assert VALUE not in output


def test_the_node_gets_it_and_the_pools_config_map_does_not(files):
    plan = files.plan(SMALL, with_patch(PASSWORD))
    holding = [item.kind for item in plan.pools["general"].objects if VALUE in str(fill(item.body, {}))]
    assert holding == ["TalosConfigTemplate"]


def test_a_new_value_still_rolls_the_pool(files):
    files.write("acme-prod", SMALL, with_patch(PASSWORD))
    files.snapshot()
    files.write("acme-prod", SMALL, with_patch(registry({"auth": {"username": "a", "password": "another"}})))
    (pool,) = files.diff()["acme-prod"]["pools"]
    assert pool["action"] == "roll"


def test_hiding_it_changes_no_template_name_and_no_pin(files):
    """Both figures are the first release's for this input."""
    plan = files.plan(
        SMALL, with_patch(registry({"auth": {"username": "a", "password": "an-example-value"}}))
    )
    pool = plan.pools["general"]
    assert fingerprint(pool.node_inputs) == "fbfffb5ff5c9c06a3"
    assert fill(pool.machines.outputs["configTemplate"], {}) == "acme-test-general-a93ebeb31b"


def test_one_in_the_platforms_patch_is_hidden_and_costs_no_tenant_its_verdict(files):
    files.write_platform(
        edited(
            files.platform,
            {
                "managementClusters.dc1.talos.patches": [
                    registry({"auth": {"username": "a", "password": "an-example-value"}})
                ]
            },
        )
    )
    assert files.rules() == set()
    assert "an-example-value" not in files.ctl("render", "acme-prod").output
