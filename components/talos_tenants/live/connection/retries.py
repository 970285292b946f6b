"""Repeats a request when the server asks for that, and a second one can do no harm."""

from time import sleep

import httpx2

_MOST_RETRIES, _MOST_SECONDS = 10, 60
_MOST_DROPS, _SECONDS_AFTER_DROP = 2, 0.5
_DROPPED = (httpx2.ReadError, httpx2.WriteError, httpx2.RemoteProtocolError)
_REPEATABLE = ("GET", "PUT", "PATCH", "DELETE")
"""Our patches are merges and applies, which say what shall be and so may arrive twice."""


def _seconds_to_wait(method: str, response: httpx2.Response) -> int | None:
    # A 429 comes before any work. After a 5xx, the write may have happened.
    if response.status_code != 429 and not (response.is_server_error and method in _REPEATABLE):
        return None
    try:
        return max(0, int(response.headers.get("Retry-After", "")))
    except ValueError:
        return None


class Retrying(httpx2.BaseTransport):
    def __init__(self, inner: httpx2.BaseTransport) -> None:
        self._inner = inner

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        seconds_left = _MOST_SECONDS
        for _ in range(_MOST_RETRIES):
            response = self._despite_drops(request)
            seconds = _seconds_to_wait(request.method, response)
            if seconds is None or seconds > seconds_left:
                return response
            response.close()
            seconds_left -= seconds
            sleep(seconds)
        return self._despite_drops(request)

    def _despite_drops(self, request: httpx2.Request) -> httpx2.Response:
        for _ in range(_MOST_DROPS if request.method == "GET" else 0):
            try:
                return self._inner.handle_request(request)
            except _DROPPED:
                sleep(_SECONDS_AFTER_DROP)
        return self._inner.handle_request(request)

    def close(self) -> None:
        self._inner.close()
