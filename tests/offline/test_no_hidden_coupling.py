"""Behaviour hangs on what files and models say, and not on how they are spelt or ordered."""

import subprocess
import sys
from dataclasses import replace

import pytest

from support.files import JOINING, LOAD_BALANCER, SMALL
from support.stacks import EXPOSED, POOLS
from talos_tenants.plan.changes import pool_changes
from talos_tenants.spec.problems import Refused


def respell(path, word):
    """The same YAML, in which the word's bytes no longer stand."""
    escaped = f"\\x{ord(word[0]):x}{word[1:]}"
    text = path.read_text()
    assert word in text
    path.write_text(text.replace(f"talos-tenants:{word}", word).replace(word, f'"{escaped}"'))


def test_importing_the_library_leaves_the_hosts_collector_alone():
    program = (
        "import gc; before = gc.get_threshold(); from talos_tenants import NodePool; "
        "print(gc.get_freeze_count(), gc.isenabled(), gc.get_threshold() == before)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [
        "0",
        "True",
        "True",
    ]


def test_diff_reaches_a_joining_stack_whose_key_is_spelt_with_an_escape(files):
    files.write("acme-test")
    files.write("acme-batch", {"clusterRef": {"name": "acme-test"}, "nodePools": JOINING})
    respell(files.path("acme-batch"), "clusterRef")
    files.snapshot()
    files.edit("acme-test", {"cluster.kubernetesVersion": "v1.35.7"})
    assert [pool["action"] for pool in files.diff()["acme-batch"]["pools"]] == ["roll"]


def test_checking_one_stack_finds_a_rival_that_spells_an_ipv6_address_otherwise(files):
    files.edit_platform(
        {"tenants.acme.addresses": ["2001:db8::/64"], "tenants.globex.addresses": ["2001:db8::/64"]}
    )
    files.write("acme-test", SMALL, {"cluster.endpoint": {**LOAD_BALANCER, "address": "2001:db8::9"}})
    files.write("globex-a", SMALL, {"cluster.endpoint": {"type": "loadBalancer", "address": "2001:DB8:0::9"}})
    assert files.rules("acme-test") == {"endpoint-allowed"}


def test_a_pool_stays_where_it_is_when_its_locations_fields_are_declared_in_another_order(files):
    record = files.plan(EXPOSED, {"nodePools.far": POOLS["cloud-talos-gcp"]}).pools["far"].record
    region, project, zone = record.place.split()
    assert list(pool_changes(replace(record, place=f"{zone} {region} {project}"), record)) == []


def test_a_patch_that_renames_nodes_is_blamed_and_not_a_later_one_with_the_same_word(files):
    renaming = {"machine": {"network": {"hostname": "one"}}}
    harmless = {"machine": {"nodeLabels": {"example.org/hostname-style": "hostname"}}}
    with pytest.raises(Refused) as refused:
        files.plan(SMALL, {"nodePools.general.talos.patches": [renaming, harmless]})
    assert [problem.setting for problem in refused.value.problems] == ["nodePools.general.talos.patches[0]"]
