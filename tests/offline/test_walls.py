"""What the platform's stack plans around each tenant, and when an edit to a tenant's stack changes that."""

import json
import re
from fnmatch import fnmatchcase

import pytest

from support.files import JOINING, PLATFORM, REMOVE, SMALL, VM
from support.stacks import EVERYTHING, EXPOSED, HYBRID, POOLS
from support.walls import PLATFORM_STACK, WALLED, platform_bodies, platform_plan
from talos_tenants.backends import cloud
from talos_tenants.deferred import fill
from talos_tenants.manifests.admission import glob_pattern
from talos_tenants.manifests.control_plane import data_store_identity
from talos_tenants.plan.fleet import Fleet
from talos_tenants.plan.stack_needs import StackNeeds
from talos_tenants.plan.wall_room import with_room
from talos_tenants.plan.walls import Holders
from talos_tenants.spec.units import GI, MI, quantity
from talos_tenants.trees import walk
from talos_tenants_policy.claims import claims_of

ADOPTED = {"cluster.name": "dev-web", "cluster.adopted": {"release": "dev-web"}}
DEFAULT = "tenant_acme_dev_web"


@pytest.fixture
def files(files):
    files.write_platform(WALLED)
    return files


def named(files, kind, name, **more):
    (found,) = (b for b in platform_bodies(files, kind, **more) if b["metadata"]["name"] == name)
    return found


def warnings(files, holders=None):
    return " ".join(problem.message for problem in platform_plan(files, holders).warnings)


def test_the_first_edition_builds_no_wall_and_reads_no_other_stack(files):
    files.write_platform(PLATFORM)
    files.edit_platform({"tenants.acme.quota": {"cpu": 8}})
    alone = platform_bodies(files)
    files.write("acme-a", HYBRID)
    assert platform_bodies(files) == alone
    assert not {"NetworkPolicy", "ResourceQuota", "LimitRange"} & {body["kind"] for body in alone}
    assert "platform-clouds" not in json.dumps(alone)
    assert not any(item.retained for item in files.fleet().plan("acme-a").autoscalers)


def test_a_stack_with_errors_holds_up_no_other(files):
    files.write("acme-a")
    files.write("acme-broken", SMALL, {"cluster.typo": 1})
    assert "no room for acme-broken" in warnings(files)
    assert identities(files) == [data_store_identity("tenant-acme", "acme-a")]


def burst_pools(count):
    pool = {"replicas": 0, "backend": POOLS["cloud-talos-hetzner"]["backend"]}
    return {f"nodePools.a-pool-with-a-long-name-{number}": pool for number in range(count)}


def test_no_stack_file_makes_a_wall_too_large_for_the_api_server(files):
    """A refused policy would stop the platform's `up` for every tenant."""
    for number in range(3):
        files.write(f"acme-{number}", EXPOSED, burst_pools(350))
    files.write("acme-huge", EXPOSED, burst_pools(990))
    plan = platform_plan(files)
    bodies = [fill(item.body) for item in plan.objects]
    assert max(len(value) for _, value in walk(bodies) if isinstance(value, str)) < 100_000
    assert [re.findall(r"no room for ([-\w]+)", w.message) for w in plan.warnings] == [["acme-huge"]]
    assert all(f"acme-{number}-autoscaler" in json.dumps(bodies) for number in range(3))


@pytest.mark.parametrize(
    "needs",
    [StackNeeds(default_identity="x" * 120), StackNeeds(routed_ranges=("10.0.0.0/24",) * 100)],
    ids=["identities", "ranges"],
)
def test_the_walls_have_room_for_only_so_many_stacks_of_one_tenant(needs):
    assert len(with_room({f"acme-{number}": needs for number in range(100)})) == 100
    assert 100 < len(with_room({f"acme-{number}": needs for number in range(1000)})) < 1000


def identities(files, holders=None):
    policy = named(
        files, "ValidatingAdmissionPolicy", "talos-tenants-tenant-acme-datastores", holders=holders
    )
    return json.loads(policy["spec"]["variables"][0]["expression"])


