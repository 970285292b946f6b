"""An API server that lists namespaces, and proxies that lead to it, all on loopback."""

import json
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler
from urllib.parse import parse_qsl, urlsplit

from talos_tenants_cli.sandbox.authority import issue

AUTHORITY = issue("CN=cluster-ca")
NAMESPACES = "/api/v1/namespaces"
HANG_UP = (0, {})
_DISCOVERY = {
    "/api": {"kind": "APIVersions", "versions": ["v1"]},
    "/apis": {"kind": "APIGroupList", "apiVersion": "v1", "groups": []},
    "/api/v1": {
        "kind": "APIResourceList",
        "groupVersion": "v1",
        "resources": [{"name": "namespaces", "namespaced": False, "kind": "Namespace", "verbs": ["list"]}],
    },
}


@dataclass
class Seen:
    method: str
    query: dict
    headers: Message
    body: bytes
    common_name: str | None


class _Listener(ThreadingHTTPServer):
    def __init__(self, handler, folder, certified_for):
        super().__init__(("127.0.0.1", 0), handler)
        self.url = f"http{'s' if certified_for else ''}://127.0.0.1:{self.server_port}"
        if certified_for:
            pair, file = issue("CN=server", AUTHORITY, certified_for), folder / f"{self.server_port}.pem"
            file.write_text(pair.certificate + pair.key)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(file)
            context.load_verify_locations(cadata=AUTHORITY.certificate)
            context.verify_mode = ssl.CERT_OPTIONAL
            self.socket = context.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)

    def handle_error(self, request, client_address):
        """A client that does not trust the server hangs up, which some tests are about."""


@contextmanager
def running(listener):
    with listener:
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield listener
        finally:
            listener.shutdown()


class _JsonHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        url = urlsplit(self.path)
        peer = self.connection.getpeercert() if isinstance(self.connection, ssl.SSLSocket) else None
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = peer["subject"][0][0][1] if peer else None
        seen = Seen(self.command, dict(parse_qsl(url.query)), self.headers, body, name)
        status, headers, answer = self.server.answer(url.path, seen)
        if not status:
            self.close_connection = True
            return
        content = json.dumps(answer).encode()
        self.send_response(status)
        for header in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PATCH = do_GET

    def log_message(self, *_):
        pass


def _failure(status, headers):
    return status, headers, {"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status}


class ApiServer(_Listener):
    def __init__(self, folder, certified_for=("127.0.0.1",), prefix=""):
        super().__init__(_JsonHandler, folder, certified_for)
        self.prefix = prefix
        self.names = ["default"]
        self.failures = []
        """A status and headers for each of the next requests. None lets one through."""
        self.seen = []
        """The requests for namespaces, without kubectl's discovery."""

    def answer(self, path, seen):
        for known, document in _DISCOVERY.items():
            if path == self.prefix + known:
                return 200, {}, document
        if not path.startswith(self.prefix + NAMESPACES):
            return _failure(404, {})
        self.seen.append(seen)
        if self.failures and (failure := self.failures.pop(0)):
            return _failure(*failure)
        start = int(seen.query.get("continue", 0))
        end = start + int(seen.query.get("limit", len(self.names)))
        page = {
            "kind": "NamespaceList",
            "apiVersion": "v1",
            "metadata": {"continue": str(end)} if end < len(self.names) else {},
            "items": [{"metadata": {"name": name}} for name in self.names[start:end]],
        }
        return 200, {}, page


class Issuer(_Listener):
    """An OpenID provider that answers a refresh with `tokens`."""

    def __init__(self, folder, tokens):
        super().__init__(_JsonHandler, folder, ("127.0.0.1",))
        self.tokens, self.takes_basic_auth, self.seen = tokens, True, []

    def answer(self, path, seen):
        if path == "/.well-known/openid-configuration":
            return 200, {}, {"token_endpoint": f"{self.url}/token"}
        self.seen.append(seen)
        if not self.tokens or ("Authorization" in seen.headers and not self.takes_basic_auth):
            return 400, {}, {"error": "invalid_grant"}
        return 200, {}, {"access_token": "unused", "token_type": "Bearer", **self.tokens}


def _relay(client, port):
    with socket.create_connection(("127.0.0.1", port)) as upstream, suppress(OSError):
        other = {client: upstream, upstream: client}
        while True:
            for source in select.select(list(other), [], [])[0]:
                if not (data := source.recv(1 << 16)):
                    return
                other[source].sendall(data)


class ConnectHandler(_JsonHandler):
    def do_CONNECT(self):
        self.server.hosts.append(self.path.rpartition(":")[0])
        self.server.authorization = self.headers["Proxy-Authorization"]
        self.send_response(200)
        self.end_headers()
        self.close_connection = True
        _relay(self.connection, self.server.upstream_port)


class SocksHandler(StreamRequestHandler):
    """SOCKS5 with no sign-in, for targets that are given by name."""

    def handle(self):
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.server.hosts.append(self.rfile.read(self.rfile.read(5)[4]).decode())
        self.rfile.read(2)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        _relay(self.connection, self.server.upstream_port)


class Proxy(_Listener):
    """Leads to `upstream`, whichever host is asked for."""

    def __init__(self, folder, upstream, handler=ConnectHandler, certified_for=()):
        super().__init__(handler, folder, certified_for)
        self.upstream_port, self.hosts, self.authorization = upstream.server_port, [], None
