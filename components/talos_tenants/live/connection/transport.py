"""Makes the HTTP client of a context."""

import threading

import httpx2

from talos_tenants.live.connection.credentials import Credential, CredentialSource, Fixed, SignInFailed
from talos_tenants.live.connection.documents import Unusable
from talos_tenants.live.connection.entries import Cluster, inline_or_file
from talos_tenants.live.connection.kubeconfig import Context, blaming
from talos_tenants.live.connection.proxies import proxy_for
from talos_tenants.live.connection.retries import Retrying
from talos_tenants.live.connection.tls import tls_context
from talos_tenants.live.connection.users import impersonation, source_of

_REQUEST_SECONDS = 30


class _SigningIn(httpx2.BaseTransport):
    """A transport and not an `Auth`, because a new client certificate needs new connections."""

    def __init__(self, url: httpx2.URL, cluster: Cluster, authority: bytes, source: CredentialSource) -> None:
        self._url, self._cluster, self._authority, self._source = url, cluster, authority, source
        # Those of an earlier certificate stay open, since a watch may still read from one.
        self._pools: dict[bytes, httpx2.HTTPTransport] = {}
        self._lock = threading.Lock()

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        credential = self._source.credential()
        response = self._send(request, credential)
        if response.status_code != 401:
            return response
        try:
            renewed = self._source.credential(rejected=credential)
        except SignInFailed:
            response.close()
            raise
        if renewed == credential:
            return response
        response.close()
        return self._send(request, renewed)

    def _send(self, request: httpx2.Request, credential: Credential) -> httpx2.Response:
        if credential.authorization:
            request.headers["Authorization"] = credential.authorization
        if self._cluster.tls_server_name:
            request.extensions["sni_hostname"] = self._cluster.tls_server_name
        try:
            pool = self._pool(credential.key_pair)
        except Unusable as error:
            raise SignInFailed(f"{error}. Check the context with `kubectl config view`.") from None
        return pool.handle_request(request)

    def _pool(self, key_pair: bytes) -> httpx2.HTTPTransport:
        with self._lock:
            if key_pair not in self._pools:
                trust = tls_context(self._authority, key_pair, insecure=self._cluster.insecure)
                proxy = proxy_for(self._url, self._cluster.proxy_url, trust)
                self._pools[key_pair] = httpx2.HTTPTransport(verify=trust, proxy=proxy)
            return self._pools[key_pair]

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close()


def _server_url(server: str) -> httpx2.URL:
    try:
        url = httpx2.URL(server if "://" in server else f"http://{server}")
    except httpx2.InvalidURL:
        raise Unusable("server is no URL") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise Unusable("server is no http or https URL")
    return url.copy_with(query=None, fragment=None)


def open_client(context: Context) -> httpx2.Client:
    """Its requests raise `SignInFailed` besides httpx2's errors."""
    cluster, folder = context.cluster, context.cluster_source.parent
    with blaming(f"the cluster of {context.name}: ", context.cluster_source):
        url = _server_url(cluster.server)
        authority = inline_or_file(
            "certificate-authority", cluster.authority_data, cluster.authority_file, folder
        )
    with blaming(f"the user {context.user_name}: ", context.user_source):
        # Like kubectl, we send no credentials in the clear.
        source = source_of(context, authority) if url.scheme == "https" else Fixed(Credential())
    headers = impersonation(context.user)
    if cluster.disable_compression:
        headers.append(("Accept-Encoding", "identity"))
    return httpx2.Client(
        base_url=url,
        headers=httpx2.Headers(headers, encoding="utf-8"),
        timeout=_REQUEST_SECONDS,
        transport=Retrying(_SigningIn(url, cluster, authority, source)),
        trust_env=False,
    )