class TestDataStoreIdentities:
    def test_one_that_a_stack_file_names_is_its_own_only_once_the_platform_vouches_for_it(self, files):
        files.write("acme-a", SMALL, {**ADOPTED, "cluster.adopted.dataStoreSchema": "theirs"})
        assert "theirs" not in identities(files)
        files.edit_platform({"tenants.acme.dataStoreIdentities": ["theirs"]})
        assert "theirs" in identities(files)

    @pytest.mark.parametrize(
        ("rival", "holders", "is_given"),
        [
            ("tenant-rival", [], True),
            ("tenant-rival", ["tenant-acme-dev"], False),
            ("tenant-rival", ["tenant-acme", "tenant-acme-dev"], False),
            ("tenant-acme-dev", [], False),
            ("tenant", [], False),
            ("tenant-acme-dev", ["tenant-acme"], True),
        ],
    )
    def test_kamajis_default_is_given_unless_it_may_be_anothers(self, files, rival, holders, is_given):
        files.edit_platform({"tenants.rival.namespace": rival})
        files.write("acme-a", SMALL, ADOPTED)
        live = Holders({DEFAULT: set(holders)})
        assert (DEFAULT in identities(files, live)) == is_given
        assert ("tenants.acme.dataStoreIdentities" in warnings(files, live)) != is_given

    def test_a_default_that_is_vouched_for_as_anothers_is_not_given(self, files):
        files.edit_platform({"tenants.rival.dataStoreIdentities": [DEFAULT]})
        files.write("acme-a", SMALL, ADOPTED)
        assert DEFAULT not in identities(files)

    def test_a_default_cannot_spell_a_derived_identity(self, files):
        theirs = data_store_identity("tenant-rival", "tenant-acme-x")
        name = theirs.removeprefix("tenant_acme_").replace("_", "-")
        files.write("acme-a", SMALL, {**ADOPTED, "cluster.name": name})
        assert theirs not in identities(files)

    @pytest.mark.parametrize(
        "glob", ["a.b", "a*", "a?b", "a[.-]b", "a[!.]b", "a[b", "a[x-z]b", "[^a]*", "a[!]"]
    )
    def test_a_glob_means_the_same_to_the_server(self, glob):
        for name in ("a.b", "axb", "a-b", "a", "ba.b", "a[b", "a[!]"):
            assert bool(re.search(glob_pattern(glob), name)) == fnmatchcase(name, glob), name


def readable(files, tenant="tenant-acme", holders=None):
    role = named(files, "Role", f"talos-tenants-deployer-{tenant}", holders=holders)
    assert all(rule.get("resourceNames") for rule in role["rules"] if rule["verbs"] != ["delete"])
    return {name for rule in role["rules"] for name in rule.get("resourceNames", ())}


def pinned(files, name):
    return name in json.dumps(
        named(files, "ValidatingAdmissionPolicy", "talos-tenants-tenant-acme-autoscalers")
    )


class TestAutoscalers:
    @pytest.mark.parametrize("backend", ["hetzner", "aws", "azure"])
    def test_its_name_is_granted_before_it_has_a_pool_and_pinned_once_it_has(self, files, backend):
        files.write("acme-a", EXPOSED)
        before = readable(files)
        plan = files.plan(EXPOSED, {"nodePools.far": POOLS[f"cloud-talos-{backend}"]}, "acme-a")
        (name,) = {item.name for item in plan.autoscalers}
        assert name in before == readable(files)
        assert [each for each in before if pinned(files, each)] == [name]

    def test_a_location_that_is_not_granted_opens_nothing(self, files):
        files.edit_platform({"tenants.acme.backends.cloud-talos-hetzner.locations": []})
        name = files.plan(HYBRID, stack="acme-a").autoscalers[0].name
        assert name not in readable(files)
        assert not pinned(files, name)

    def test_another_region_of_a_granted_account_is_not_pinned(self, files):
        files.edit_platform({"locations.other": {**WALLED["locations"]["hetzner"], "region": "ash"}})
        name = files.plan(HYBRID, {"nodePools.burst.backend.location": "other"}, "acme-a").autoscalers[0].name
        assert not pinned(files, name)

    def test_a_name_that_two_tenants_derive_goes_to_its_holder_or_to_neither(self, files, monkeypatch):
        # The hash has 32 bits, so a tenant can search for a stack name that gives a neighbour's.
        monkeypatch.setattr(cloud, "digest", lambda *_: "00000000")
        files.write("rival-a", EXPOSED, {"cluster.name": "acme-a"})
        name = files.plan(HYBRID, stack="acme-a").autoscalers[0].name
        assert name not in readable(files) | readable(files, "tenant-rival")
        held = Holders(autoscalers={("platform-clouds", name): {"acme-a"}})
        assert name in readable(files, holders=held) - readable(files, "tenant-rival", held)
        assert f"rival-a cannot have the autoscaler {name}" in warnings(files, held)

    def test_the_name_of_a_secret_that_no_stack_made_is_not_granted(self, files):
        name = files.plan(HYBRID, stack="acme-a").autoscalers[0].name
        assert name not in readable(files, holders=Holders(autoscalers={("platform-clouds", name): {None}}))


