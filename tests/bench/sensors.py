"""Loads the reference year into three nodes with default settings, checks it, and measures it.

    python3 -m tests.bench.sensors [--csv FILE] [--victoria-metrics PATH] [--live]

The year is 4.1 GB of CSV. It is generated unless FILE exists, with its totals beside it (year.csv, year.totals).
With --victoria-metrics, one node of that then takes the same file, without its flags, without fsync and without
replicas. Build with -DDENDRO_TESTS=ON first.

With --live, one node takes line protocol instead: 10,000 series, one reading each at a time, in batches of 5,000.
"""
import argparse
import contextlib
import csv
import json
import math
import re
import socket
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlencode

from tests.cluster.harness import DENDRO, HOST, Cluster, Connection, free_ports, wait_until

GENERATOR = DENDRO.parent / "tests" / "bench_sensor_workload"
START = 1_420_070_400
DAY = 86_400
LIVE_SERIES = 10_000
LIVE_BATCH = 5000
OVERVIEWS = {"day": DAY, "hour": 3600}

Totals = dict[str, list[float]]  # Count, min, max and sum, by serial.


@dataclass
class Workload:
    path: Path
    totals: Totals

    @property
    def readings(self) -> int:
        return sum(int(figures[0]) for figures in self.totals.values())

    @property
    def seconds(self) -> int:
        return self.readings // len(self.totals) * 5

    def cache(self) -> None:
        """Brings the file into memory, so that no load waits for the disk to read it."""
        for _ in range(2):
            subprocess.run(["wc", "-l", self.path], stdout=subprocess.DEVNULL, check=True)

    def check(self, found: Totals) -> None:
        for serial, expected in self.totals.items():
            figures = found[serial]
            if figures[:3] != expected[:3] or not math.isclose(figures[3], expected[3], rel_tol=1e-10):
                raise SystemExit(f"{serial} has the totals {figures}, where {expected} were written")


@dataclass
class Figures:
    load_seconds: float = 0
    bytes_on_a_node: int = 0
    overview_ms: dict[str, float] = field(default_factory=dict)
    export_seconds: float = 0


def prepare(path: Path, days: int) -> Workload:
    totals = path.with_suffix(".totals")
    if not path.exists():
        with path.open("wb") as out, totals.open("wb") as errors:
            subprocess.run([GENERATOR, "--days", str(days)], stdout=out, stderr=errors, check=True)
    rows = list(csv.reader(totals.read_text().splitlines()))[1:]
    return Workload(path, {row[0]: list(map(float, row[1:])) for row in rows})


