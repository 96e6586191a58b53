"""Line protocol for 10,000 series, one reading each at a time, in batches of 5,000."""
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.bench import peers
from tests.bench.measuring import GENERATOR, OURS, Results, Wire, fetch, processor_seconds, seconds_of
from tests.cluster.harness import HOST, Cluster

SERIES = 10_000
LIVE_BATCH = 5000
STEPS = 1000
WARMING_BATCHES = 20


def make_requests() -> list[bytes]:
    command = [str(GENERATOR), "--sensors", str(SERIES), "--steps", str(STEPS), "--time-major", "--line-protocol"]
    lines = re.sub(rb",flags=\d+i", b"", subprocess.run(command, capture_output=True, check=True).stdout).splitlines()
    bodies = (b"\n".join(lines[first:first + LIVE_BATCH]) for first in range(0, len(lines), LIVE_BATCH))
    head = "POST /write?db=bench&precision=ms HTTP/1.1\r\nHost: {}\r\nContent-Length: {}\r\n\r\n"
    return [head.format(HOST, len(body)).encode() + body for body in bodies]


def add_rates(system: str, ports: list[int], requests: list[bytes], results: Results) -> None:
    """The first batches create the series, and are not timed."""
    def send(some: list[bytes], connections: int) -> None:
        queue = iter(some)

        def work(index: int) -> None:
            wire = Wire(ports[index % len(ports)])
            for request in queue:
                if b" 204 " not in (reply := wire.ask(request, lambda reply: b"\r\n\r\n" in reply)):
                    raise SystemExit(f"a batch was answered with {reply!r}")

        with ThreadPoolExecutor(connections) as pool:
            list(pool.map(work, range(connections)))

    send(requests[:WARMING_BATCHES], 1)
    middle = len(requests) // 2
    for name, connections, some in (("one connection", 1, requests[WARMING_BATCHES:middle]),
                                    ("four connections", 4, requests[middle:])):
        results.add(f"Live writes on {name}, M readings/s", system,
                    len(some) * LIVE_BATCH / 1e6 / seconds_of(lambda: send(some, connections)))


def measure(victoria_metrics: Path | None, results: Results) -> None:
    requests = make_requests()
    for system, nodes in zip(OURS, (1, 3)):
        with Cluster(nodes) as cluster:
            add_rates(system, [node.port for node in cluster.nodes], requests, results)
            results.add("Processor time for a live reading, ns", system,
                        processor_seconds(cluster.nodes) * 1e9 / (SERIES * STEPS))
            counts = [series["count"] for series in json.loads(fetch(cluster.nodes[0].port, "/sensors/bench/series"))]
            if counts != [STEPS] * SERIES:
                raise SystemExit(f"{sum(counts)} readings are stored, where {STEPS * SERIES} were written")
    if victoria_metrics:
        with peers.victoria_metrics(victoria_metrics) as (port, _, _):
            add_rates("VictoriaMetrics", [port], requests, results)
