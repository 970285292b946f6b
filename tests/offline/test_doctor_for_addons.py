"""What `doctor` says of a management cluster's Gateway, Flux and Cilium."""

import pytest

from support.files import PLATFORM, edited
from support.stacks import GATEWAY
from talos_tenants.live.doctor import Examination
from talos_tenants.spec.platform import PlatformFile

WITH_GATEWAY = {"managementClusters.dc1.gateway": GATEWAY}
ROUTES = "tlsroutes.gateway.networking.k8s.io"
TLS = {
    "name": "tls",
    "port": 443,
    "protocol": "TLS",
    "tls": {"mode": "Passthrough"},
    "allowedRoutes": {"namespaces": {"from": "All"}},
}


class Holding:
    """A server with only these objects, by name, which remembers the kinds that it was asked about."""

    def __init__(self, objects):
        home = {"metadata": {"name": "tenant-acme", "labels": {"tier": "paid"}}}
        self.objects, self.asked = {"tenant-acme": home, **objects}, []

    def get(self, kind, namespace, name):
        self.asked += [kind[0], name]
        return self.objects.get(name)

    def items(self, kind, namespace=None):
        return []

    def may(self, verb, group, resource, namespace):
        self.asked.append(group)
        return True


def findings(api, edits=None):
    platform = PlatformFile.model_validate(edited(PLATFORM, edits or {}))
    return {finding.check: finding for finding in Examination(api, platform, "dc1").run()}


def crd(version, spec=None):
    schema = {"openAPIV3Schema": {"properties": {"spec": {"properties": spec}}}}
    return {"spec": {"versions": [{"name": version, "served": True, "schema": schema}]}}


def selecting(selector):
    return {"allowedRoutes": {"namespaces": {"from": "Selector", "selector": selector}}}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({}, None),
        ({"name": "tls-api"}, "does not have it"),
        ({"tls": {"mode": "Terminate"}}, "does not pass TLS through"),
        ({"port": 8443}, "on port 443"),
        ({"allowedRoutes": {"namespaces": {"from": "Same"}}}, "no routes from tenant-acme"),
        (selecting({"matchLabels": {"tier": "paid"}}), None),
        (selecting({"matchLabels": {"tier": "free"}}), "no routes from tenant-acme"),
        (selecting({"matchExpressions": [{"key": "tier", "operator": "In", "values": ["paid"]}]}), None),
        (selecting({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}), "no routes from"),
    ],
)
def test_a_listener_passes_only_if_it_would_take_tenants_tls(change, fault):
    gateway = {"metadata": {"namespace": "gateways"}, "spec": {"listeners": [TLS | change]}}
    found = findings(Holding({"public": gateway}), WITH_GATEWAY)["listener tls"]
    assert found.state == ("failed" if fault else "ok")
    assert (fault or "") in found.detail


def test_a_missing_gateway_fails():
    assert findings(Holding({}), WITH_GATEWAY)["Gateway public"].state == "failed"


def test_a_gateway_api_from_before_tlsroute_v1_fails():
    found = findings(Holding({ROUTES: crd("v1alpha2")}), WITH_GATEWAY)["TLSRoute v1"]
    assert "upgrade Gateway API 1.5" in found.detail


def test_with_no_gateway_in_the_platform_file_nothing_of_that_api_is_asked():
    api = Holding({})
    findings(api)
    assert api.asked and not [text for text in api.asked if "gateway" in text]


@pytest.mark.parametrize(("field", "state"), [("strategy", "ok"), ("remediation", "failed")])
def test_a_flux_that_cannot_retry_fails(field, state):
    api = Holding(
        {"helmreleases.helm.toolkit.fluxcd.io": crd("v2", {"install": {"properties": {field: {}}}})}
    )
    assert findings(api)["RetryOnFailure"].state == state


@pytest.mark.parametrize(
    ("config", "port", "state"),
    [
        ({"tunnel-protocol": "vxlan"}, 8472, "warning"),
        ({"tunnel-port": "8473"}, 8473, "warning"),
        ({"tunnel-protocol": "geneve"}, 6081, "ok"),
    ],
)
def test_a_cilium_that_tunnels_on_a_tenants_port_is_warned_of(config, port, state):
    api = Holding({"cilium-config": {"data": {"routing-mode": "tunnel", **config}}})
    assert findings(api)[f"tunnel port {port}"].state == state
