"""Files as editors and people save them."""

import codecs

import pytest

from talos_tenants.spec.yaml_file import YamlFile
from talos_tenants_cli.stack_editor import edit_config

CLEAN = """# Für den Shop
config:
  talos-tenants:cluster:
    kubernetesVersion: v1.35.6
    talos: {version: v1.13.6}
    pki: {issuedOn: "2026-12-01"}
  talos-tenants:nodePools:
    a:
      replicas: 2
      backend: {type: kubevirt-talos, instanceType: u1.medium}
    b:
      replicas: 2
      backend: {type: kubevirt-talos, instanceType: u1.medium}
"""
ENCODINGS = {
    "BOM": codecs.BOM_UTF8 + CLEAN.encode(),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "UTF-16 with CRLF": CLEAN.replace("\n", "\r\n").encode("utf-16"),
}
SPELLINGS = {
    "no final newline": CLEAN.rstrip(),
    "document markers": f"---\n{CLEAN}...\n",
    "a trailing marker": f"{CLEAN}---\n",
    "trailing spaces": CLEAN.replace("\n", " \t\n"),
    "four spaces": CLEAN.replace("  ", "    "),
    "no prefix": CLEAN.replace("talos-tenants:", ""),
    "no v": CLEAN.replace(" v1.", " 1."),
    "quoted count": CLEAN.replace(": 2", ': "2"'),
    "bare date": CLEAN.replace('"', ""),
    "a date that Pulumi wrote back": CLEAN.replace("12-01", "12-01 00:00:00 +0000 UTC"),
    "a date with slashes": CLEAN.replace("2026-12-01", "2026/12/1"),
    "anchors": CLEAN.replace("a:", "a: &pool").partition("    b:")[0] + "    b: {<<: *pool}\n",
    "an empty key": CLEAN + "      labels:\n      # team: shop\n",
}
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
UNREADABLE = {
    "spaces, not tabs": CLEAN.replace("      ", "\t").encode(),
    "Save it as UTF-8": CLEAN.encode("cp1252"),
    "they are Markdown": f"```yaml\n{CLEAN}```\n".encode(),
    "is repeated": CLEAN.replace("b:", "a:").encode(),
    "conflict markers": f"{CLEAN}<<<<<<< HEAD\n      replicas: 3\n=======\n>>>>>>> main\n".encode(),
    "no-break spaces": CLEAN.replace("    a:", "\u00a0\u00a0\u00a0\u00a0a:").encode(),
    "only the first YAML document": f"{CLEAN}---\n{CLEAN}".encode(),
    "too large for Pulumi": CLEAN.replace(": 2", f": {10**20}").encode(),
    "Indent it under `config:`": CLEAN.replace("  talos-tenants:nodePools", "nodePools").encode(),
    "exactly one of cluster": b"",
    "larger than 4 MiB": b"#" * (5 << 20),
    "64 levels deep": b"a: " + b"[" * 5000 + b"]" * 5000,
    "once aliases are expanded": BOMB.encode(),
    "at most 1000 pools": (CLEAN + "".join(f"    p{n}: {{}}\n" for n in range(1000))).encode(),
}


def render(files, content, suffix=".yaml", status=0):
    (path := files.path("acme-test").with_suffix(suffix)).write_bytes(content)
    result = files.ctl("render", "acme-test", status=status)
    path.unlink()
    return result


@pytest.mark.parametrize("form", [*ENCODINGS, *SPELLINGS])
def test_an_ordinary_file_gives_the_clean_result(files, form):
    content = ENCODINGS.get(form) or SPELLINGS[form].encode()
    assert render(files, content).stdout == render(files, CLEAN.encode()).stdout


def test_either_file_may_end_in_yml(files):
    expected = render(files, CLEAN.encode()).stdout
    (files.stacks / "platform.yaml").rename(files.stacks / "platform.yml")
    assert render(files, CLEAN.encode(), ".yml").stdout == expected


@pytest.mark.parametrize("cause", UNREADABLE)
def test_a_file_that_cannot_be_read_names_the_cause(files, cause):
    message = render(files, UNREADABLE[cause], status=1).stderr
    assert cause in message
    assert message.startswith(f"{files.path('acme-test')}:")


@pytest.mark.parametrize("form", ENCODINGS)
def test_an_edit_keeps_comments_and_every_other_value(tmp_path, form):
    (path := tmp_path / "Pulumi.a.yaml").write_bytes(ENCODINGS[form])
    path.chmod(0o600)
    (link := tmp_path / "link.yaml").symlink_to(path)
    edit_config(link, lambda config: config.update(added=1), lambda _: None)
    before, after = (YamlFile.parse("", content).data for content in (CLEAN.encode(), path.read_bytes()))
    assert after["config"] == {**before["config"], "added": 1}
    assert path.stat().st_mode & 0o777 == 0o600
    assert "# Für den Shop" in path.read_text()
