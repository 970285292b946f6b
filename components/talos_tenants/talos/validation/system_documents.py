"""The document kinds for registries, logs, extensions and the rest of the system."""

import re
from collections.abc import Iterator

from talos_tenants.talos.validation.cel import CONDITION, SCORE
from talos_tenants.talos.validation.shapes import (
    Checked,
    Fault,
    Fields,
    ListOf,
    MapOf,
    Required,
    Scalar,
    Shape,
    Since,
    at_least_one,
    at_most_one,
)
from talos_tenants.talos.validation.values import (
    FLAG,
    HOST_AND_PORT,
    PERIOD,
    TEN_SECONDS_OR_MORE,
    TEXT,
    TEXTS,
    is_on,
    matching,
    text,
    url,
)
from talos_tenants.trees import Tree


def _pem(what: str, label: str) -> Scalar:
    block = re.compile(rf"-----BEGIN {label}-----[A-Za-z0-9+/=\s]{{40,}}-----END ")
    return text(f"{what} in PEM, and not in base64", block.search)


def _has_one_verdict(rule: Tree) -> Iterator[Fault]:
    verdicts = [is_on(rule.get("skip")), is_on(rule.get("deny")), "keyless" in rule, "publicKey" in rule]
    if sum(verdicts) != 1:
        yield Fault((), "needs exactly one of skip, deny, keyless and publicKey. Keep one.")


_NAME: Fields = {"name": Required(TEXT)}
_CERTIFICATE = _pem("a certificate", "CERTIFICATE")
_PRIVATE_KEY = _pem("a private key", "[A-Z0-9 ]{0,20}PRIVATE KEY")
_KEYLESS = Checked(
    {"issuer": Required(TEXT), "subject": TEXT, "subjectRegex": TEXT}, at_least_one("subject", "subjectRegex")
)
_VERIFICATION: Fields = {
    "deny": FLAG,
    "image": Required(TEXT),
    "keyless": _KEYLESS,
    "publicKey": {"certificate": Required(TEXT)},
    "skip": FLAG,
}
_MIRROR: Fields = {"overridePath": FLAG, "url": Required(url("an http:// or https:// URL", "https?:.*"))}
_VARIABLE = matching("letters, digits and _, with no digit first", r"[A-Za-z_]\w*")

SYSTEM_DOCUMENTS: dict[str, Shape] = {
    "EnvironmentConfig": Since("v1.13.0", {"variables": MapOf(TEXT, _VARIABLE)}),
    "EventSinkConfig": {"endpoint": Required(HOST_AND_PORT)},
    "ExtensionServiceConfig": Checked(
        {
            **_NAME,
            "configFiles": ListOf({"content": Required(TEXT), "mountPath": Required(TEXT)}),
            "environment": TEXTS,
        },
        at_least_one("configFiles", "environment"),
    ),
    "ImageVerificationConfig": Since("v1.13.0", {"rules": ListOf(Checked(_VERIFICATION, _has_one_verdict))}),
    "KmsgLogConfig": {
        **_NAME,
        "url": Required(
            url(
                "a URL with a port and no path, like tcp://192.0.2.1:5044",
                r"(tcp|udp)://[^/]*:[0-9]+/?([?#].*)?",
            )
        ),
    },
    "OOMConfig": {
        "cgroupRankingExpression": SCORE,
        "sampleInterval": PERIOD,
        "strictCgroupClassOrdering": Since("v1.13.4", FLAG, backported_to="v1.12.9"),
        "triggerExpression": CONDITION,
    },
    "PCIDriverRebindConfig": {"name": TEXT, "targetDriver": TEXT},
    "RegistryAuthConfig": Checked(
        {**_NAME, "auth": TEXT, "identityToken": TEXT, "password": TEXT, "username": TEXT},
        at_most_one("username", "identityToken", "auth"),
    ),
    "RegistryMirrorConfig": {**_NAME, "endpoints": ListOf(_MIRROR), "skipFallback": FLAG},
    "RegistryTLSConfig": {
        **_NAME,
        "ca": _CERTIFICATE,
        "clientIdentity": {"cert": Required(_CERTIFICATE), "key": Required(_PRIVATE_KEY)},
        "insecureSkipVerify": FLAG,
    },
    "SideroLinkConfig": {
        "apiUrl": Required(
            url("an https:// or grpc:// URL with no path", r"(https|grpc)://[^/?#]*/?([?#].*)?")
        ),
        "uniqueToken": TEXT,
    },
    "TrustedRootsConfig": {"certificates": TEXT, "name": TEXT},
    "WatchdogTimerConfig": {"device": Required(TEXT), "timeout": TEN_SECONDS_OR_MORE},
}
