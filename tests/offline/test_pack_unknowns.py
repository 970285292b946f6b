"""The pack reads a resource through CrossGuard's proxies."""

from pulumi_policy.proxy import UNKNOWN_OBJECT_VALUE, UNKNOWN_STRING_VALUE, unknown_checking_proxy

from talos_tenants_policy.pack import _plain


def test_unknown_values_are_read_as_their_sentinels():
    props = {"spec": UNKNOWN_OBJECT_VALUE, "items": [UNKNOWN_STRING_VALUE, {"size": 1, "empty": []}, None]}
    assert _plain(unknown_checking_proxy(props)) == props
