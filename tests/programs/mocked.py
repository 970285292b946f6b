"""Builds a cluster under Pulumi's mocks, and prints the inputs of each type of resource."""

import asyncio
import json
import sys

import pulumi

from talos_tenants import NodePool, TalosPKI, TenantControlPlane
from talos_tenants.encoding import b64

KUBECONFIG = {"clusters": [{"cluster": {"server": "https://a", "certificate-authority-data": b64("a CA")}}]}
OUTPUTS = {
    "RandomBytes": {"base64": "bytes-that-a-mock-calls-random-0000"},
    "PrivateKey": {"privateKeyPem": "the key"},
    "CertRequest": {"certRequestPem": "the request"},
    "LocallySignedCert": {"certPem": "the certificate", "validityEndTime": "2027-01-01T00:00:00Z"},
    "Cluster": {"metadata": {"uid": "0"}},
    "Secret": {"data": {"admin.conf": b64(json.dumps(KUBECONFIG))}},
    "Service": {"spec": {"clusterIP": "10.96.0.5"}},
    "LaunchTemplate": {"latestVersion": 7},
    "InstanceTemplate": {"selfLinkUnique": "the template's link"},
}
registered = {}


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        registered[args.typ] = args.inputs
        return f"{args.name}-id", OUTPUTS.get(args.typ.rpartition(":")[2], {})

    def call(self, args):
        return {}


@pulumi.runtime.test
def build(wanted):
    pki = TalosPKI("pki", {"namespace": "tenant", "cluster_name": "mocked", "settings": wanted["pki"]})
    site = {"namespace": "tenant", "management_cluster": wanted["management"]}
    plane = TenantControlPlane("plane", {"site": site, "pki": pki, "settings": wanted["cluster"]})
    for name, settings in wanted["pools"].items():
        NodePool(name, {"control_plane": plane, "settings": settings, "locations": wanted["locations"]})
    return pki.talosconfigs.apply(lambda configs: registered.update(talosconfigs=configs))


asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks(), preview=False)
build(json.loads(sys.argv[1]))
print(json.dumps(registered))
