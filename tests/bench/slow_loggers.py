"""Many series with a reading every 15 minutes, and the list of series at two ages."""
import json
import random
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlencode

from tests.bench import peers, year_peers
from tests.bench.measuring import OURS, Results, fetch, median_ms, settled_bytes
from tests.bench.year import DAY, START, Workload, stored_totals
from tests.cluster.harness import Cluster

SERIES = 1000
DAYS = 730
READINGS_A_DAY = 96
LISTED_SERIES = 2000
LOAD_JOB = "Slow loggers: load, M readings/s"
SIZE_JOB = "Slow loggers: bytes a reading"

# Gives the readings of one serial, or of all, between two times in milliseconds: a line of CSV for each.
Reader = Callable[[str | None, int, int], bytes]


def add_queries(system: str, read: Reader, workload: Workload, results: Results) -> None:
    dice = random.Random(1)

    def query(serial: str | None, days: int) -> None:
        start = (START + dice.randrange(DAYS - days) * DAY) * 1000
        found = read(serial, start, start + days * DAY * 1000).count(b"S1")
        if found != days * READINGS_A_DAY * (1 if serial else SERIES):
            raise SystemExit(f"{system} found {found} readings in {days} days of {serial or 'all'}")

    serials = list(workload.totals)
    results.add("Slow loggers: a year of one series, ms", system,
                median_ms(lambda: query(dice.choice(serials), 365), 25))
    results.add("Slow loggers: a day of all series, ms", system, median_ms(lambda: query(None, 1), 25))


def measure_dendro(workload: Workload, nodes: int, results: Results) -> None:
    system = OURS[nodes > 1]
    with Cluster(nodes) as cluster:
        port = cluster.nodes[0].port
        results.add(LOAD_JOB, system, workload.rate_of(lambda: cluster.run("ingest", workload.path, "--company=bench")))
        results.add(SIZE_JOB, system, settled_bytes(cluster.nodes) / workload.readings)
        workload.check(stored_totals(port))
        add_queries(system, lambda serial, start, end: fetch(
            port, f"/sensors/bench/readings?format=csv&epoch=ms&serial={serial or '*'}&from={start}&to={end}"),
            workload, results)


def measure_victoria_metrics(program: Path, workload: Workload, results: Results) -> None:
    system = "VictoriaMetrics"
    with peers.victoria_metrics(program) as (port, _, folder):
        results.add(LOAD_JOB, system, workload.rate_of(lambda: year_peers.load_victoria_metrics(port, workload.path)))
        year_peers.settle_victoria_metrics(port, workload)
        results.add(SIZE_JOB, system, year_peers.victoria_metrics_bytes(folder) / workload.readings)
        add_queries(system, lambda serial, start, end: fetch(port, "/api/v1/export/csv?" + urlencode({
            "format": "serial,channel,__timestamp__:unix_ms,__value__", "start": start / 1000, "end": (end - 1) / 1000,
            "match[]": f'value{{serial="{serial}"}}' if serial else "value"})), workload, results)


def measure_clickhouse(module: Path, workload: Workload, results: Results) -> None:
    system = "ClickHouse"
    with peers.clickhouse(module) as (sql, _):
        results.add(LOAD_JOB, system, year_peers.load_clickhouse(sql, workload))
        results.add(SIZE_JOB, system, year_peers.clickhouse_bytes(sql) / workload.readings)

        def read(serial: str | None, start: int, end: int) -> bytes:
            of_one = f"serial = '{serial}' AND " if serial else ""
            return sql(f"SELECT * FROM readings WHERE {of_one}time >= {start} AND time < {end} "
                       "ORDER BY serial, channel, time")

        add_queries(system, read, workload, results)


def measure(victoria_metrics: Path | None, clickhouse: Path | None, inputs: Path, results: Results) -> None:
    workload = Workload.prepare(inputs / "slow-loggers.csv", DAYS, f"--sensors={SERIES}",
                                f"--stride={DAY // READINGS_A_DAY // 5}")
    for nodes in (1, 3):
        measure_dendro(workload, nodes, results)
    if victoria_metrics:
        measure_victoria_metrics(victoria_metrics, workload, results)
    if clickhouse:
        measure_clickhouse(clickhouse, workload, results)


def measure_lists(inputs: Path, results: Results) -> None:
    """Each series has two readings a day, as only the number of its days could matter. One would stay in a tail."""
    for age, days in ("a month", 31), ("three years", 1096):
        workload = Workload.prepare(inputs / f"twice-daily-{days}.csv", days, f"--sensors={LISTED_SERIES}",
                                    f"--stride={DAY // 10}")
        with Cluster() as cluster:
            cluster.run("ingest", workload.path, "--company=bench")
            settled_bytes(cluster.nodes)
            port = cluster.nodes[0].port
            counts = [one["count"] for one in json.loads(fetch(port, "/sensors/bench/series"))]
            if counts != [2 * days] * LISTED_SERIES:
                raise SystemExit("the series have other counts than were written")
            for route in "bench/series", "bench/latest", "*/latest?older_than=2h":
                results.add(f"{route}, of 2,000 series with {age}, ms", OURS[1],
                            median_ms(lambda: fetch(port, f"/sensors/{route}"), 25))
