"""Gives a running node a sick disk, a wrong clock or a slow link."""
from __future__ import annotations

import contextlib
import queue
import socket
import struct
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tests.cluster.harness import Node

FOR_GOOD_MS = 1 << 40


class Faults:
    """Restarts a node with tests/support/fault_shim.cpp preloaded. It is well until told otherwise."""

    def __init__(self, node: Node) -> None:
        self._file = node.folder.with_suffix(".faults")
        self._file.touch()
        self.set()
        node.stop()
        node.preload("fault_shim", DENDRO_FAULTS=str(self._file))
        node.start()

    def set(self, sync_ms: int = 0, read_ms: int = 0, clock_seconds: int = 0, unreadable: Path | None = None,
            compaction_sync_ms: int = 0) -> None:
        """Replaces all faults. Of `unreadable`, 4 KiB in the middle give EIO."""
        inode, offset = (unreadable.stat().st_ino, unreadable.stat().st_size // 8192 * 4096) if unreadable else (0, 0)
        with self._file.open("r+b") as file:
            file.write(struct.pack("6q", sync_ms, read_ms, clock_seconds, inode, offset, compaction_sync_ms))


class SlowLink:
    """Restarts a node so that the others reach it through a relay, which holds each piece for `delay` seconds."""

    def __init__(self, node: Node) -> None:
        self.delay = 0.0
        self._listener = socket.create_server(("127.0.0.1", 0))
        host, port = self._listener.getsockname()
        self._node = (host, node.port)
        self.address = f"{host}:{port}"
        threading.Thread(target=self._accept, daemon=True).start()
        node.stop()
        node.start("--advertise", self.address)

    def __enter__(self) -> SlowLink:
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):  # The listener is closed.
            while True:
                threading.Thread(target=self._relay, args=[self._listener.accept()[0]], daemon=True).start()

    def _relay(self, caller: socket.socket) -> None:
        with caller, contextlib.suppress(OSError), socket.create_connection(self._node) as callee:
            back = threading.Thread(target=self._carry, args=[callee, caller], daemon=True)
            back.start()
            self._carry(caller, callee)
            back.join()

    def _carry(self, source: socket.socket, sink: socket.socket) -> None:
        pieces: queue.Queue[tuple[float, bytes]] = queue.Queue()

        def deliver() -> None:
            with contextlib.suppress(OSError):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                while (piece := pieces.get())[1]:
                    time.sleep(max(piece[0] - time.monotonic(), 0))
                    sink.sendall(piece[1])
                sink.shutdown(socket.SHUT_RDWR)

        deliverer = threading.Thread(target=deliver, daemon=True)
        deliverer.start()
        with contextlib.suppress(OSError):
            while received := source.recv(1 << 18):
                pieces.put((time.monotonic() + self.delay, received))
        pieces.put((0, b""))
        deliverer.join()
