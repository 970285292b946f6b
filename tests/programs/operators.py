"""Builds a Talos identity under Pulumi's mocks for each list of operators, and prints their credentials."""

import asyncio
import json
import sys

import pulumi

from talos_tenants import TalosPKI

SEED = "an-example-seed-that-guards-nothing-0001"
OUTPUTS = {"privateKeyPem": "the key", "certRequestPem": "the request", "certPem": "the certificate"}
identities = json.loads(sys.argv[1])
seen = {name: {} for name in identities}


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        if args.typ.startswith("tls:"):
            seen[args.name.partition("-")[0]][args.typ] = args.inputs
        return f"{args.name}-id", OUTPUTS

    def call(self, args):
        return {}


def exported(name, operators):
    site = {"namespace": "tenant", "cluster_name": "mocked", "seed": SEED}
    pki = TalosPKI(name, {**site, "settings": {"operators": operators}})
    return pki.talosconfigs.apply(lambda configs: seen[name].update(talosconfigs=configs))


@pulumi.runtime.test
def build():
    return pulumi.Output.all(*(exported(name, operators) for name, operators in identities.items()))


asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks(), preview=False)
build()
print(json.dumps(seen))
