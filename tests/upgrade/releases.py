"""Nodes and commands of a chosen binary, where the harness knows only one."""
from __future__ import annotations

import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.harness import PATIENCE_SECONDS, Node, free_ports


@dataclass(frozen=True)
class Release:
    name: str
    binary: Path

    def command(self, *arguments: object, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs a command to its end, whatever its exit status."""
        words = [str(word) for word in (self.binary, *arguments)]
        return subprocess.run(words, input=stdin, capture_output=True, timeout=2 * PATIENCE_SECONDS)

    def run(self, *arguments: object, stdin: bytes = b"") -> bytes:
        """Runs a command that must succeed, and returns its output."""
        result = self.command(*arguments, stdin=stdin)
        assert result.returncode == 0, f"{self.name} {arguments} exited with {result.returncode}: {result.stderr!r}"
        return result.stdout


class ReleaseNode(Node):
    """It starts with the binary of `release`, which may be changed while it is stopped."""

    def __init__(self, folder: Path, release: Release) -> None:
        super().__init__(folder, free_ports())
        self.release = release

    def launch(self, *flags: object) -> None:
        command = [self.release.binary, "serve", "--data", self.folder, "--listen", self.address, *flags]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log)

    def level(self) -> int:
        """The cluster's format level. The first release does not name it."""
        return int(self.get("/ring/status").json().get("format_level", 1))

    def __str__(self) -> str:
        return f"{self.folder.name} ({self.release.name})"
