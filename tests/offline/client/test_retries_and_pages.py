"""A busy server, and long lists."""

import pytest

from support.kubeconfigs import CONTEXT, ClientFailed, list_with_api
from support.loopback_cluster import HANG_UP
from talos_tenants.live.client import NAMESPACE, Api, ApiError

AT_ONCE = {"Retry-After": "0"}
BODY = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "new"}}
MANY = [f"n{number:04}" for number in range(1200)]


@pytest.fixture
def server(station):
    station.write()
    return station.server


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr("talos_tenants.live.connection.retries.sleep", asked.append)
    return asked


@pytest.mark.parametrize("status", [429, 500, 503, 504])
def test_a_read_with_retry_after_is_repeated(server, list_namespaces, status):
    server.failures = [(status, AT_ONCE)]
    assert (list_namespaces(), len(server.seen)) == (["default"], 2)


@pytest.mark.parametrize(
    "failure",
    [(429, {}), (503, {}), (403, AT_ONCE), (429, {"Retry-After": "soon"})],
    ids=["429 without a time", "503 without a time", "403", "time that is no number"],
)
def test_any_other_failure_is_final(server, list_namespaces, failure):
    server.failures = [failure]
    with pytest.raises(ClientFailed):
        list_namespaces()
    assert len(server.seen) == 1


def test_a_server_that_stays_busy_is_asked_eleven_times(server, list_namespaces):
    server.failures = [(429, AT_ONCE)] * 20
    with pytest.raises(ClientFailed):
        list_namespaces()
    assert len(server.seen) == 11


def test_waits_follow_retry_after_up_to_a_minute_in_all(server, waits):
    server.failures = [(429, {"Retry-After": seconds}) for seconds in ("2", "50", "9")]
    with pytest.raises(ApiError) as failed:
        Api.connect(CONTEXT).items(NAMESPACE)
    assert (failed.value.status, waits) == (429, [2, 50])


def test_a_throttled_create_is_sent_again_whole(server):
    server.failures = [(429, AT_ONCE)]
    Api.connect(CONTEXT).create(BODY)
    assert server.seen[1].body == server.seen[0].body != b""


def test_a_create_that_may_have_happened_is_not_repeated(server):
    server.failures = [(504, AT_ONCE)]
    with pytest.raises(ApiError) as failed:
        Api.connect(CONTEXT).create(BODY)
    assert (failed.value.status, len(server.seen)) == (504, 1)


def test_an_apply_that_may_have_happened_is_repeated(server):
    server.failures = [(504, AT_ONCE)]
    Api.connect(CONTEXT).apply(BODY)
    assert len(server.seen) == 2


def test_a_read_whose_connection_drops_is_repeated(server, list_namespaces):
    server.failures = [HANG_UP]
    assert list_namespaces() == ["default"]


def test_a_connection_that_keeps_dropping_fails(server, waits):
    server.failures = [HANG_UP] * 20
    with pytest.raises(ApiError, match="does not answer"):
        Api.connect(CONTEXT).items(NAMESPACE)
    assert len(server.seen) == 3


def test_a_write_whose_connection_drops_is_not_repeated(server):
    server.failures = [HANG_UP]
    with pytest.raises(ApiError, match="does not answer"):
        Api.connect(CONTEXT).create(BODY)
    assert len(server.seen) == 1


def test_a_long_list_comes_in_pages(server, list_namespaces):
    server.names = MANY
    assert list_namespaces() == MANY
    assert [seen.query["limit"] for seen in server.seen] == ["500"] * 3


def test_every_page_has_the_selector(server):
    server.names = MANY
    Api.connect(CONTEXT).items(NAMESPACE, selector="a=b")
    assert [seen.query["labelSelector"] for seen in server.seen] == ["a=b"] * 3


def test_an_expired_continue_token_gives_each_item_once(server):
    server.names, server.failures = MANY, [None, (410, {})]
    assert list_with_api() == MANY
    assert server.seen[-1].query == {}


def test_a_failing_later_page_gives_no_short_list(server, list_namespaces):
    server.names, server.failures = MANY, [None, (500, {})]
    with pytest.raises(ClientFailed):
        list_namespaces()


def test_a_kind_that_is_not_served_has_no_items(server):
    assert Api.connect(CONTEXT).items(("example.com/v1", "Widget")) == []


def test_a_redirect_is_a_failure_and_never_an_empty_list(server):
    server.failures = [(302, {"Location": "/login"})]
    with pytest.raises(ClientFailed):
        list_with_api()