def hard(files):
    quotas = [
        b for b in platform_bodies(files, "ResourceQuota") if b["metadata"]["namespace"] == "tenant-acme"
    ]
    return {key: quantity(value) for body in quotas for key, value in body["spec"]["hard"].items()}


def peak_requests(plan):
    """With KubeVirt's and CDI's defaults, dedicated CPUs, five migrations, and every rollout at its surge."""
    cpu = memory = 0
    for body in (item.body for item in plan.objects()):
        if body["kind"] == "Deployment":
            copies, containers = 2, body["spec"]["template"]["spec"]["containers"]
        elif body["kind"] == "KamajiControlPlane":
            spec = body["spec"]
            copies = 2 * spec["replicas"]
            containers = [spec["apiServer"], spec["controllerManager"], spec["scheduler"]]
            containers += [spec["addons"]["konnectivity"]["server"], *spec["deployment"]["extraContainers"]]
        else:
            continue
        cpu += copies * sum(quantity(c["resources"]["requests"]["cpu"]) for c in containers)
        memory += copies * sum(quantity(c["resources"]["requests"]["memory"]) for c in containers)
    vms = [p.capacity for p in plan.pools.values() for _ in range(p.record.max_nodes + p.pool.surge)]
    migrating = sorted((vm for vm in vms if not vm.gpus), key=lambda vm: -vm.memory)[:5]
    for vm in (*vms, *migrating):
        cores = vm.millicores // 1000
        cpu += cores + 1 + quantity("115m")
        memory += vm.memory + vm.memory // 512 + (240 + 8 + 32 + 128 + 100 + 8 * cores) * MI + quantity("97M")
        memory += GI if vm.gpus else 0
    return {
        "cpu": cpu + quantity("100m") * len(plan.images),
        "memory": memory + quantity("60M") * len(plan.images),
    }


class TestResourceQuota:
    @pytest.mark.parametrize("keys", ["cpu", "memory", "cpu memory nodes disk gpus"])
    @pytest.mark.parametrize(
        "config",
        [
            EVERYTHING,
            {"cluster": {**SMALL["cluster"], "controlPlane": {"replicas": 15}}},
            {**SMALL, "nodePools": {"a": {"replicas": 200, "backend": {**VM, "instanceType": "u1.micro"}}}},
            {**SMALL, "nodePools": {"a": {"replicas": 1, "backend": {**VM, "instanceType": "u1.8xlarge"}}}},
        ],
        ids=["everything", "only a control plane", "many small", "one large"],
    )
    def test_a_tenant_that_fills_its_quota_fits_and_is_bounded(self, files, config, keys):
        files.edit_platform({"managementClusters.dc1.overcommit.cpu": 1})
        plan = files.plan(config, stack="acme-a")
        usage = claims_of(plan).usage
        files.edit_platform(
            {"tenants.acme.quota": {k: f"{usage[k]}m" if k == "cpu" else usage[k] for k in keys.split()}}
        )
        limits = hard(files)
        for key, peak in peak_requests(plan).items():
            if key in keys:
                assert peak <= limits[f"requests.{key}"] < 4.5 * float(peak)

    def test_counts_follow_the_quota(self, files):
        files.edit_platform(
            {"tenants.acme.quota": {"clusters": 2, "nodes": 6, "gpus": 4, "loadBalancers": 3}}
        )
        files.write("acme-a", EVERYTHING)
        assert hard(files) == {
            "count/kamajicontrolplanes.controlplane.cluster.x-k8s.io": 2,
            "count/virtualmachines.kubevirt.io": 12,
            "requests.nvidia.com/L40S": 4,
            "services.loadbalancers": 4,
        }
        assert platform_bodies(files, "LimitRange") == []

    def test_storage_is_limited_only_once_the_tenants_own_volumes_have_a_share(self, files):
        files.edit_platform({"tenants.acme.quota.disk": "100Gi"})
        assert hard(files) == {}
        files.edit_platform({"tenants.acme.quota.volumes": "50Gi"})
        assert 371 * GI <= hard(files)["requests.storage"] <= 386 * GI
        files.edit_platform({"tenants.acme.quota.disk": REMOVE})
        assert "nothing limits the volumes of acme" in warnings(files)

    @pytest.mark.parametrize(
        ("stack", "rule", "is_lifted"),
        [
            ("acme-a", "tenant-quota", True),
            ("rival-a", "tenant-quota", False),
            ("acme-a", "boot-timers", False),
        ],
    )
    def test_an_exemption_lifts_it_and_says_so(self, files, stack, rule, is_lifted):
        exemption = {"rule": rule, "stack": stack, "reason": "A sale", "until": "2099-01-01"}
        files.edit_platform({"tenants.acme.quota.cpu": 8, "policy.exemptions": [exemption]})
        assert (hard(files) == {}) == is_lifted
        assert ("acme has no ResourceQuota, because acme-a has an exemption" in warnings(files)) == is_lifted

    def test_a_rule_that_only_warns_is_not_enforced_on_the_server(self, files):
        files.edit_platform({"tenants.acme.quota.cpu": 8, "policy.levels": {"tenant-quota": "advisory"}})
        assert hard(files) == {}


