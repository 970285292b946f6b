"""Reaches a stack's namespace on its management cluster."""

from talos_tenants.live.client import Api
from talos_tenants.live.deployed import Deployed
from talos_tenants.live.preflight import check_namespace
from talos_tenants.plan.fleet import Fleet


def connect(fleet: Fleet, stack: str) -> Deployed:
    site = fleet.site(stack)
    deployed = Deployed(Api.connect(fleet.platform.context_of(site.management_name)), site)
    check_namespace(deployed)
    return deployed
