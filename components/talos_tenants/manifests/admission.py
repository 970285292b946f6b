"""Admission policies, which hold even for a `pulumi up` with no policy pack."""

import json
from typing import Any

from talos_tenants.manifests.objects import CLUSTER, JOINS, LATCH, OWNER, Object, ObjectMaker, Stage
from talos_tenants.manifests.placement import placement_of
from talos_tenants.spec.platform import SchedulingClass
from talos_tenants.trees import Tree, dig

API = "admissionregistration.k8s.io/v1"
DELETION_GUARD = "talos-tenants-deletion-guard"
_POD_SPECS = {
    ("infrastructure.cluster.x-k8s.io", "kubevirtmachinetemplates"): (
        "spec.template.spec.virtualMachineTemplate.spec.template.spec"
    ),
    ("controlplane.cluster.x-k8s.io", "kamajicontrolplanes"): "spec.deployment",
}


def _policy(maker: ObjectMaker, name: str, policy: Tree, binding: Tree) -> list[Object]:
    binding = {"policyName": name, "validationActions": ["Deny"], **binding}
    kind = "ValidatingAdmissionPolicy"
    return [
        Object(
            name,
            maker.body(API, kind, name, namespace=None, spec={"failurePolicy": "Fail", **policy}),
            Stage.MAIN,
        ),
        Object(name, maker.body(API, f"{kind}Binding", name, namespace=None, spec=binding)),
    ]


def _matching(group: str, resource: str, *operations: str, **more: Any) -> Tree:
    rule = {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": list(operations),
        "resources": [resource],
    }
    # Written out, because the server fills them in and treats the whole block as one value.
    defaults = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
    return {**defaults, "resourceRules": [{**rule, "scope": "*"}], **more}


def deletion_guard(maker: ObjectMaker) -> list[Object]:
    """Refuses to delete a cluster's latch while a pool of another stack joins that cluster."""
    policy = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "matchConstraints": _matching(
            "", "configmaps", "DELETE", objectSelector={"matchLabels": {LATCH: "true"}}
        ),
        "validations": [
            {
                "expression": f"params.metadata.labels['{JOINS}'] != oldObject.metadata.labels['{CLUSTER}']",
                "messageExpression": f"'a pool of the stack ' + params.metadata.annotations['{OWNER}']"
                " + ' joins this cluster. Destroy that stack first.'",
            }
        ],
    }
    joined = {"matchExpressions": [{"key": JOINS, "operator": "Exists"}]}
    return _policy(
        maker, DELETION_GUARD, policy, {"paramRef": {"selector": joined, "parameterNotFoundAction": "Allow"}}
    )


def _literal(value: Any) -> str:
    """CEL wants the entries of a literal to have one type, which `dyn` gives them."""
    if isinstance(value, dict):
        return (
            "dyn({" + ", ".join(f"{json.dumps(key)}: {_literal(item)}" for key, item in value.items()) + "})"
        )
    if isinstance(value, list):
        return f"dyn([{', '.join(map(_literal, value))}])"
    return f"dyn({json.dumps(value)})"


def scheduling_guard(maker: ObjectMaker, namespace: str, allowed: dict[str, SchedulingClass]) -> list[Object]:
    """Compares the fields that decide which nodes a pod may use."""
    fields: dict[str, Any] = {"nodeSelector": {}, "tolerations": [], "affinity.nodeAffinity": {}}
    placements = [placement_of(scheduling, {}) for scheduling in allowed.values()]
    permitted = [
        [dig(found, *name.split("."), default=empty) for name, empty in fields.items()]
        for found in placements
    ]
    objects = []
    for (group, resource), pod in _POD_SPECS.items():

        def placement(root: str, pod: str = pod) -> str:
            reads = (
                f"{root}.?{f'{pod}.{name}'.replace('.', '.?')}.orValue({_literal(empty)})"
                for name, empty in fields.items()
            )
            return f"[{', '.join(f'dyn({read})' for read in reads)}]"

        # An adopted object keeps the placement that it came with.
        unchanged = f"oldObject != null && {placement('oldObject')} == variables.placement"
        policy = {
            "matchConstraints": _matching(
                group,
                resource,
                "CREATE",
                "UPDATE",
                namespaceSelector={"matchLabels": {"kubernetes.io/metadata.name": namespace}},
            ),
            "variables": [{"name": "placement", "expression": placement("object")}],
            "validations": [
                {
                    "expression": (
                        f"({unchanged}) || {_literal(permitted)}.exists(p, p == dyn(variables.placement))"
                    ),
                    "message": (
                        f"scheduling-class-allowed: this tenant may use only {', '.join(sorted(allowed))}"
                    ),
                }
            ],
        }
        objects += _policy(maker, f"talos-tenants-{namespace}-{resource}", policy, {})
    return objects
