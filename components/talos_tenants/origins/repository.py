"""Reads the git repository that holds a folder."""

import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class FileChange:
    commit: str
    path: str
    blob: str | None
    """None when the commit deletes the file."""


@dataclass(frozen=True)
class Repository:
    top: Path

    @classmethod
    def around(cls, folder: Path) -> "Repository | None":
        """Git never starts in the folder itself, which a pull request could make a bare repository."""
        folder = folder.resolve()
        return next((cls(top) for top in (folder, *folder.parents) if (top / ".git").exists()), None)

    def relative(self, path: Path) -> str:
        return Path(os.path.relpath(path.resolve(), self.top)).as_posix()

    def _command(self, *arguments: str) -> list[str]:
        return ["git", "-C", str(self.top), "--literal-pathspecs", *arguments]

    def ask(self, *arguments: str) -> bytes | None:
        """None when git fails, or is not installed."""
        try:
            result = subprocess.run(
                self._command(*arguments), stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        except FileNotFoundError:
            return None
        return None if result.returncode else result.stdout

    def has_whole_history(self) -> bool:
        return self.ask("rev-parse", "--is-shallow-repository") == b"false\n"

    def changes(self, path: Path, *limits: str) -> list[FileChange] | None:
        """In the order in which they reached this branch, which no author's date can alter.

        None when git cannot tell.
        """
        order = ("--topo-order", "--reverse", "--full-history", "--diff-merges=first-parent")
        plain = ("--raw", "-z", "--no-abbrev", "--format=%H", "--root", "--text")
        whatever_the_config = ("--no-renames", "--no-follow", "--no-show-signature", "--no-textconv")
        output = self.ask(
            "log", *order, *plain, *whatever_the_config, *limits, "--ignore-missing", "HEAD", "--",
            self.relative(path),
        )  # fmt: skip
        if output is None:
            return None
        found, commit, fields = [], "", iter(os.fsdecode(output).split("\0"))
        for field in map(str.strip, fields):
            if field.startswith(":"):
                *_, blob, status = field.split()
                found.append(FileChange(commit, next(fields), None if status == "D" else blob))
            else:
                commit = field
        return found

    def contents(self, names: Iterable[str]) -> Iterator[bytes]:
        """One at a time, from one process. A name that git does not have gives nothing but b""."""
        with tempfile.TemporaryFile() as wanted:
            wanted.writelines(os.fsencode(name) + b"\n" for name in names)
            wanted.seek(0)
            command = self._command("cat-file", "--batch")
            with subprocess.Popen(command, stdin=wanted, stdout=subprocess.PIPE) as git:
                assert git.stdout
                while header := git.stdout.readline():
                    size = header.split()[-1]
                    yield git.stdout.read(int(size) + 1)[:-1] if size.isdigit() else b""
