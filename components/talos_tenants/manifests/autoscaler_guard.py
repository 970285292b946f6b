"""Lets a tenant's deployer write its autoscalers beside the platform's credentials, and nothing else there.

RBAC names the objects that it may read. Admission holds what it writes to what the platform planned.
"""

import re
from collections.abc import Sequence

from talos_tenants.deferred import Computed
from talos_tenants.encoding import b64
from talos_tenants.manifests.admission import (
    IS_PREVIEW,
    LONGEST_EXPRESSION,
    exact_pattern,
    literal,
    matching,
    named_expressions,
    policy_with_binding,
    refusals,
)
from talos_tenants.manifests.objects import OWNER, TENANT, Object, ObjectMaker, Stage
from talos_tenants.manifests.rbac import role_with_binding, rule, service_account
from talos_tenants.manifests.workloads import INPUTS_HASH
from talos_tenants.trees import Tree

HOLDS_CREDENTIALS = "talos-tenants.io/credentials"
"""On a namespace. It stays there, so the guard outlasts a Role in a namespace that is no longer used."""
_POD_DEFAULTS = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "securityContext": {},
    "terminationGracePeriodSeconds": 30,
}
_CONTAINER_DEFAULTS = {
    "imagePullPolicy": "IfNotPresent",
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
}
_SECRET_MODE = 0o644
_CHANGES_CONTENT = " || ".join(
    f"dyn(object).?{path} != dyn(oldObject).?{path}"
    for path in ("spec", "data", "metadata.?labels", "metadata.?annotations")
)
_OUR_KEYS = "^(talos-tenants[.]io/|pulumi[.]com/|app[.]kubernetes[.]io/managed-by$)"


def _argument_pattern(argument: str) -> str:
    """A pool's bounds and its timeout change with no change to the platform's stack."""
    pattern = re.sub(r"^--nodes=\d+:\d+:", "--nodes=[0-9]+:[0-9]+:", exact_pattern(argument))
    return "^" + re.sub(r"^(--max-node-provision-time=).*", r"\1[0-9hms]+", pattern) + "$"


def _image_pattern(image: str) -> str:
    """Any release since 1.30, since the tag follows the cluster's version."""
    if release := re.fullmatch(r"(.*):v1\.\d+\.\d+", image):
        return f"^{exact_pattern(release[1])}:v1[.][3-9][0-9][.][0-9]+$"
    return f"^{exact_pattern(image)}$"


def pin_of(deployment: Object, secret: Object) -> Tree:
    """What admission compares an autoscaler with, as the API server will have filled it in."""
    spec = deployment.body["spec"]
    pod = dict(spec["template"]["spec"])
    (main,) = map(dict, pod.pop("containers"))
    pod["volumes"] = [{**v, "secret": {**v["secret"], "defaultMode": _SECRET_MODE}} for v in pod["volumes"]]
    files: dict[str, Computed] = secret.body["data"]
    return {
        "id": f"{deployment.namespace}/{deployment.name}",
        "stack": deployment.body["metadata"]["annotations"][OWNER],
        "selector": spec["selector"],
        "labels": spec["template"]["metadata"]["labels"],
        "image": _image_pattern(main.pop("image")),
        "arguments": [_argument_pattern(argument) for argument in main.pop("args")],
        "container": {**_CONTAINER_DEFAULTS, **main},
        "pod": {**_POD_DEFAULTS, **pod},
        "files": sorted(files),
        # A kubeconfig or a cloud's config file can name a server to send the credentials to.
        "texts": {name: b64(file.source) for name, file in files.items() if isinstance(file.source, str)},
    }


def _equal_but_for(found: str, wanted: str, *keys: str) -> str:
    return (
        f"{found}.all(k, k in {list(keys)} || k in {wanted})"
        f" && {wanted}.all(k, k in {found} && {found}[k] == {wanted}[k])"
    )


def _only_our(field: str) -> str:
    """Other controllers act on labels and annotations, and some of them copy Secrets."""
    return (
        f"object.metadata.?{field}.orValue({{}}).all(k, k.matches('{_OUR_KEYS}') || oldObject != null"
        f" && oldObject.metadata.?{field}[?k] == optional.of(object.metadata.{field}[k]))"
    )


