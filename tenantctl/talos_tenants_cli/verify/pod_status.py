"""Why a pod does not run, from its status and its events."""

from talos_tenants.views.objects import Condition
from talos_tenants.views.pods import ContainerState, PodView
from talos_tenants_cli.verify.results import quoted
from talos_tenants_cli.verify.tenant_api import TenantApi

_HOPELESS = ("ImagePullBackOff", "InvalidImageName", "CreateContainerConfigError")


def _container_states(pod: PodView) -> list[ContainerState]:
    """Of those that wait, or have ended badly."""
    states = [container.waiting or container.ended for container in (*pod.init_containers, *pod.containers)]
    return [state for state in states if state and state.exit_code != 0]


def is_hopeless(pod: PodView) -> bool:
    """Whether waiting longer would be in vain."""
    return pod.phase == "Failed" or any(state.reason in _HOPELESS for state in _container_states(pod))


def why_not_running(pod: PodView) -> str:
    placing = pod.condition("PodScheduled")
    sources: list[ContainerState | Condition | PodView] = [*_container_states(pod)]
    sources.append(placing if placing and placing.status == "False" else pod)
    for source in sources:
        if source.reason:
            return quoted(": ".join(filter(None, [source.reason, source.message])))
    if not pod.node_name:
        return "no scheduler has placed it"
    return "it runs, and is not ready" if pod.phase == "Running" else "no kubelet has started it"


def last_warning(tenant: TenantApi, namespace: str, name: str) -> str | None:
    selector = f"involvedObject.name={name},type=Warning"
    events = tenant.items(("v1", "Event"), namespace, fieldSelector=selector)
    latest = max(events, key=lambda event: event.get("lastTimestamp") or "", default=None)
    return quoted(f"{latest.get('reason')}: {latest.get('message')}") if latest else None
