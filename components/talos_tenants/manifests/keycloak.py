"""The client that lets a cluster's people sign in through Cozystack's Keycloak."""

from talos_tenants.manifests.objects import Object, ObjectMaker


def keycloak_client(maker: ObjectMaker, client: str) -> list[Object]:
    api, scope = "v1.edp.epam.com/v1", f"{client}-audience"
    realm = {"name": "keycloakrealm-cozy", "kind": "ClusterKeycloakRealm"}
    claims = {f"{token}.token.claim": "true" for token in ("id", "access", "introspection")}
    mapper = {
        "name": "audience",
        "protocol": "openid-connect",
        "protocolMapper": "oidc-audience-mapper",
        "config": {"included.client.audience": client, **claims},
    }
    scope_spec = {
        "name": scope,
        "realmRef": realm,
        "protocol": "openid-connect",
        "attributes": {"include.in.token.scope": "true"},
        "protocolMappers": [mapper],
    }
    client_spec = {
        "clientId": client,
        "name": client,
        "realmRef": realm,
        "public": True,
        "directAccess": False,
        "advancedProtocolMappers": True,
        "redirectUris": ["http://localhost:8000", "http://localhost:18000"],
        "defaultClientScopes": ["groups", scope],
        "attributes": {"pkce.code.challenge.method": "S256", "post.logout.redirect.uris": "+"},
    }
    return [
        Object("oidc", maker.body(api, "KeycloakClientScope", scope, spec=scope_spec)),
        Object("oidc", maker.body(api, "KeycloakClient", client, spec=client_spec)),
    ]
