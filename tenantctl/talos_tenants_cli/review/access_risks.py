"""Changes to who gets into a cluster, to what they may do, and to the record that is kept of them."""

from collections.abc import Iterator

from talos_tenants.manifests.kamaji import DISABLE_PLUGINS, NODE_RESTRICTION
from talos_tenants.spec.api_server import Component, Oidc
from talos_tenants.spec.cluster import ClusterSettings
from talos_tenants.spec.problems import listing
from talos_tenants.trees import TreePath
from talos_tenants_cli.review.outcome import Risk
from talos_tenants_policy.risk_kinds import RiskKind

_ADMITS_OTHERS = "changes who is taken for a user"
_AUTHORIZES = "changes what users may do"
_FLAGS_THAT_DECIDE = {
    "--token-auth-file": _ADMITS_OTHERS,
    "--client-ca-file": _ADMITS_OTHERS,
    "--service-account-key-file": _ADMITS_OTHERS,
    "--authentication-token-webhook-config-file": _ADMITS_OTHERS,
    "--requestheader-client-ca-file": _ADMITS_OTHERS,
    "--requestheader-allowed-names": _ADMITS_OTHERS,
    "--authorization-config": _AUTHORIZES,
    "--authorization-policy-file": _AUTHORIZES,
    "--authorization-webhook-config-file": _AUTHORIZES,
    "--authorization-always-allow-paths": _AUTHORIZES,
}
"""Any new value counts, since what it leads to is in no file here."""
_TRUE = ("1", "t", "true")
"""As Go reads a boolean, in lower case."""


def _flags(component: Component) -> dict[str, str]:
    parts = (flag.partition("=") for flag in component.extra_args)
    return {name: value if has_value else "true" for name, has_value, value in parts}


def _listed(component: Component, name: str) -> set[str]:
    values = (flag.partition("=")[2] for flag in component.extra_args if flag.partition("=")[0] == name)
    return {item for value in values for item in value.split(",") if item}


def _weakenings(old: Component, new: Component) -> Iterator[str]:
    before, after = _flags(old), _flags(new)

    def is_on(flags: dict[str, str], name: str) -> bool:
        """Each of these is on while it is omitted."""
        return flags.get(name, "true").lower() in _TRUE

    for name, harm in _FLAGS_THAT_DECIDE.items():
        if name in after and before.get(name) != after[name]:
            yield f"{name} {harm}."
    anonymous = "--anonymous-auth"
    if is_on(after, anonymous) and (
        not is_on(before, anonymous) or anonymous in after.keys() - before.keys()
    ):
        yield f"{anonymous} lets in requests that have no credentials."
    if is_on(before, "--service-account-lookup") and not is_on(after, "--service-account-lookup"):
        yield "--service-account-lookup is turned off, so deleted tokens go on working."
    modes = "--authorization-mode"
    if added := _listed(new, modes) - _listed(old, modes) - {"Node", "RBAC"}:
        yield f"{modes} lets {listing(added)} allow what RBAC does not."
    if disabled := _listed(new, DISABLE_PLUGINS) - _listed(old, DISABLE_PLUGINS):
        yield f"{DISABLE_PLUGINS} turns off {listing(disabled)}."


def flag_risks(old: ClusterSettings, new: ClusterSettings) -> Iterator[Risk]:
    before = old.control_plane.by_key()
    for key, component in new.control_plane.by_key().items():
        if isinstance(component, Component):
            path: TreePath = ("cluster", "controlPlane", key, "extraArgs")
            yield from (Risk(RiskKind.ACCESS, path, text) for text in _weakenings(before[key], component))


def _administrators(oidc: Oidc | None) -> set[str]:
    entries = [entry for entry in oidc.access if entry.role == "admin"] if oidc else []
    return {f"the user {entry.user}" if entry.user else f"the group {entry.group}" for entry in entries}


def _talos_administrators(settings: ClusterSettings) -> set[str]:
    return {operator.name for operator in settings.pki.operators if operator.role == "os:admin"}


def _is_audited(settings: ClusterSettings) -> bool:
    """The first match decides, so nothing is logged after a rule that silences every request."""
    for rule in settings.audit.rules if settings.audit else ():
        if rule.level != "None":
            return True
        if not any(rule.model_dump(exclude={"level", "omit_stages"}).values()):
            break
    return False


def _admits_others(old: Oidc | None, new: Oidc | None) -> bool:
    """A first issuer gives nobody a right, unless a whole `config` maps its claims as it likes."""
    if new is None:
        return False
    return bool(new.config) if old is None else old.model_copy(update={"access": new.access}) != new


def access_risks(old: ClusterSettings, new: ClusterSettings) -> Iterator[Risk]:
    for subject in sorted(_administrators(new.oidc) - _administrators(old.oidc)):
        yield Risk(RiskKind.ACCESS, ("cluster", "oidc", "access"), f"{subject} becomes cluster-admin.")
    if _admits_others(old.oidc, new.oidc):
        message = "another issuer, client or claim decides who the cluster's users are."
        yield Risk(RiskKind.ACCESS, ("cluster", "oidc"), message)
    if old.oidc and not new.oidc:
        message = "sign-in by OIDC is removed, so its users are locked out."
        yield Risk(RiskKind.ACCESS, ("cluster", "oidc"), message)
    had, has = (set(side.control_plane.api_server.admission_plugins) for side in (old, new))
    if dropped := had - has - {NODE_RESTRICTION}:
        path = ("cluster", "controlPlane", "apiServer", "admissionPlugins")
        yield Risk(RiskKind.ACCESS, path, f"admissionPlugins no longer turns on {listing(dropped)}.")
    for name in sorted(_talos_administrators(new) - _talos_administrators(old)):
        message = f"the operator {name} becomes os:admin on every node."
        yield Risk(RiskKind.ACCESS, ("cluster", "pki", "operators"), message)
    if _is_audited(old) and not _is_audited(new):
        yield Risk(RiskKind.ACCESS, ("cluster", "audit"), "the audit log is turned off.")
    yield from flag_risks(old, new)