def seconds_of(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def fetch(port: int, path: str) -> bytes:
    with Connection(port) as connection:
        reply = connection.get(path)
    if reply.status != 200:
        raise SystemExit(f"{path} was answered with {reply.status}: {reply.text}")
    return reply.body


def median_ms(port: int, path: str) -> float:
    """Of five runs, after one to warm up."""
    return statistics.median([seconds_of(lambda: fetch(port, path)) for _ in range(6)][1:]) * 1000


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


def report(system: str, workload: Workload, figures: Figures, peaks: dict[str, int]) -> None:
    millions = workload.readings / 1e6
    print(system)
    print(f"  load {millions / figures.load_seconds:.1f} M readings/s ({figures.load_seconds:.2f} s), totals match")
    print(f"  {figures.bytes_on_a_node / workload.readings:.3f} bytes a reading on a node")
    print("  overview", ", ".join(f"by {name} {ms:.1f} ms" for name, ms in figures.overview_ms.items()))
    if figures.export_seconds:
        print(f"  export as CSV {millions / figures.export_seconds:.1f} M readings/s")
    print("  peak anonymous memory:", ", ".join(f"{name} {mib} MiB" for name, mib in peaks.items()), flush=True)


def measure_dendro(workload: Workload) -> Figures:
    figures = Figures()
    with Cluster() as cluster:
        processes = {node.folder.name: node.process.pid for node in cluster.nodes if node.process}

        def run(command: str, *arguments: str | Path) -> None:
            line = [DENDRO, command, "--company", "bench", "--url", cluster.urls, *arguments]
            with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
                processes[command] = process.pid
            if process.returncode != 0:
                raise SystemExit(f"dendro {command} exited with {process.returncode}")

        port, readings = cluster.nodes[0].port, "/sensors/bench/readings?"
        with watching_memory(processes) as peaks:
            workload.cache()
            figures.load_seconds = seconds_of(lambda: run("ingest", workload.path))
            answer = json.loads(fetch(port, readings + "points=1&stats=count,min,max,sum"))
            workload.check({series["serial"]: series["rows"][0][1:] for series in answer["series"]})
            for name, seconds in OVERVIEWS.items():
                figures.overview_ms[name] = median_ms(port, readings + f"every={seconds}s")
            figures.export_seconds = seconds_of(lambda: run("query"))
        figures.bytes_on_a_node = max(node.disk_bytes() for node in cluster.nodes)
    report("dendro, three nodes", workload, figures, peaks)
    return figures


def load_victoria_metrics(port: int, path: Path) -> None:
    """Posts the two halves of the file at once, which is its fastest way in from CSV."""
    target = "/api/v1/import/csv?format=1:label:serial,2:label:channel,3:time:unix_ms,4:metric:value"

    def post(begin: int, end: int) -> None:
        with socket.create_connection((HOST, port), 600) as link, path.open("rb") as file:
            link.sendall(f"POST {target} HTTP/1.1\r\nHost: {HOST}\r\nContent-Length: {end - begin}\r\n\r\n".encode())
            link.sendfile(file, begin, end - begin)
            if b" 204 " not in (reply := link.recv(4096)):
                raise SystemExit(f"the import was answered with {reply!r}")

    size = path.stat().st_size
    with path.open("rb") as file:
        first = len(file.readline())
        middle = file.seek(size // 2) + len(file.readline())
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(post, (first, middle), (middle, size)))
    fetch(port, "/internal/force_flush")


def victoria_metrics_totals(port: int, workload: Workload) -> Totals:
    totals: Totals = {}
    for stat in ("count", "min", "max", "sum"):
        query = {"query": f"{stat}_over_time(value[{workload.seconds + DAY}s])", "time": START + workload.seconds}
        for series in json.loads(fetch(port, "/api/v1/query?" + urlencode(query)))["data"]["result"]:
            totals.setdefault(series["metric"]["serial"], []).append(float(series["value"][1]))
    return totals


def shows(port: int, metric: bytes) -> bool:
    try:
        return metric in fetch(port, "/metrics")
    except OSError:
        return False


@contextlib.contextmanager
def victoria_metrics(program: Path) -> Iterator[tuple[int, int, Path]]:
    """Gives its port, its process id and its folder."""
    port = free_ports()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="victoria-metrics-")))
        server = stack.enter_context(subprocess.Popen([
            program, f"-httpListenAddr={HOST}:{port}", f"-storageDataPath={folder}", "-retentionPeriod=100y",
            "-search.disableCache", "-search.maxQueryDuration=200s", "-http.disableResponseCompression",
            "-loggerLevel=ERROR"]))
        stack.callback(server.kill)
        wait_until(lambda: shows(port, b"vm_"), "VictoriaMetrics serves")
        yield port, server.pid, folder


def measure_victoria_metrics(program: Path, workload: Workload) -> Figures:
    figures = Figures()
    with victoria_metrics(program) as (port, pid, folder):
        with watching_memory({"server": pid}) as peaks:
            workload.cache()
            figures.load_seconds = seconds_of(lambda: load_victoria_metrics(port, workload.path))
            time.sleep(6)  # It merges only what it has written to disk, which it does every five seconds.
            fetch(port, "/internal/force_merge")
            time.sleep(2)
            wait_until(lambda: shows(port, b"vm_active_force_merges 0"), "VictoriaMetrics has merged")
            workload.check(victoria_metrics_totals(port, workload))
            for name, seconds in OVERVIEWS.items():
                figures.overview_ms[name] = median_ms(port, "/api/v1/query_range?" + urlencode({
                    "query": f'aggr_over_time(("min_over_time","max_over_time","avg_over_time"), value[{seconds}s])',
                    "start": START + seconds - 1, "end": START + workload.seconds, "step": seconds, "nocache": 1}))
        figures.bytes_on_a_node = sum(file.stat().st_size for file in (folder / "data").rglob("*") if file.is_file())
    report("VictoriaMetrics, one node", workload, figures, peaks)
    return figures


