"""Measures the hard cases of live data on one node: a fast series, very many series, and what they leave on the disk.

    python3 -m tests.bench.streams

Build with -DDENDRO_TESTS=ON first.
"""
import math
import subprocess
import time

from tests.bench.live import LIVE_BATCH
from tests.bench.measuring import GENERATOR, watching_memory
from tests.cluster.harness import Cluster, Connection, Node

START_MS = 1_420_070_400_000
RECLAIM_SECONDS = 6
WRITE = "/write?db=bench&precision=ms"


def post(connection: Connection, path: str, body: bytes) -> None:
    if (reply := connection.request("POST", path, body)).status not in (200, 204):
        raise SystemExit(f"a write was answered with {reply.status}: {reply.text}")


def check_count(node: Node, written: int) -> None:
    if (stored := sum(series["count"] for series in node.get("/sensors/bench/series").json())) != written:
        raise SystemExit(f"{stored} readings are stored, where {written} were written")


def restart(node: Node) -> float:
    """After kill -9. Returns the seconds until it serves."""
    node.kill()
    begun = time.perf_counter()
    node.start()
    return time.perf_counter() - begun


def fast_series() -> None:
    """1 kHz for six hours, a second at a time."""
    values = [f"{math.sin(i / 50) * 100 + i * 7919 % 13:.3f}" for i in range(1000)]
    second = "".join(f"fast v={value} SECOND{i:03}\n" for i, value in enumerate(values)).encode()
    with Cluster(1) as cluster, cluster.nodes[0].connect() as connection:
        halves = []
        for half in range(12):
            begun = time.perf_counter()
            for count in range(half * 1800, (half + 1) * 1800):
                post(connection, WRITE, second.replace(b"SECOND", b"%d" % (START_MS // 1000 + count)))
            halves.append((time.perf_counter() - begun) / 1800 * 1e3)
        check_count(cluster.nodes[0], 6 * 3600 * 1000)
    print("1 kHz, ms a write in each half hour:", " ".join(f"{ms:.2f}" for ms in halves), flush=True)


def many_series(series: int = 1_000_000, steps: int = 2) -> None:
    with Cluster(1) as cluster:
        node = cluster.nodes[0]
        assert node.process is not None
        begun = time.perf_counter()
        with watching_memory({"node": node.process.pid}) as peaks, node.connect() as connection:
            for step in range(steps):
                for first in range(0, series, LIVE_BATCH):
                    post(connection, WRITE, b"".join(b"m,s=%d v=1.5 %d\n" % (each, START_MS + step * 5000)
                                                     for each in range(first, first + LIVE_BATCH)))
        rate = series * steps / (time.perf_counter() - begun)
        print(f"{series:,} series: {rate:,.0f} readings/s, peak anonymous memory {peaks['node']} MiB, "
              f"serving {restart(node):.1f} s after kill -9", flush=True)


def stored_bytes(node: Node) -> int:
    """After a restart, which seals what is open, and the time that it takes to reclaim the log."""
    restart(node)
    time.sleep(RECLAIM_SECONDS)
    return node.disk_bytes()


def live_and_bulk(sensors: int = 100) -> None:
    """A day of the reference sensors, one reading of each at a time, and the same from one file."""
    command = [str(GENERATOR), "--sensors", str(sensors), "--days", "1", "--line-protocol", "--time-major"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    lines = [line[:line.rindex(b",flags")] + line[line.rindex(b" "):] for line in lines]
    for name in "live", "in bulk":
        with Cluster(1) as cluster:
            node = cluster.nodes[0]
            if name == "live":
                with node.connect() as connection:
                    for first in range(0, len(lines), sensors):
                        post(connection, WRITE, b"\n".join(lines[first:first + sensors]))
            else:
                cluster.run("ingest", "-", "--company", "bench", stdin=b"\n".join(lines) + b"\n")
            check_count(node, len(lines))
            print(f"{name}: {stored_bytes(node) / len(lines):.2f} bytes a reading on the disk", flush=True)


if __name__ == "__main__":
    fast_series()
    many_series()
    live_and_bulk()
