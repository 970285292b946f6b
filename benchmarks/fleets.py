"""Generated fleets, in which no two stacks or pools are alike."""

from pathlib import Path

from talos_tenants.spec.editions import NEWEST_EDITION
from talos_tenants.trees import Tree
from talos_tenants.yaml_text import dump

STACKS_PER_TENANT = 4


def stack_name(number: int) -> str:
    return f"t{number // STACKS_PER_TENANT}-s{number}"


def _pool(stack: int, number: int) -> Tree:
    count: Tree = (
        {"autoscaling": {"min": 1, "max": 3 + stack % 7}} if number % 2 else {"replicas": 1 + stack % 5}
    )
    size: Tree = (
        {"resources": {"cpu": 2 + stack % 6, "memory": f"{4 + (stack + number) % 29}Gi"}}
        if number % 3
        else {"instanceType": ("u1.medium", "u1.large", "m1.xlarge")[stack % 3]}
    )
    return {
        **count,
        "labels": {"example.org/team": f"team-{stack}-{number}"},
        "talos": {"patches": [{"machine": {"sysctls": {"vm.max_map_count": str(262144 + stack + number)}}}]},
        "backend": {"type": "kubevirt-talos", "diskSize": f"{20 + (stack + number) % 80}Gi", **size},
    }


def _platform(stacks: int, talos: str) -> Tree:
    def tenant(number: int) -> Tree:
        return {
            "managementCluster": "main",
            "namespace": f"tenant-{number}",
            "stacks": [f"t{number}-*"],
            "scheduling": {"allowed": ["shared"], "default": "shared"},
            "backends": {"kubevirt-talos": {"instanceTypes": ["*"], "customSizes": True}},
            "quota": {"nodes": 100_000},
        }

    return {
        "managementClusters": {"main": {"profile": "stock", "dnsAddress": "10.96.0.10"}},
        "channels": {"stable": {"kubernetesVersion": "v1.35.6", "talosVersion": talos}},
        "schedulingClasses": {"shared": {"nodeSelector": {"example.org/class": "shared"}}},
        "tenants": {f"t{number}": tenant(number) for number in range(-(-stacks // STACKS_PER_TENANT))},
    }


def _config(stack: int, pools: int, edition: int) -> Tree:
    # Each node takes a /24, and the default range has room for 256.
    network = {"network": {"podCidr": "10.128.0.0/10"}} if pools > 100 else {}
    return {
        "talos-tenants:cluster": {
            **network,
            "edition": edition,
            "channel": "stable",
            "controlPlane": {"replicas": 2 + stack % 2},
        },
        "talos-tenants:nodePools": {f"p{number}": _pool(stack, number) for number in range(pools)},
    }


def write_tenant(folder: Path, stacks: int) -> Path:
    """One tenant with all the stacks. Each has a seed, which `diff` asks of a new one."""
    folder.mkdir(parents=True)
    (folder / "platform.yaml").write_text(dump(_platform(1, "v1.13.6")))
    for stack in range(stacks):
        config = {**_config(stack, 3, NEWEST_EDITION), "talos-tenants:seed": {"secure": f"seed-{stack}"}}
        (folder / f"Pulumi.t0-s{stack}.yaml").write_text(dump({"config": config}))
    return folder


def write_fleet(
    folder: Path, stacks: int, pools: int = 3, talos: str = "v1.13.6", edition: int = NEWEST_EDITION
) -> Path:
    """Stack files that are already there are kept, since Pulumi may have put a seed in one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "platform.yaml").write_text(dump(_platform(stacks, talos)))
    for stack in range(stacks):
        if not (path := folder / f"Pulumi.{stack_name(stack)}.yaml").exists():
            path.write_text(dump({"config": _config(stack, pools, edition)}))
    return folder
