"""Passes TCP connections on to a port on loopback, as a Service or a load balancer would."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

NewSocket = Callable[[], socket.socket]
"""`socket.socket` for this machine's network, or `socket_inside` for the private one."""


@dataclass(frozen=True)
class RelayTarget:
    port: int
    network: NewSocket = socket.socket


def _copy(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


class Relay:
    def __init__(
        self, network: NewSocket, address: str, port: int, choose: Callable[[str], RelayTarget | None]
    ) -> None:
        """`choose` is asked for each connection, with the address that was dialled."""
        self._choose, self._listener = choose, network()
        try:
            self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            self._listener.bind((address, port))
        except OSError:
            self._listener.close()
            raise
        self._listener.listen(128)
        self.port = int(self._listener.getsockname()[1])
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self) -> None:
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(
                    target=self._pass_on, args=(self._listener.accept()[0],), daemon=True
                ).start()

    def _pass_on(self, caller: socket.socket) -> None:
        with caller, suppress(OSError):
            if (target := self._choose(caller.getsockname()[0])) is None:
                return
            with target.network() as callee:
                callee.connect(("127.0.0.1", target.port))
                for end in (caller, callee):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                back = threading.Thread(target=_copy, args=(callee, caller), daemon=True)
                back.start()
                _copy(caller, callee)
                back.join()
