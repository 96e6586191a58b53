"""The reference year of sensor readings, and Dendro's figures for it."""
import csv
import json
import math
import random
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.bench.measuring import (GENERATOR, OURS, Results, Wire, bring_into_memory, fetch, median_ms, seconds_of,
                                   settled_bytes, watching_memory)
from tests.bench.steady import steady_requests
from tests.cluster.harness import DENDRO, Cluster

START = 1_420_070_400
DAY = 86_400
OVERVIEWS = {"day": DAY, "hour": 3600, "7 minutes": 420}
READINGS_AN_HOUR = 720
LOAD_JOB = "Load the year from CSV, M readings/s"
EXPORT_JOB = "Export it as CSV, M readings/s"
HOUR_JOB = "One sensor's hour, raw, ms"
SIZE_JOB = "Bytes a reading, on each node"
MEMORY_JOB = "Peak anonymous memory of a process, MiB"

Totals = dict[str, list[float]]  # Count, min, max and sum, by serial.


def runs(bucket_seconds: int) -> int:
    """How often an overview is timed."""
    return 5 if bucket_seconds < 3600 else 25


@dataclass
class Workload:
    path: Path
    totals: Totals
    seconds: int

    @classmethod
    def prepare(cls, path: Path, days: int, *flags: str) -> "Workload":
        totals = path.with_suffix(".totals")
        if not path.exists():
            with path.open("wb") as out, totals.open("wb") as errors:
                subprocess.run([GENERATOR, "--days", str(days), *flags], stdout=out, stderr=errors, check=True)
        rows = list(csv.reader(totals.read_text().splitlines()))[1:]
        return cls(path, {row[0]: list(map(float, row[1:])) for row in rows}, days * DAY)

    @property
    def readings(self) -> int:
        return sum(int(figures[0]) for figures in self.totals.values())

    def rate_of(self, action: Callable[[], object]) -> float:
        """In millions of readings a second. The file is first brought into memory."""
        bring_into_memory(self.path)
        return self.readings / 1e6 / seconds_of(action)

    def check(self, found: Totals) -> None:
        for serial, expected in self.totals.items():
            figures = found[serial]
            if figures[:3] != expected[:3] or not math.isclose(figures[3], expected[3], rel_tol=1e-10):
                raise SystemExit(f"{serial} has the totals {figures}, where {expected} were written")

    def hour_ms(self, read: Callable[[str, int, int], bytes]) -> float:
        """`read` takes a serial, and two times in milliseconds. Its reply must name the serial for each reading."""
        dice = random.Random(1)
        replies = []

        def one_hour() -> None:
            start = (START + dice.randrange(self.seconds // 3600) * 3600) * 1000
            replies.append(read(dice.choice(list(self.totals)), start, start + 3_600_000))

        figure = median_ms(one_hour, 500)
        if any(not READINGS_AN_HOUR - 1 <= reply.count(b"S1") <= READINGS_AN_HOUR + 1 for reply in replies):
            raise SystemExit(f"an hour was answered with {replies[0][:200]!r}")
        return figure


def stored_totals(port: int) -> Totals:
    answer = json.loads(fetch(port, "/sensors/bench/readings?points=1&stats=count,min,max,sum"))
    return {series["serial"]: series["rows"][0][1:] for series in answer["series"]}


def measure_dendro(workload: Workload, nodes: int, results: Results) -> None:
    system = OURS[nodes > 1]
    with Cluster(nodes) as cluster:
        processes = {node.folder.name: node.process.pid for node in cluster.nodes if node.process}

        def run(command: str, *arguments: str | Path) -> None:
            line = [DENDRO, command, "--company", "bench", "--url", cluster.urls, *arguments]
            with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
                processes[command] = process.pid
            if process.returncode != 0:
                raise SystemExit(f"dendro {command} exited with {process.returncode}")

        port, readings = cluster.nodes[0].port, "/sensors/bench/readings?"
        with watching_memory(processes) as peaks:
            results.add(LOAD_JOB, system, workload.rate_of(lambda: run("ingest", workload.path)))
            settled_bytes(cluster.nodes)  # The peers too are queried after they have merged.
            workload.check(stored_totals(port))
            readings += "format=csv&epoch=ms&"
            for name, seconds in OVERVIEWS.items():
                path = f"{readings}every={seconds}s&stats=min,max,mean"
                results.add(f"Overview by {name}, ms", system, median_ms(lambda: fetch(port, path), runs(seconds)))
            results.add(EXPORT_JOB, system, workload.rate_of(lambda: run("query")))
            wire = Wire(port)
            results.add(HOUR_JOB, system, workload.hour_ms(
                lambda serial, start, end: wire.get(f"{readings}serial={serial}&channel=1&from={start}&to={end}")))
        results.add(SIZE_JOB, system, settled_bytes(cluster.nodes) / workload.readings)
        results.add(MEMORY_JOB, system, max(peaks.values()))


def measure_interference(workload: Workload, results: Results) -> None:
    """What the heavy jobs do to 600 PUTs and GETs a second."""
    requests = [f"{method} /buckets/b/keys/{key}" for key in range(1000) for method in ("PUT", "GET")]
    with Cluster() as cluster:
        ports = [node.port for node in cluster.nodes]
        jobs: dict[str, list[object]] = {"the load": ["ingest", workload.path, "--company", "bench"],
                                         "a backup": ["backup", cluster.folder / "backup"],
                                         "a rebalance": ["ring", "rebalance"]}
        for name, command in jobs.items():
            if command[0] == "ring":
                cluster.join()
            with steady_requests(ports, requests) as beside:
                cluster.run(*command)
            results.add(f"p99 of 600 requests a second beside {name}, ms", OURS[1], beside.p99_ms)
