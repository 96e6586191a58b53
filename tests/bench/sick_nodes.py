"""Rates and latencies while one node of three is sick, beside those while it is dead.

    python3 -m tests.bench.sick_nodes [ROUNDS]

Each load begins 3 s after the fault, which a lighter load is there to meet, and goes through the two other nodes.
"""
import contextlib
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor

from tests.bench.measuring import Wire
from tests.bench.objects import run_load
from tests.cluster.harness import HOST, Cluster, Node, wait_until_healthy
from tests.cluster.sickness import FOR_GOOD_MS, Faults, SlowLink

KEYS = 20_000
SECONDS = 4
GRACE_SECONDS = 3
Figures = tuple[float, float]  # Requests a second, and the p99 in ms.


def objects(kind: str) -> Callable[[list[int]], Figures]:
    def run(ports: list[int]) -> Figures:
        result = run_load("dendro", kind, ports, KEYS, SECONDS)
        return result["per_second"], result["p99_ms"]

    return run


def live_batches(ports: list[int]) -> Figures:
    """Of 5,000 series, on a connection to each node."""
    end = time.monotonic() + SECONDS

    def send(port: int) -> list[float]:
        wire, waits = Wire(port), []
        body = "".join(f"m,s={port}-{series} v=1\n" for series in range(5000))
        request = f"POST /write?db=live HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        while (begun := time.monotonic()) < end:
            if b" 204 " not in (reply := wire.ask(request, lambda reply: b"\r\n\r\n" in reply)):
                raise SystemExit(f"a batch was answered with {reply!r}")
            waits.append(time.monotonic() - begun)
        return waits

    with ThreadPoolExecutor(len(ports)) as pool:
        waits = sorted(wait for some in pool.map(send, ports) for wait in some)
    return len(waits) / SECONDS, waits[len(waits) * 99 // 100] * 1000


@contextlib.contextmanager
def fault(name: str, node: Node) -> Iterator[Callable[[], None]]:
    """Prepares the node, and gives what strikes it."""
    faults = Faults(node)
    with contextlib.ExitStack() as stack:
        stack.callback(faults.set)
        if name == "link of 100 ms":
            link = stack.enter_context(SlowLink(node))
            yield lambda: setattr(link, "delay", 0.1)
            node.kill()
        else:
            strikes: dict[str, Callable[[], None]] = {
                "well": faults.set, "dead": node.kill, "syncs hang": lambda: faults.set(sync_ms=FOR_GOOD_MS),
                "syncs of 2 s": lambda: faults.set(sync_ms=2000), "reads of 200 ms": lambda: faults.set(read_ms=200)}
            yield strikes[name]


def measure(name: str, loads: dict[str, Callable[[list[int]], Figures]]) -> dict[str, Figures]:
    with Cluster() as cluster:
        *well, sick = cluster.nodes
        ports = [node.port for node in well]
        run_load("dendro", "fill", ports, KEYS)
        with fault(name, sick) as strike:
            wait_until_healthy(cluster.nodes)
            strike()
            with ThreadPoolExecutor(1) as light:
                light.submit(run_load, "dendro", "put", ports, KEYS, GRACE_SECONDS - 1, connections=4)
                time.sleep(GRACE_SECONDS)
                return {job: load(ports) for job, load in loads.items()}


def main() -> None:
    loads = {"PUT": objects("put"), "live batches": live_batches, "GET": objects("get")}
    runs: dict[str, list[dict[str, Figures]]] = defaultdict(list)
    for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 3):
        for name in ("well", "dead", "syncs hang", "syncs of 2 s", "reads of 200 ms", "link of 100 ms"):
            runs[name].append(measure(name, loads))
    print("| The third node |", " | ".join(f"{job}, a second (p99)" for job in loads), "|")
    print("|---" * (len(loads) + 1) + "|")
    for name, figures in runs.items():
        medians = ([statistics.median(run[job][which] for run in figures) for which in (0, 1)] for job in loads)
        print(f"| {name} |", " | ".join(f"{rate:,.0f} ({p99:.1f} ms)" for rate, p99 in medians), "|")


if __name__ == "__main__":
    main()
