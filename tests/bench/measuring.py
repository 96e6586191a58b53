"""Clocks, memory, and the table of results."""
import contextlib
import os
import socket
import statistics
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from tests.cluster.harness import DENDRO, HOST, Connection, Node

GENERATOR = DENDRO.parent / "tests" / "bench_sensor_workload"
LOAD = DENDRO.parent / "tests" / "bench_load"
OURS = ("one node", "three nodes")


class Results:
    """Figures by job and by system. Where a job's name ends in "/s" more is better, and otherwise less."""

    def __init__(self) -> None:
        self._jobs: dict[str, dict[str, float]] = {}

    def add(self, job: str, system: str, figure: float) -> None:
        self._jobs.setdefault(job, {})[system] = figure
        print(f"  {job}: {system} {figure_text(figure)}", flush=True)

    def table(self) -> str:
        rows = ["| Job | One node | Three nodes | Best peer | Times as good | Other peers |", "|---" * 6 + "|"]
        for job, figures in self._jobs.items():
            sign = 1 if job.endswith("/s") else -1
            peers = sorted((name for name in figures if name not in OURS), key=lambda name: -sign * figures[name])
            shown = [f"{name} {figure_text(figures[name])}" for name in peers]
            ratios = [f"{(figures[name] / figures[peers[0]]) ** sign:.1f}"
                      for name in OURS if name in figures and peers]
            ours = [figure_text(figures[name]) if name in figures else "" for name in OURS]
            rows.append(f"| {' | '.join([job, *ours, ''.join(shown[:1]), ', '.join(ratios), '; '.join(shown[1:])])} |")
        return "\n".join(rows)


def figure_text(figure: float) -> str:
    return f"{figure:,.0f}" if figure >= 100 else f"{figure:.3g}"


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def median_ms(action: Callable[[], object], runs: int = 5) -> float:
    """After a fifth as many runs to warm up."""
    return statistics.median([seconds_of(action) for _ in range(runs + runs // 5)][-runs:]) * 1000


def bring_into_memory(path: Path) -> None:
    subprocess.run(["wc", "-l", path, path], stdout=subprocess.DEVNULL, check=True)


def processor_seconds(nodes: list[Node]) -> float:
    """That their processes have had so far, the kernel's included."""
    pids = [node.process.pid for node in nodes if node.process]
    stats = [Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def settled_bytes(nodes: list[Node]) -> int:
    """Of the largest data folder, once no compaction is changing it."""
    sizes = [-1]
    while len(sizes) < 3 or len(set(sizes[-3:])) > 1:
        time.sleep(0.5)
        sizes.append(max(node.disk_bytes() for node in nodes))
    return sizes[-1]


def fetch(port: int, path: str) -> bytes:
    with Connection(port) as connection:
        reply = connection.get(path)
    if reply.status != 200:
        raise SystemExit(f"{path} was answered with {reply.status}: {reply.text}")
    return reply.body


class Wire:
    """A connection without a client library, which would take longer than a short query does."""

    def __init__(self, port: int) -> None:
        self._socket = socket.create_connection((HOST, port), 600)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def ask(self, request: bytes, is_whole: Callable[[bytes], bool]) -> bytes:
        self._socket.sendall(request)
        reply = b""
        while not is_whole(reply):
            if not (piece := self._socket.recv(1 << 18)):
                raise ConnectionError(reply)
            reply += piece
        return reply

    def get(self, path: str) -> bytes:
        def is_whole(reply: bytes) -> bool:
            head, _, body = reply.partition(b"\r\n\r\n")
            return body.endswith(b"\r\n0\r\n\r\n") or f"Content-Length: {len(body)}\r\n".encode() in head + b"\r\n"

        return self.ask(f"GET {path} HTTP/1.1\r\nHost: {HOST}\r\n\r\n".encode(), is_whole)


@contextlib.contextmanager
def watching_memory(processes: dict[str, int]) -> Iterator[dict[str, int]]:
    """Gives the peak anonymous MiB of each process, by name, sampled 20 times a second. More may be added."""
    peaks: dict[str, int] = {}
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            for name, pid in list(processes.items()):
                with contextlib.suppress(OSError, IndexError):  # It has ended.
                    kib = int(Path(f"/proc/{pid}/status").read_text().split("RssAnon:")[1].split()[0])
                    peaks[name] = max(peaks.get(name, 0), kib >> 10)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peaks
    finally:
        done.set()
        watcher.join()
