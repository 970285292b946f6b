"""Checks a LoadBalancer Service, from this machine to a pod."""

from ipaddress import ip_address

import httpx2

from talos_tenants.live.client import SERVICE
from talos_tenants.manifests.objects import CAPI_CLUSTER
from talos_tenants_cli.verify import probe_objects
from talos_tenants_cli.verify.answers import UNCOMPRESSED, RequestFailed, read_at_most
from talos_tenants_cli.verify.pod_status import last_warning
from talos_tenants_cli.verify.probes import Bench
from talos_tenants_cli.verify.results import LOAD_BALANCER, Result, quoted
from talos_tenants_cli.verify.target import balancer_addresses
from talos_tenants_cli.verify.waiting import attempts

CONTROLLER = "kccm"
_NAME = "outside"
_DIAL_SECONDS = 5
_NO_ROUTE = "no route"


def _addresses(bench: Bench) -> list[str] | Result:
    """As the management cluster has them. The tenant can write any address into its own Service."""
    twin_of = (
        f"{CAPI_CLUSTER}={bench.target.record.name},cluster.x-k8s.io/tenant-service-name={_NAME},"
        f"cluster.x-k8s.io/tenant-service-namespace={bench.namespace}"
    )
    twins, given, shown = [], [], []
    for _ in attempts(bench.options.timeout):
        twins = bench.target.deployed.items(SERVICE, twin_of)
        given = balancer_addresses(twins[0]) if twins else []
        shown = balancer_addresses(bench.tenant.get(SERVICE, bench.namespace, _NAME))
        if given and set(given) == set(shown):
            return given
    if not twins:
        reason = last_warning(bench.tenant, bench.namespace, _NAME) or "no controller has answered"
        return LOAD_BALANCER.failed(
            f"the management cluster got no Service for it ({reason})",
            f"the cloud controller is down, or a quota refuses it. Read the log of {CONTROLLER}.",
        )
    if not given:
        return LOAD_BALANCER.failed(
            "its Service on the management cluster gets no address",
            "no load balancer serves the management cluster, or its addresses are used up. Check its pools.",
        )
    return LOAD_BALANCER.failed(
        f"it has the address {given[0]}, but the tenant's Service shows {quoted(', '.join(shown)) or 'none'}",
        f"{CONTROLLER} is stuck, or a controller in the tenant took the Service. Read {CONTROLLER}'s log.",
    )


def _fault(address: str, words: list[str]) -> str | None:
    url = probe_objects.url(address, "word")
    try:
        # No proxy, whose own answer would be taken for the load balancer's.
        with httpx2.stream(
            "GET", url, headers=UNCOMPRESSED, timeout=_DIAL_SECONDS, trust_env=False
        ) as answer:
            word = read_at_most(answer, 64).decode(errors="replace").strip()
    except httpx2.ConnectTimeout:
        return _NO_ROUTE
    except (httpx2.HTTPError, RequestFailed) as error:
        return _NO_ROUTE if "unreachable" in str(error) else quoted(str(error) or type(error).__name__)
    return None if word in words else "something other than the pods answers"


def _is_private(address: str) -> bool:
    try:
        return not ip_address(address).is_global
    except ValueError:
        return False


def check_load_balancer(bench: Bench) -> list[Result]:
    on_vms = {probe_objects.ON_VM: "true"}
    bench.tenant.create(probe_objects.service(bench.namespace, _NAME, "LoadBalancer", on_vms))
    addresses = _addresses(bench)
    if isinstance(addresses, Result):
        return [addresses]
    address, words, fault = addresses[0], [probe.word for probe in bench.probes], None
    # A cloud's load balancer shows its address long before it serves.
    for _ in attempts(bench.options.settle_time if _is_private(address) else bench.options.timeout):
        if not (fault := _fault(address, words)):
            return [LOAD_BALANCER.passed(f"a pod answers this machine at {address}")]
    if fault == _NO_ROUTE and _is_private(address):
        return [
            LOAD_BALANCER.not_checked(
                f"it got the private address {address}, which is silent from this machine. "
                "Run this from inside that network to tell whether it serves."
            )
        ]
    return [
        LOAD_BALANCER.failed(
            f"no pod answers at {address}, port {probe_objects.PORT} ({fault})",
            "the address is not announced, a firewall closes the port, or the VMs' node ports are closed. "
            "Look at the endpoints of its Service beside the control plane.",
        )
    ]
