"""Where the hairpin add-on sends pods, and what it leaves behind."""

import pytest

from support.stacks import EVERYTHING, ON_BOTH_PROFILES, chart_values, release
from talos_tenants.spec.problems import Refused
from talos_tenants.trees import dig


@pytest.mark.parametrize(("stack", "home"), [("acme-a", "ingress-nginx"), ("globex-a", "cozy-ingress-nginx")])
def test_an_nginx_that_expects_no_proxy_header_is_reached_directly(files, stack, home):
    plan = files.plan(EVERYTHING, {"cluster.edition": 1}, stack)
    assert chart_values(plan, "ouroboros")["proxy"] == {"enabled": False}
    patch = dig(release(plan, "ouroboros"), "postRenderers", 0, "kustomize", "patches", 0, "patch")
    assert f"--proxy-fqdn=ingress-nginx-controller.{home}.svc.cluster.local." in patch


@pytest.mark.parametrize(
    "edits",
    [
        {"cluster.addons.ingressNginx.values.controller.config.use-proxy-protocol": "true"},
        {"cluster.addons.hairpin.values.proxy.target.serviceName": "another"},
    ],
    ids=["nginx expects it", "the stack names a target"],
)
def test_the_proxy_stays_where_its_header_is_wanted(files, edits):
    plan = files.plan(EVERYTHING, edits)
    assert chart_values(plan, "ouroboros")["proxy"]["enabled"]
    assert "postRenderers" not in release(plan, "ouroboros")


def test_the_hosts_of_gateways_are_not_sent_to_nginx(files):
    assert chart_values(files.plan(EVERYTHING), "ouroboros")["controller"]["gatewayApi"] == {"enabled": False}


@ON_BOTH_PROFILES
def test_coredns_reads_the_rewrites_only_while_the_add_on_is_on(files, stack):
    plan = files.plan(EVERYTHING, None, stack)
    controller = chart_values(plan, "ouroboros")["controller"]
    written = controller["corednsImport"]["configmap"]
    assert controller["mode"] == "coredns-import"
    assert ("ConfigMap", written) in {(b["kind"], b["metadata"]["name"]) for b in plan.cluster.tenant_objects}
    assert written in str(chart_values(plan, "coredns")["extraVolumes"])
    without = files.plan(EVERYTHING, {"cluster.addons.hairpin.enabled": False}, stack)
    assert written not in str(chart_values(without, "coredns"))


@ON_BOTH_PROFILES
def test_edition_1_leaves_coredns_as_it_is(files, stack):
    on, off = (
        files.plan(EVERYTHING, {"cluster.edition": 1, "cluster.addons.hairpin.enabled": enabled}, stack)
        for enabled in (True, False)
    )
    assert release(on, "coredns") == release(off, "coredns")


def test_coredns_values_that_drop_the_import_are_refused(files):
    with pytest.raises(Refused, match=r"coredns\.values\.servers.*/etc/coredns/custom/\*\.override"):
        files.plan(EVERYTHING, {"cluster.addons.coredns.values.servers": [{"port": 53}]})


def test_coredns_values_that_keep_the_import_are_taken(files):
    servers = [{"plugins": [{"name": "import", "parameters": "/etc/coredns/custom/*.override"}]}]
    plan = files.plan(EVERYTHING, {"cluster.addons.coredns.values.servers": servers})
    assert chart_values(plan, "coredns")["servers"] == servers
