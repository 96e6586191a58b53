"""One node at ten times the usual size, beside the same node at the usual size."""
import subprocess

from tests.bench import objects
from tests.bench.measuring import OURS, Results, fetch, median_ms, watching_memory
from tests.bench.steady import steady_requests
from tests.bench.year import Workload
from tests.cluster.harness import DENDRO, Cluster

SYSTEM = OURS[0]
TIMES = 10


def measure_readings(year: Workload, results: Results) -> None:
    """The year is streamed in ten times, as ten channels of each sensor."""
    with Cluster(1) as cluster:
        node = cluster.nodes[0]
        assert node.process is not None

        def ingest(channel: int) -> None:
            with year.path.open("rb") as file:
                flags = ["--company=bench", f"--rename=1=c{channel}", f"--url={node.url}"]
                subprocess.run([DENDRO, "ingest", "-", *flags], stdin=file, capture_output=True, check=True)

        with watching_memory({"node": node.process.pid}) as peaks:
            for count in range(1, TIMES + 1):
                rate = year.rate_of(lambda: ingest(count))
                if count not in (1, TIMES):
                    continue
                at = f"At {count * len(year.totals)} series"
                results.add(f"{at}, load, M readings/s", SYSTEM, rate)
                for every in ("1d", "7m"):
                    path = f"/sensors/bench/readings?format=csv&epoch=ms&stats=min,max,mean&every={every}"
                    results.add(f"{at}, overview by {every}, ms for each 20", SYSTEM,
                                median_ms(lambda: fetch(node.port, path), 3) / count)
                results.add(f"{at}, peak memory, MiB", SYSTEM, peaks["node"])


def measure_objects(results: Results) -> None:
    for keys in (1_000_000, TIMES * 1_000_000):
        with Cluster(1) as cluster:
            node = cluster.nodes[0]
            assert node.process is not None
            with watching_memory({"node": node.process.pid}) as peaks:
                with steady_requests([node.port], [f"PUT /buckets/other/keys/{key}" for key in range(1000)]) as beside:
                    rates = {"fill": objects.run_load("dendro", "fill", [node.port], keys)}
                    rates["put"] = objects.run_load("dendro", "put", [node.port], keys, 30)
                rates["get"] = objects.run_load("dendro", "get", [node.port], keys)
            for kind, rate in rates.items():
                results.add(f"At {keys:,} keys, {kind}, requests/s", SYSTEM, rate["per_second"])
            results.add(f"At {keys:,} keys, the longest wait of a write, ms", SYSTEM, beside.max_ms)
            results.add(f"At {keys:,} keys, peak memory, MiB", SYSTEM, peaks["node"])


def measure(year: Workload, results: Results) -> None:
    measure_readings(year, results)
    measure_objects(results)
