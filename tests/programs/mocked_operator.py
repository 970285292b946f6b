"""Registers a cluster that has an operator under Pulumi's mocks, and prints each type that gets through."""

import asyncio
import json
import sys

import pulumi

from talos_tenants import TalosPKI, TenantControlPlane


class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        print(args.typ, flush=True)
        return f"{args.name}-id", {"privateKeyPem": "the key", "certRequestPem": "the request"}

    def call(self, args):
        return {}


@pulumi.runtime.test
def build(wanted):
    settings = {"operators": [{"name": "ops", "role": "os:reader"}]}
    pki = TalosPKI("pki", {**wanted["pki"], "settings": settings})
    TenantControlPlane("plane", {"site": wanted["site"], "pki": pki, "settings": wanted["settings"]})


asyncio.set_event_loop(asyncio.new_event_loop())
pulumi.runtime.set_mocks(Mocks(), stack="own", preview=False)
build(json.loads(sys.argv[1]))
