"""All that differs between Cozystack's releases of the controllers and upstream's."""

from talos_tenants.manifests.profiles.contract import Profile
from talos_tenants.manifests.profiles.cozystack import Cozystack
from talos_tenants.manifests.profiles.stock import Stock
from talos_tenants.spec.site import Site

PROFILES: dict[str, Profile] = {"cozystack": Cozystack(), "stock": Stock()}


def profile_of(site: Site) -> Profile:
    return PROFILES[site.management.profile]
