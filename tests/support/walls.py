"""A platform file that builds walls, with a second tenant on the same management cluster."""

from support.files import PLATFORM, edited
from talos_tenants.deferred import fill
from talos_tenants.plan.platform import plan_platform_of

WALLED = edited(
    PLATFORM,
    {
        "edition": 2,
        "platformStacks": ["platform*"],
        "tenants.acme.gpus": ["nvidia.com/*"],
        "tenants.rival": {**PLATFORM["tenants"]["acme"], "namespace": "tenant-rival", "stacks": ["rival-*"]},
    },
)
PLATFORM_STACK = {"managementCluster": "dc1"}


def platform_plan(files, holders=None, config=PLATFORM_STACK):
    files.write("platform", config)
    fleet = files.fleet()
    return plan_platform_of(fleet, "platform", fleet.config("platform"), holders)


def platform_bodies(files, kind=None, **more):
    return [fill(item.body) for item in platform_plan(files, **more).objects if kind in (None, item.kind)]
