"""The inputs that fixed the settings' names are accepted as written, whatever becomes of `examples/`."""

from support.files import shared, tenantctl


def test_they_pass_check():
    assert " 0 errors" in tenantctl("check", "--stacks", shared("examples")).stdout


def test_each_refused_one_is_refused_by_the_rule_on_its_first_line():
    paths = list(shared("examples/refused").iterdir())
    assert paths
    for path in paths:
        result = tenantctl("check", path, "--stacks", shared("examples"), status=1)
        assert f"[{path.read_text().split()[1]}]" in result.stderr
