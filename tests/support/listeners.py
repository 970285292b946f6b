"""Small servers on loopback, for the stand-ins around a tenant cluster."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import ThreadingTCPServer


@contextmanager
def listening(address, port, handle):
    """Calls `handle(connection)` for each client. Yields the port."""

    class Server(ThreadingTCPServer):
        allow_reuse_address = daemon_threads = True
        request_queue_size = 64

        def finish_request(self, connection, _):
            with suppress(OSError):
                handle(connection)

    with Server((address, port), None) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()


def relay(connection, port):
    """As a load balancer does, to a port of 127.0.0.1."""
    with socket.create_connection(("127.0.0.1", port)) as backend:
        backend.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while True:
            for source in select.select([connection, backend], [], [])[0]:
                if not (data := source.recv(65536)):
                    return
                (backend if source is connection else connection).sendall(data)
