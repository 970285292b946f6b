"""Whole machine configs, and the real talosctl over them."""

import subprocess
from datetime import date

from support.files import SEED
from talos_tenants.deferred import fill, slots
from talos_tenants.spec.pki import PkiSettings
from talos_tenants.talos import certificates
from talos_tenants.talos.secrets import derive_identity
from talos_tenants.yaml_text import dump_all

NAMES = ["acme-test.tenant-acme.svc", "203.0.113.9"]
LIVE_FACTS = {
    "kubernetes-ca": certificates.authority(bytes(32), date(2026, 1, 1)).certificate_pem,
    "service-address": "10.96.100.10",
    "cluster-uid": "00000000-0000-0000-0000-000000000000",
}


def identity(pki=None, seed=SEED, namespace="tenant-acme", cluster="acme-test", next_seed=None):
    return derive_identity(PkiSettings.model_validate(pki or {}), namespace, cluster, NAMES, seed, next_seed)


def values_of(plan):
    """What `pulumi up` would supply, with stand-ins for the live facts and for users' secrets."""
    pki = plan.cluster.settings.pki if plan.cluster else PkiSettings()
    derived = derive_identity(pki, plan.record.namespace, plan.record.name, NAMES, SEED, SEED[::-1])
    configs = [pool.configs for pool in plan.pools.values()]
    return {slot.name: "ZXhhbXBsZQ==" for slot in slots(configs)} | derived | LIVE_FACTS


def talosctl(programs, *arguments):
    command = [programs / "talosctl", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def assert_valid(programs, folder, text, mode="cloud"):
    (path := folder / "machine-config.yaml").write_text(text)
    result = talosctl(programs, "validate", "--strict", "--mode", mode, "--config", path)
    assert result.returncode == 0, result.stderr


def assert_all_valid(programs, folder, plan):
    for pool in plan.pools.values():
        for documents in pool.configs.values():
            assert_valid(
                programs, folder, dump_all(fill(documents, values_of(plan))), pool.backend.talos_mode
            )