def live_batches(steps: int) -> list[bytes]:
    command = [str(GENERATOR), "--sensors", str(LIVE_SERIES), "--steps", str(steps), "--time-major", "--line-protocol"]
    lines = re.sub(rb",flags=\d+i", b"", subprocess.run(command, capture_output=True, check=True).stdout).splitlines()
    return [b"\n".join(lines[first:first + LIVE_BATCH]) for first in range(0, len(lines), LIVE_BATCH)]


def live_rates(system: str, port: int, pid: int, batches: list[bytes]) -> list[float]:
    """Readings a second, on one connection and on four. The first batches create the series, and are not timed."""
    def send(some: list[bytes], connections: int) -> None:
        queue = iter(some)

        def work(_: int) -> None:
            with Connection(port) as connection:
                for batch in queue:
                    if (reply := connection.request("POST", "/write?db=bench&precision=ms", batch)).status != 204:
                        raise SystemExit(f"a batch was answered with {reply.status}: {reply.text}")

        with ThreadPoolExecutor(connections) as pool:
            list(pool.map(work, range(connections)))

    warm, middle = 20, len(batches) // 2
    with watching_memory({system: pid}) as peaks:
        send(batches[:warm], 1)
        rates = [(middle - warm) * LIVE_BATCH / seconds_of(lambda: send(batches[warm:middle], 1)),
                 (len(batches) - middle) * LIVE_BATCH / seconds_of(lambda: send(batches[middle:], 4))]
    print(f"{system}: {rates[0] / 1e6:.2f} M readings/s on one connection, {rates[1] / 1e6:.2f} M on four; "
          f"peak anonymous memory {peaks.get(system, 0)} MiB", flush=True)
    return rates


def measure_live(program: Path | None, steps: int) -> None:
    batches = live_batches(steps)
    with Cluster(1) as cluster:
        node = cluster.nodes[0]
        assert node.process is not None
        ours = live_rates("dendro, one node", node.port, node.process.pid, batches)
        counts = [series["count"] for series in json.loads(fetch(node.port, "/sensors/bench/series"))]
        if counts != [steps] * LIVE_SERIES:
            raise SystemExit(f"{sum(counts)} readings are stored, where {steps * LIVE_SERIES} were written")
    if program:
        with victoria_metrics(program) as (port, pid, _):
            theirs = live_rates("VictoriaMetrics", port, pid, batches)
        print(f"times as fast: {ours[0] / theirs[0]:.2f} on one connection, {ours[1] / theirs[1]:.2f} on four")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--csv", type=Path, metavar="FILE", help="where the workload is, or is to be kept")
    parser.add_argument("--days", type=int, default=365, help="of a workload that is generated")
    parser.add_argument("--victoria-metrics", type=Path, metavar="PATH", help="the program to compare with")
    parser.add_argument("--live", action="store_true", help="measure live writes instead")
    parser.add_argument("--steps", type=int, default=500, help="live readings of each series; at least 30")
    options = parser.parse_args()
    if options.live:
        return measure_live(options.victoria_metrics, options.steps)

    with tempfile.TemporaryDirectory(prefix="dendro-workload-") as folder:
        workload = prepare(options.csv or Path(folder) / "year.csv", options.days)
        ours = measure_dendro(workload)
        if options.victoria_metrics:
            theirs = measure_victoria_metrics(options.victoria_metrics, workload)
            overviews = (f"by {name} {theirs.overview_ms[name] / ms:.1f}" for name, ms in ours.overview_ms.items())
            print(f"times as fast: load {theirs.load_seconds / ours.load_seconds:.1f}, overview {', '.join(overviews)}")


if __name__ == "__main__":
    main()
