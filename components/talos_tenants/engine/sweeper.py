"""Removes a cluster's volumes and load balancers at teardown.

`pulumi destroy` runs no program, and the controllers that made these objects set no owner on them. A
dynamic resource is the one thing that Pulumi calls then. State refers to these classes by name.
"""

import sys
from typing import Any

import pulumi
from pulumi import dynamic


class SweeperProvider(dynamic.ResourceProvider):
    serialize_as_secret_always = False

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        return dynamic.CreateResult(f"{props['namespace']}/{props['cluster']}", props)

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        # Never a replacement, which would sweep a living cluster.
        return dynamic.DiffResult(changes=_olds.get("context") != _news.get("context"))

    def update(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.UpdateResult:
        return dynamic.UpdateResult(_news)

    def delete(self, _id: str, _props: dict[str, Any]) -> None:
        from talos_tenants.live.client import CONFIG_MAP, SECRET, Api
        from talos_tenants.live.leftovers import leftovers
        from talos_tenants.manifests.control_plane import join_record_name
        from talos_tenants.manifests.objects import CLUSTER, POOL

        # This runs in a process of its own, where Pulumi would print a refusal with its traceback.
        sys.tracebacklimit = 0
        api, namespace, cluster = Api.connect(_props["context"]), _props["namespace"], _props["cluster"]
        # A teardown has removed the join record by now. With it there, only this resource is being dropped.
        if api.get(SECRET, namespace, join_record_name(cluster)):
            return
        if api.items(CONFIG_MAP, namespace, f"{CLUSTER}={cluster},{POOL}"):
            raise pulumi.RunError(
                f"{cluster} still has pools, so it and its volumes stay. Destroy those first."
            )
        for item in leftovers(api, namespace, cluster):
            api.delete(item)


class Sweeper(dynamic.Resource, module="talos-tenants", name="Sweeper"):
    def __init__(
        self, name: str, context: str, namespace: str, cluster: str, opts: pulumi.ResourceOptions
    ) -> None:
        super().__init__(
            SweeperProvider(), name, {"context": context, "namespace": namespace, "cluster": cluster}, opts
        )
