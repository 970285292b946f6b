"""The switches and values of a cluster's add-ons."""

from typing import Any, Literal

from talos_tenants.spec.fields import (
    IN_PLACE,
    REQUIRED,
    BaseUrl,
    HostPattern,
    Model,
    Name,
    Text,
    Token,
    setting,
)


class Addon(Model):
    enabled: bool | None = setting(None, "Whether it is installed.", IN_PLACE)
    values: dict[str, Any] = setting(dict, "Helm values, merged over ours. They take `fromSecret`.", IN_PLACE)


class IngressNginx(Addon):
    expose: Literal["proxied", "loadBalancer"] = setting(
        "proxied", "Through the management cluster's ingress, or by a LoadBalancer Service.", IN_PLACE
    )
    hosts: list[HostPattern] = setting(list, "The hosts to proxy.", IN_PLACE)


class Chart(Addon):
    repository: BaseUrl = setting(REQUIRED, "An https:// or oci:// chart repository.", IN_PLACE)
    chart: Token = setting(REQUIRED, "The chart's name there.", IN_PLACE)
    version: Text = setting(REQUIRED, "The chart's version.", IN_PLACE)
    namespace: Name | None = setting(None, "In the tenant cluster. The key when omitted.", IN_PLACE)
    depends_on: list[Text] = setting(list, "Add-ons or charts to install first, by key.", IN_PLACE)


def _addon(description: str) -> Any:
    return setting(Addon, description, IN_PLACE)


class Addons(Model):
    cilium: Addon = _addon("The pod network. On by default.")
    coredns: Addon = _addon("Cluster DNS. On by default.")
    metrics_server: Addon = _addon("Resource metrics. On by default.")
    snapshot_crds: Addon = _addon("The volume snapshot API. On by default.")
    csi: Addon = _addon("Volumes from the management cluster's storage. On by default.")
    cloud_controller: Addon = _addon("LoadBalancer Services; `values` go to its cloud config. On by default.")
    cert_manager: Addon = _addon("cert-manager.")
    gateway_api: Addon = _addon("The Gateway API's CRDs, served by Cilium.")
    ingress_nginx: IngressNginx = setting(IngressNginx, "On pools with the role `ingress-nginx`.", IN_PLACE)
    gpu_operator: Addon = _addon("NVIDIA's operator, with its driver installer off.")
    hami: Addon = _addon("GPU sharing. Needs `gpuOperator`.")
    velero: Addon = _addon("Backups.")
    vertical_pod_autoscaler: Addon = _addon("The vertical pod autoscaler.")
    monitoring_agents: Addon = _addon("Metrics and log agents.")
    hairpin: Addon = _addon("Lets pods reach their own ingress hosts. Needs `ingressNginx`.")
    charts: dict[Name, Chart] = setting(dict, "Charts of the tenant's own, on unless disabled.", IN_PLACE)
