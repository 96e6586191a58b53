from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from tests.upgrade.releases import ReleaseNode


class Balancer:
    """Keeps clients off a node that is being restarted, as the manual promises only that the others go on serving."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._serving: list[ReleaseNode] = []
        self._users: Counter[ReleaseNode] = Counter()

    def __len__(self) -> int:
        with self._changed:
            return len(self._serving)

    def add(self, node: ReleaseNode) -> None:
        with self._changed:
            self._serving.append(node)

    def drain(self, node: ReleaseNode) -> None:
        """Returns once no client uses the node."""
        with self._changed:
            self._serving.remove(node)
            self._changed.wait_for(lambda: self._users[node] == 0)

    @contextmanager
    def pair(self, turn: int) -> Iterator[tuple[ReleaseNode, ReleaseNode]]:
        """Two different nodes. Over as many turns as there are nodes, each is the first once, and the second once."""
        with self._changed:
            first, second = (self._serving[(turn + offset) % len(self._serving)] for offset in (0, 1))
            self._users.update((first, second))
        try:
            yield first, second
        finally:
            with self._changed:
                self._users.subtract((first, second))
                self._changed.notify_all()
