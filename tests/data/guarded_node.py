from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tests.cluster.harness import Reply, bearer
from tests.upgrade.releases import Release, ReleaseNode

SECRET = "the secret of the test data"


class GuardedNode(ReleaseNode):
    """A lone node with access control, so that it can have tokens. Its requests are the administrator's by default."""

    def launch(self, *flags: object) -> None:
        secret = self.folder.with_suffix(".secret")
        secret.write_text(SECRET)
        super().launch("--secret-file", secret, "--threads", 2, *flags)

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        return super().request(method, path, body, {**bearer(SECRET), **(headers or {})})

    @property
    def reach(self) -> list[str]:
        """The flags with which a client command reaches it."""
        return ["--url", self.url, "--token", SECRET]

    def run(self, *arguments: object) -> bytes:
        return self.release.run(*arguments, *self.reach)


@contextmanager
def serving(folder: Path, release: Release) -> Iterator[GuardedNode]:
    """Founds a cluster if there is no such folder."""
    if not folder.exists():
        release.run("init", "--data", folder, "--partitions", 8)
    node = GuardedNode(folder, release)
    try:
        node.start()
        yield node
    finally:
        node.stop()
