"""The other databases' figures for the reference year."""
import csv
import json
import socket
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from tests.bench import peers
from tests.bench.measuring import Results, Wire, fetch, median_ms, watching_memory
from tests.bench.year import (DAY, EXPORT_JOB, HOUR_JOB, LOAD_JOB, MEMORY_JOB, OVERVIEWS, SIZE_JOB, START, Totals,
                              Workload, runs)
from tests.cluster.harness import HOST, wait_until


def load_victoria_metrics(port: int, path: Path) -> None:
    """Posts the two halves of the file at once, which is its fastest way in from CSV. It is given no flags."""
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


def settle_victoria_metrics(port: int, workload: Workload) -> None:
    time.sleep(6)  # It merges only what it has written to disk, which it does every five seconds.
    fetch(port, "/internal/force_merge")
    time.sleep(2)
    wait_until(lambda: b"vm_active_force_merges 0" in fetch(port, "/metrics"), "VictoriaMetrics has merged")
    workload.check(victoria_metrics_totals(port, workload))


def victoria_metrics_bytes(folder: Path) -> int:
    return sum(file.stat().st_size for file in (folder / "data").rglob("*") if file.is_file())


def measure_victoria_metrics(program: Path, workload: Workload, results: Results) -> None:
    system = "VictoriaMetrics"
    with peers.victoria_metrics(program) as (port, pid, folder), watching_memory({system: pid}) as peaks:
        results.add(LOAD_JOB, system, workload.rate_of(lambda: load_victoria_metrics(port, workload.path)))
        settle_victoria_metrics(port, workload)
        for name, seconds in OVERVIEWS.items():
            path = "/api/v1/query_range?" + urlencode({
                "query": f'aggr_over_time(("min_over_time","max_over_time","avg_over_time"), value[{seconds}s])',
                "start": START + seconds - 1, "end": START + workload.seconds, "step": seconds, "nocache": 1})
            results.add(f"Overview by {name}, ms", system, median_ms(lambda: fetch(port, path), 3))
        wire = Wire(port)
        results.add(HOUR_JOB, system, workload.hour_ms(lambda serial, start, end: wire.get(
            "/api/v1/export/csv?" + urlencode({"format": "serial,channel,__timestamp__:unix_ms,__value__",
                                               "match[]": f'value{{serial="{serial}"}}', "start": start / 1000,
                                               "end": (end - 1) / 1000}))))
        results.add(SIZE_JOB, system, victoria_metrics_bytes(folder) / workload.readings)
        results.add(MEMORY_JOB, system, peaks[system])


def load_clickhouse(sql: Callable[[str], bytes], workload: Workload) -> float:
    """Returns the rate of the load, without the merge that follows it."""
    sql("CREATE TABLE readings (serial LowCardinality(String) CODEC(ZSTD(1)), channel UInt8 CODEC(ZSTD(1)), "
        "time Int64 CODEC(Delta, ZSTD(1)), value Float64 CODEC(ALP, ZSTD(1)), flags UInt8 CODEC(ZSTD(1))) "
        "ENGINE = MergeTree ORDER BY (serial, channel, time) "
        "SETTINGS fsync_after_insert = 1, fsync_part_directory = 1")
    rate = workload.rate_of(lambda: sql(
        f"INSERT INTO readings SELECT * FROM file('{workload.path.resolve()}', CSVWithNames, "
        "'serial String, channel UInt8, time Int64, value Float64, flags UInt8')"))
    sql("OPTIMIZE TABLE readings FINAL")
    totals = sql("SELECT serial, count(), min(value), max(value), sumKahan(value) FROM readings GROUP BY serial")
    workload.check({row[0]: list(map(float, row[1:])) for row in csv.reader(totals.decode().splitlines())})
    return rate


def clickhouse_bytes(sql: Callable[[str], bytes]) -> int:
    return int(sql("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND table = 'readings'"))


def measure_clickhouse(module: Path, workload: Workload, results: Results) -> None:
    """Its overviews by day and by hour come from a table of hourly summaries, whose making is not timed."""
    system = "ClickHouse"
    with peers.clickhouse(module) as (sql, pid), watching_memory({system: pid}) as peaks:
        results.add(LOAD_JOB, system, load_clickhouse(sql, workload))
        sql("CREATE TABLE hours ENGINE = MergeTree ORDER BY (serial, hour) AS SELECT serial, "
            "intDiv(time, 3600000) AS hour, min(value) AS low, max(value) AS high, sum(value) AS total, count() AS n "
            "FROM readings GROUP BY serial, hour")
        overviews = ["SELECT serial, intDiv(hour, 24) AS day, min(low), max(high), sum(total) / sum(n) FROM hours "
                     "GROUP BY serial, day ORDER BY serial, day",
                     "SELECT serial, hour, low, high, total / n FROM hours ORDER BY serial, hour",
                     "SELECT serial, intDiv(time, 420000) AS start, min(value), max(value), avg(value) FROM readings "
                     "GROUP BY serial, channel, start ORDER BY serial, channel, start "
                     "SETTINGS optimize_aggregation_in_order = 1"]
        for (name, seconds), query in zip(OVERVIEWS.items(), overviews):
            results.add(f"Overview by {name}, ms", system, median_ms(lambda: sql(query), runs(seconds)))
        results.add("Overview by 7 minutes, ms", "ClickHouse's full scan by hour",
                    median_ms(lambda: sql(overviews[-1].replace("420000", "3600000"))))
        results.add(EXPORT_JOB, system, workload.rate_of(
            lambda: sql("SELECT * FROM readings INTO OUTFILE '/dev/null' APPEND FORMAT CSV")))
        results.add(SIZE_JOB, system, clickhouse_bytes(sql) / workload.readings)
        results.add(MEMORY_JOB, system, peaks[system])


def measure_postgresql(program: Path, month: Workload, results: Results) -> None:
    """It holds only a month, as the year would take 13 GB."""
    with peers.postgresql(program) as (sql, psql), month.path.open("rb") as file:
        sql("CREATE TABLE readings (serial text, channel smallint, time bigint, value float8, flags integer)")
        subprocess.run([*map(str, psql), "-cCOPY readings FROM STDIN CSV HEADER"], stdin=file, check=True)
        sql("CREATE INDEX ON readings (serial, channel, time)")
        sql("VACUUM ANALYZE readings")
        results.add(HOUR_JOB, "PostgreSQL", month.hour_ms(lambda serial, start, end: sql(
            f"COPY (SELECT * FROM readings WHERE serial = '{serial}' AND channel = 1 AND time >= {start} "
            f"AND time < {end}) TO STDOUT CSV")))
