"""The API server's authentication and audit files, and kubeconfigs for people."""

import json
from dataclasses import dataclass

from talos_tenants.deferred import Computed, encoded
from talos_tenants.records import ClusterRecord
from talos_tenants.spec.api_server import Oidc
from talos_tenants.spec.cluster import ClusterSettings
from talos_tenants.spec.site import Site
from talos_tenants.talos.identity import ADMIN_KUBECONFIG, KUBERNETES_CA
from talos_tenants.trees import Tree, compact, dig
from talos_tenants.yaml_text import dump, load_all


@dataclass(frozen=True, slots=True)
class ConfigFile:
    volume: str
    suffix: str
    """Of its Secret's name."""
    content: Tree
    flag: str
    more_flags: tuple[str, ...] = ()

    @property
    def directory(self) -> str:
        return f"/etc/kubernetes/{self.volume}"

    @property
    def flags(self) -> list[str]:
        return [f"{self.flag}={self.directory}/config.yaml", *self.more_flags]


def keycloak_client_id(cluster: ClusterRecord) -> str:
    return f"{cluster.namespace}-{cluster.name}"


def authentication_config(site: Site, cluster: ClusterRecord, oidc: Oidc) -> Tree:
    header = {"apiVersion": "apiserver.config.k8s.io/v1beta1", "kind": "AuthenticationConfiguration"}
    if oidc.config:
        return {**header, **oidc.config}
    issuer = {"url": oidc.issuer_url, "audiences": [oidc.client_id]}
    authenticator: Tree = {
        "claimMappings": {
            "username": {"claim": oidc.username_claim, "prefix": ""},
            "groups": {"claim": oidc.groups_claim, "prefix": ""},
        },
        # Names are not prefixed, so without this an issuer could hand out system:masters.
        "userValidationRules": [
            {
                "expression": "!user.username.startsWith('system:') "
                "&& user.groups.all(group, !group.startsWith('system:'))",
                "message": "names under system: are reserved",
            }
        ],
    }
    if oidc.keycloak:
        issuer = {"url": site.management.keycloak_url, "audiences": [keycloak_client_id(cluster)]}
        groups = [f"{cluster.namespace}-{level}" for level in ("view", "use", "admin", "super-admin")]
        authenticator["claimValidationRules"] = [
            {
                "expression": (
                    f"has(claims.groups) && dyn(claims.groups).exists(g, g in {json.dumps(groups)})"
                ),
                "message": f"not a member of {cluster.namespace}",
            }
        ]
    authenticator["issuer"] = compact({**issuer, "certificateAuthority": oidc.certificate_authority})
    return {**header, "jwt": [authenticator]}


def config_files(site: Site, cluster: ClusterRecord, settings: ClusterSettings) -> list[ConfigFile]:
    files = []
    if settings.oidc:
        content = authentication_config(site, cluster, settings.oidc)
        files.append(
            ConfigFile("authentication-config", "oidc-authn-config", content, "--authentication-config")
        )
    if settings.audit:
        rules = [rule.model_dump(by_alias=True, exclude_defaults=True) for rule in settings.audit.rules]
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules}
        flags = settings.control_plane.api_server.extra_args
        to_stdout = () if any(f.startswith("--audit-log-path") for f in flags) else ("--audit-log-path=-",)
        files.append(ConfigFile("audit-policy", "audit-policy", policy, "--audit-policy-file", to_stdout))
    return files


def oidc_kubeconfig(site: Site, cluster: ClusterRecord, oidc: Oidc) -> Computed:
    """For `kubectl oidc-login`. It holds no secret."""
    issuer = dig(authentication_config(site, cluster, oidc), "jwt", 0, "issuer", default={})
    args = [
        "oidc-login",
        "get-token",
        f"--oidc-issuer-url={dig(issuer, 'url')}",
        f"--oidc-client-id={dig(issuer, 'audiences', 0)}",
        *(["--oidc-extra-scope=email"] if oidc.username_claim == "email" else []),
    ]
    login = {"apiVersion": "client.authentication.k8s.io/v1beta1", "command": "kubectl", "args": args}
    server = {"server": cluster.url, "certificate-authority-data": encoded(KUBERNETES_CA)}
    name = cluster.name
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": name, "cluster": server}],
        "users": [{"name": f"{name}-oidc", "user": {"exec": login}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": f"{name}-oidc"}}],
        "current-context": name,
    }
    return Computed(config, dump)


def admin_kubeconfig(server: str | None) -> Computed:
    """Kamaji's, pointed at `server`, or left with the address that Kamaji found."""

    def pointed(text: str) -> str:
        config = load_all(text)[0]
        for entry in config["clusters"]:
            entry["cluster"]["server"] = server or entry["cluster"]["server"]
        return dump(config)

    return Computed(ADMIN_KUBECONFIG, pointed, preview=str)