def _conditions(home: str) -> dict[str, str]:
    def of_writes(condition: str) -> str:
        return f"!variables.isPinned || ({condition})"

    def of_kind(kind: str, condition: str) -> str:
        return of_writes(f"request.kind.kind != '{kind}' || ({condition})")

    def of_pods(condition: str) -> str:
        kept = "oldObject != null && oldObject.spec.template.spec == variables.pod"
        return of_kind("Deployment", f"{kept} || ({condition})")

    def is_owned(root: str) -> str:
        return f"{root}.metadata.?annotations[?'{OWNER}'].orValue('') == variables.pin.stack"

    def is_marked(root: str) -> str:
        return f"{root}.metadata.?labels[?'{TENANT}'].orValue('') == '{home}'"

    annotations = [INPUTS_HASH, "kubectl.kubernetes.io/restartedAt"]
    return {
        f"it is not marked as an autoscaler of {home}": (
            f"request.operation != 'DELETE' || {is_marked('oldObject')}"
        ),
        "the platform's stack has planned no such autoscaler": (
            "request.operation == 'DELETE' || variables.isPinned"
        ),
        "it belongs to another stack or tenant": of_writes(
            f"{is_owned('object')} && {is_marked('object')} && (oldObject == null || {is_owned('oldObject')})"
        ),
        "it has labels or annotations that are not an autoscaler's": of_writes(
            f"{_only_our('labels')} && {_only_our('annotations')}"
        ),
        "its type or files differ from what the platform's stack has planned": of_kind(
            "Secret",
            "object.type == 'Opaque' && object.data.all(k, k in variables.pin.files)"
            " && variables.pin.texts.all(k, k in object.data && object.data[k] == variables.pin.texts[k])",
        ),
        "its replicas, selector or pod's metadata differ from what the platform's stack has planned": of_kind(
            "Deployment",
            "object.spec.replicas <= 1 && object.spec.selector == variables.pin.selector"
            " && object.spec.template.metadata.labels == variables.pin.labels"
            f" && object.spec.template.metadata.?annotations.orValue({{}}).all(k, k in {annotations})",
        ),
        "its pod differs from what the platform's stack has planned": of_pods(
            "size(variables.pod.containers) == 1 && variables.main.image.matches(variables.pin.image)"
            f" && {_equal_but_for('variables.pod', 'variables.pin.pod', 'containers')}"
            f" && {_equal_but_for('variables.main', 'variables.pin.container', 'image', 'args')}"
        ),
        "its node groups or arguments differ from what the platform's stack has planned": of_pods(
            "size(variables.main.args) == size(variables.pin.arguments) && variables.pin.arguments.all("
            "p, variables.main.args.exists(a, a.matches(p) && !a.contains('$(')))"
        ),
    }


def _chunks(pins: Sequence[Tree]) -> list[list[Tree]]:
    """Each fits into one expression."""
    chunks: list[list[Tree]] = []
    room = 0
    for pin in pins:
        size = len(literal([pin]))
        if size > room:
            chunks.append([])
            room = LONGEST_EXPRESSION
        chunks[-1].append(pin)
        room -= size
    return chunks


def autoscaler_guard(maker: ObjectMaker, home: str, account: str, pins: Sequence[Tree]) -> list[Object]:
    """It is in place a stage before the Role that it confines, and is deleted after it."""
    lists = {f"pins{number}": literal(chunk) for number, chunk in enumerate(_chunks(pins))}
    every = " + ".join(f"variables.{name}" for name in lists) or "dyn([])"
    policy = {
        "matchConstraints": matching(
            [("", "secrets"), ("apps", "deployments")],
            "CREATE",
            "UPDATE",
            "DELETE",
            namespaceSelector={"matchLabels": {HOLDS_CREDENTIALS: "true"}},
        ),
        "matchConditions": named_expressions(
            {
                "deployer": f"request.userInfo.username == 'system:serviceaccount:{home}:{account}'",
                "no-preview": f"!({IS_PREVIEW})",
                # Before each update, Pulumi patches the old object's field managers.
                "a-change": f"request.operation != 'UPDATE' || {_CHANGES_CONTENT}",
            }
        ),
        "variables": named_expressions(
            {
                **lists,
                "found": f"({every}).filter(p, p.id == request.namespace + '/' + request.name)",
                "isPinned": "request.operation != 'DELETE' && size(variables.found) == 1",
                "pin": "variables.found[0]",
                "pod": "object.spec.template.spec",
                "main": "variables.pod.containers[0]",
            }
        ),
        "validations": refusals(_conditions(home)),
    }
    return policy_with_binding(maker, f"talos-tenants-{home}-autoscalers", policy, {}, Stage.INPUTS)


def autoscaler_rights(
    maker: ObjectMaker, home: str, account: str, namespace: str, names: list[str]
) -> list[Object]:
    """Nothing on Secrets goes without a name: a list, a watch and even a refused patch can read one."""
    verbs = ["get", "create", "patch", "delete"]
    named = [rule("", ["secrets"], verbs, names), rule("apps", ["deployments"], verbs, names)]
    # An autoscaler that is no longer planned has lost its name here, and must still be deleted.
    rules = [*(named if names else []), rule("apps", ["deployments"], ["delete"])]
    subjects = [service_account(account, home)]
    return role_with_binding(maker, f"{namespace}.{home}", f"{account}-{home}", rules, subjects, namespace)
