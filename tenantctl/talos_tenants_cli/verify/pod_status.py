"""Why a pod does not run, from its status and its events."""

from talos_tenants.trees import Tree, dig
from talos_tenants_cli.verify.results import quoted
from talos_tenants_cli.verify.target import condition
from talos_tenants_cli.verify.tenant_api import TenantApi

_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")


def _container_states(pod: Tree) -> list[Tree]:
    """Of those that wait, or have ended badly."""
    status = pod.get("status", {})
    containers = [*status.get("initContainerStatuses", []), *status.get("containerStatuses", [])]
    states = [dig(item, "state", "waiting") or dig(item, "state", "terminated") for item in containers]
    return [state for state in states if state and state.get("exitCode") != 0]


def is_hopeless(pod: Tree) -> bool:
    """Whether waiting longer would be in vain."""
    reasons = [state.get("reason") for state in _container_states(pod)]
    return dig(pod, "status", "phase") == "Failed" or any(reason in _HOPELESS for reason in reasons)


def why_not_running(pod: Tree) -> str:
    placing = condition(pod, "PodScheduled")
    for state in [
        *_container_states(pod),
        placing if placing.get("status") == "False" else pod.get("status"),
    ]:
        if state and state.get("reason"):
            return quoted(": ".join(filter(None, [state["reason"], state.get("message")])))
    if not dig(pod, "spec", "nodeName"):
        return "no scheduler has placed it"
    return (
        "it runs, and is not ready"
        if dig(pod, "status", "phase") == "Running"
        else "no kubelet has started it"
    )


def last_warning(tenant: TenantApi, namespace: str, name: str) -> str | None:
    selector = f"involvedObject.name={name},type=Warning"
    events = tenant.items(("v1", "Event"), namespace, fieldSelector=selector)
    latest = max(events, key=lambda event: event.get("lastTimestamp") or "", default=None)
    return quoted(f"{latest.get('reason')}: {latest.get('message')}") if latest else None
