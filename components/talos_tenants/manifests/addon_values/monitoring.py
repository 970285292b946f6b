"""Metrics, logs and the vertical pod autoscaler."""

from talos_tenants.manifests.addon_values.context import AddonContext
from talos_tenants.manifests.workloads import ANY_TAINT
from talos_tenants.trees import Tree, dig


def _host(context: AddonContext, service: str) -> str:
    management = context.site.management
    return f"{service}.{management.monitoring_namespace}.svc.{management.domain}"


def upstream_metrics_server(_: AddonContext) -> Tree:
    # Kubelets sign their own serving certificates.
    return {"args": ["--kubelet-insecure-tls"]}


def cozystack_agents(context: AddonContext) -> Tree:
    cluster, tenant = context.cluster.name, context.cluster.namespace
    streams = "stream,kubernetes_pod_name,kubernetes_container_name,kubernetes_namespace_name"
    output = (
        "[OUTPUT]\n    Name http\n    Match kube.*\n"
        f"    Host {_host(context, 'vlinsert-generic')}\n    Port 9481\n    Compress gzip\n"
        f"    URI /insert/jsonline?_stream_fields={streams}&_msg_field=log&_time_field=date\n"
        "    Format json_lines\n    Json_date_format iso8601\n"
    )
    filters = (
        "[FILTER]\n    Name kubernetes\n    Match kube.*\n    Merge_Log On\n"
        "[FILTER]\n    Name nest\n    Match *\n    Operation lift\n    Nested_under kubernetes\n"
        "    Add_prefix kubernetes_\n"
        f"[FILTER]\n    Name modify\n    Match *\n    Add tenant {tenant}\n    Add cluster {cluster}\n"
    )
    metrics: Tree = {"externalLabels": {"cluster": cluster}}
    # The chart's own addresses follow `global.target`, so a stack that sets it has chosen where metrics go.
    if not dig(context.settings.monitoring_agents.values, "global", "target"):
        url = f"http://{_host(context, 'vminsert-shortterm')}:8480/insert/0/prometheus"
        metrics["remoteWrite"] = {"urls": [url]}
    return {
        # The label `tenant` comes from here, whatever `externalLabels` says.
        "global": {"target": tenant},
        "vmagent": metrics,
        "fluent-bit": {"config": {"outputs": output, "filters": filters}, "tolerations": ANY_TAINT},
    }


def log_agent(_: AddonContext) -> Tree:
    # The chart's default output is an Elasticsearch that nobody has, and Talos has no systemd journal.
    tail = (
        "[INPUT]\n    Name tail\n    Path /var/log/containers/*.log\n    multiline.parser "
        "cri\n    Tag kube.*\n"
    )
    config = {"inputs": tail, "outputs": "[OUTPUT]\n    Name null\n    Match *\n"}
    return {"config": config, "tolerations": ANY_TAINT}


def _history(context: AddonContext) -> Tree:
    if "monitoringAgents" not in context.enabled:
        # Cozystack's default is the root tenant's metrics, where this cluster has none.
        return {"storage": "checkpoint"}
    cluster = context.cluster
    selector = f'job="kube-state-metrics", tenant="{cluster.namespace}", cluster="{cluster.name}"'
    return {
        "storage": "prometheus",
        "prometheus-address": f"http://{_host(context, 'vmselect-shortterm')}:8481/select/0/prometheus/",
        "metric-for-pod-labels": f"kube_pod_labels{{{selector}}}[8d]",
    }


def wrapped_vertical_autoscaler(context: AddonContext) -> Tree:
    own_charts = (chart for chart in context.settings.charts.values() if chart.enabled is not False)
    has_cert_manager = "certManager" in context.enabled or any(c.chart == "cert-manager" for c in own_charts)
    return {
        "admissionController": {"tls": {"certManagerEnabled": has_cert_manager}},
        "recommender": {"extraArgs": _history(context)},
    }
