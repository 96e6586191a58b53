"""Measures how three nodes get over a wiped disk and a frozen node.

    python3 -m tests.bench.repair [READINGS.csv]

With a file, one node is wiped while it holds those readings, and replaced. Then one node of a new cluster is frozen.
Build with -DDENDRO_TESTS=ON first.
"""
import argparse
import json
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench.objects import run_load
from tests.cluster.harness import Cluster, Node

KEYS = 10_000
SECONDS = 4


def measure_rebuild(readings: Path) -> None:
    daily = "/sensors/bench/readings?every=1d&stats=count,min,max&format=csv"
    with Cluster() as cluster:
        *others, wiped = cluster.nodes
        stored = json.loads(cluster.run("ingest", readings, "--company", "bench", "--json"))["stored"]
        expected = wiped.get(daily).text
        wiped.kill()
        shutil.rmtree(wiped.folder)
        start = time.monotonic()
        wiped.start("--join", others[0].address)
        cluster.run("ring", "rebalance")
        seconds = time.monotonic() - start
        for node in others:
            node.stop()
        if wiped.get(daily + "&r=1").text != expected:
            raise AssertionError("the replacement does not hold everything by itself")
        print(f"a wiped node got {stored:,} readings back in {seconds:.1f} s", flush=True)


def p99_ms(kind: str, nodes: list[Node], seconds: int = SECONDS) -> float:
    return float(run_load("dendro", kind, [node.port for node in nodes], KEYS, seconds)["p99_ms"])


def measure_freeze() -> None:
    with Cluster() as cluster:
        *others, frozen = cluster.nodes
        p99_ms("fill", others, 600)
        healthy = {kind: p99_ms(kind, others) for kind in ("put", "get")}
        frozen.send(signal.SIGSTOP)
        start = time.monotonic()
        # The status waits for the frozen node's report until that node is known to be down.
        with ThreadPoolExecutor() as threads:
            replies = [threads.submit(node.get, "/ring/status") for node in others]
        if any(all(member["up"] for member in reply.result().json()["nodes"]) for reply in replies):
            raise AssertionError("a frozen node is shown as up")
        print(f"a frozen node was detected in {time.monotonic() - start:.2f} s")
        for kind, before in healthy.items():
            after = p99_ms(kind, others)
            print(f"{kind} p99: {before:.2f} ms healthy, {after:.2f} ms with it frozen ({after / before:.2f} times)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("readings", type=Path, nargs="?")
    options = parser.parse_args()
    if options.readings:
        measure_rebuild(options.readings)
    measure_freeze()


if __name__ == "__main__":
    main()