class TestDiff:
    @pytest.fixture
    def files(self, files):
        files.edit_platform({"tenants.acme.quota.nodes": 100})
        files.write("platform", PLATFORM_STACK)
        files.write("platform-cozy", {"managementCluster": "cozy"})
        files.write("acme-a", HYBRID)
        files.write("acme-private")
        files.snapshot()
        return files

    @pytest.mark.parametrize(
        ("stack", "edits", "moves"),
        [
            ("acme-a", {"nodePools.burst.autoscaling": {"max": 9, "provisionTimeout": "5m"}}, False),
            ("acme-a", {"cluster.kubernetesVersion": "v1.36.1", "nodePools.general.replicas": 5}, False),
            ("acme-a", {"nodePools.burst.backend.instanceType": "cpx52"}, True),
            ("acme-a", {"nodePools.more": POOLS["cloud-talos-hetzner"]}, True),
            ("acme-private", {"cluster.endpoint": {"type": "loadBalancer"}}, True),
        ],
    )
    def test_it_reports_the_platforms_stack_when_its_objects_change(self, files, stack, edits, moves):
        before = platform_bodies(files)
        files.edit(stack, edits)
        assert (platform_bodies(files) != before) == moves
        changed = {name for name, change in files.diff().items() if change["action"] != "none"}
        assert changed == ({stack, "platform"} if moves else {stack})
        assert files.diff("platform")["platform"]["action"] == ("update" if moves else "none")

    @pytest.mark.parametrize("config", [SMALL, {"clusterRef": {"name": "acme-a"}, "nodePools": JOINING}])
    def test_a_new_stack_comes_after_the_platforms(self, files, config):
        files.write("acme-new", config)
        waves = json.loads(files.ctl("fleet", "--base", files.root / "base").stdout)["waves"]
        assert waves == [["platform"], ["acme-new"]]

    def test_a_platform_edit_that_reaches_the_walls_only_through_a_stack_is_seen(self, files):
        files.edit_platform({"locations.hetzner.firewall": "nodes"})
        assert files.diff()["platform"]["action"] == "update"

    def test_it_plans_no_stack_that_was_not_edited(self, files, monkeypatch):
        files.write("acme-new")
        planned, plan = [], Fleet.plan
        monkeypatch.setattr(Fleet, "plan", lambda *given: planned.append(given[1]) or plan(*given))
        files.write("rival-a")
        files.snapshot()
        files.edit("acme-new", {"cluster.endpoint": {"type": "loadBalancer"}})
        assert files.diff()["platform"]["action"] == "update"
        files.ctl("check", "platform")
        assert "rival-a" not in planned
