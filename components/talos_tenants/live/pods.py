"""Why a Deployment's newest pods do not serve."""

import re
from dataclasses import dataclass

from talos_tenants.live.client import POD
from talos_tenants.live.deployed import Deployed
from talos_tenants.trees import Tree, dig

_BAD_FLAG = re.compile(
    r"unknown (shorthand )?flag|invalid argument .* for \"-|flag provided but not defined"
    r"|unrecognized feature gate|not in the list of known controllers"
)
# Only these lines are quoted, because an API server's output also holds its audit log.
_LAST_WORDS = re.compile(r'^(?:Error: |E\d{4} .*"command failed" err=|F\d{4} [^\]]*\] |panic: )(.*)', re.M)
_HOPELESS_RESTARTS = {"kube-apiserver": 3}
"""The other containers also exit while they wait for the API server."""
_LONGEST_QUOTE = 400


@dataclass(frozen=True)
class Obstacle:
    reason: str
    final: bool = False
    """Waiting will not remove it."""


def _is_current(pod: Tree, template: Tree) -> bool:
    """Whether it was made from this template. Admission may have added to it."""

    def arguments(body: Tree) -> dict[str, object]:
        return {container["name"]: container.get("args") for container in body["spec"]["containers"]}

    marks = [
        dig(template, "metadata", key, default={}).items() <= dig(pod, "metadata", key, default={}).items()
        for key in ("labels", "annotations")
    ]
    same_arguments = arguments(template).items() <= arguments(pod).items()
    return all(marks) and same_arguments and not dig(pod, "metadata", "deletionTimestamp")


def _crash(deployed: Deployed, pod: Tree, status: Tree) -> Obstacle | None:
    ended = dig(status, "state", "terminated") or dig(status, "lastState", "terminated")
    if not ended or (status.get("ready") and "running" in status["state"]):
        return None
    name, container = pod["metadata"]["name"], status["name"]
    previous = "false" if "terminated" in status["state"] else "true"
    log = deployed.api.log(deployed.site.namespace, name, container, previous=previous, tailLines="400")
    said = [*_LAST_WORDS.findall(log), *filter(_BAD_FLAG.search, log.splitlines()[:1])]
    cause = said[-1][:_LONGEST_QUOTE] if said else f"{ended.get('reason', 'Error')}, exit {ended['exitCode']}"
    # The count covers the pod's whole life, so it says little about a container that runs now.
    limit = _HOPELESS_RESTARTS.get(container)
    is_hopeless = "running" not in status["state"] and limit is not None and status["restartCount"] >= limit
    logs = f"kubectl logs -n {deployed.site.namespace} {name} -c {container} --previous"
    return Obstacle(
        f"{container} exits at start: {cause} (`{logs}`)", is_hopeless or bool(_BAD_FLAG.search(cause))
    )


def why_not_serving(deployed: Deployed, deployment: Tree) -> Obstacle | None:
    selector = ",".join(map("=".join, deployment["spec"]["selector"]["matchLabels"].items()))
    pods = [pod for pod in deployed.items(POD, selector) if _is_current(pod, deployment["spec"]["template"])]
    statuses = [
        (pod, status) for pod in pods for status in dig(pod, "status", "containerStatuses", default=[])
    ]
    # The API server first, since the others fail when it does.
    statuses.sort(key=lambda found: found[1]["name"] != "kube-apiserver")
    if crashes := [crash for pod, status in statuses if (crash := _crash(deployed, pod, status))]:
        return next((crash for crash in crashes if crash.final), crashes[0])
    for _, status in statuses:
        if message := dig(status, "state", "waiting", "message"):
            return Obstacle(f"{status['name']} cannot start: {message}")
    for pod in pods:
        conditions, name = dig(pod, "status", "conditions", default=[]), pod["metadata"]["name"]
        if not any((each["type"], each["status"]) == ("Ready", "True") for each in conditions):
            logs = f"see `kubectl logs -n {deployed.site.namespace} {name} --all-containers`"
            return Obstacle(f"the pod {name} is not ready: {deployed.last_warning(pod) or logs}")
    for condition in dig(deployment, "status", "conditions", default=[]):
        if (condition["type"], condition["status"]) == ("ReplicaFailure", "True"):
            return Obstacle(f"its pods cannot be made: {condition['message']}")
    return None
