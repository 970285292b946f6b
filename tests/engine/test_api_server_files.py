"""A real kube-apiserver on the generated authentication and audit files and flags."""

import json
import ssl
import time

import httpx2
import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from support.files import SMALL
from support.project import eventually
from support.stacks import OIDC
from support.web import serving
from talos_tenants.deferred import fill
from talos_tenants_cli.sandbox.api_server import SandboxServer
from talos_tenants_cli.sandbox.authority import write_certificates

KEY = rsa.generate_private_key(65537, 2048)


@pytest.fixture
def issuer(tmp_path):
    """A stand-in, which serves discovery and one key."""
    write_certificates(tmp_path)

    def answer(path, _):
        key = {**jwt.algorithms.RSAAlgorithm.to_jwk(KEY.public_key(), as_dict=True), "alg": "RS256"}
        return {"keys": [key]} if path == "/keys" else {"issuer": url, "jwks_uri": f"{url}/keys"}

    with serving(answer, tmp_path) as url:
        yield url


def test_a_token_gets_its_role_loses_it_and_is_audited(files, issuer, programs, tmp_path, request):
    oidc = {**OIDC, "issuerUrl": issuer, "certificateAuthority": (tmp_path / "ca.crt").read_text()}
    audit = {"rules": [{"level": "Metadata", "users": ["ada@example.org"]}]}
    cluster = files.plan(SMALL, {"cluster.oidc": oidc, "cluster.audit": audit}).cluster
    bodies = {(item.kind, item.name): fill(item.body) for item in cluster.objects}
    plane = bodies["KamajiControlPlane", "acme-test"]["spec"]
    volumes = {
        volume["name"]: volume["secret"]["secretName"] for volume in plane["deployment"]["extraVolumes"]
    }
    for mount in plane["apiServer"]["extraVolumeMounts"]:
        (folder := tmp_path / mount["mountPath"][1:]).mkdir(parents=True)
        for name, text in bodies["Secret", volumes[mount["name"]]]["data"].items():
            (folder / name).write_text(text)

    server = SandboxServer(tmp_path / "server", programs)
    request.addfinalizer(server.stop)
    api = server.start(
        "tenant", [flag.replace("=/etc/", f"={tmp_path}/etc/") for flag in plane["apiServer"]["extraArgs"]]
    )

    def bind(cluster):
        for body in cluster.tenant_objects:
            if body["metadata"]["name"] in [f"talos-tenants:oidc:{role}" for role in ("admin", "view")]:
                api.apply(body)

    def status(groups, audience="kubernetes"):
        claims = {
            "iss": issuer,
            "aud": audience,
            "exp": time.time() + 600,
            "email": "ada@example.org",
            "groups": groups,
        }
        headers = {"Authorization": f"Bearer {jwt.encode(claims, KEY, 'RS256')}"}
        trust = ssl.create_default_context(cafile=server.folder / "ca.crt")
        return httpx2.get(f"{api.http.base_url}/api/v1/secrets", headers=headers, verify=trust).status_code

    bind(cluster)
    eventually(lambda: status(["platform"]) == 200)
    assert status(["others"]) == 403
    assert status(["platform"], "another-client") == 401
    assert status(["system:masters"]) == 401
    bind(files.plan(SMALL, {"cluster.oidc": {**oidc, "access": OIDC["access"][1:]}}).cluster)
    eventually(lambda: status(["platform"]) == 403)
    lines = [
        json.loads(line)
        for line in (server.folder / "kube-apiserver.log").read_text().splitlines()
        if line.startswith('{"kind":"Event"')
    ]
    assert {(line["user"]["username"], line["requestURI"]) for line in lines} == {
        ("ada@example.org", "/api/v1/secrets")
    }
