"""Dendro on inputs and routes that are not the usual ones, on three nodes."""
import subprocess
from pathlib import Path

from tests.bench.measuring import GENERATOR, OURS, Results, bring_into_memory, fetch, median_ms, seconds_of
from tests.bench.objects import run_load
from tests.cluster.harness import DENDRO, Cluster

SYSTEM = OURS[1]
SECONDS = 3
# Bytes, keys and connections.
OBJECTS = {"10 bytes": (10, 20_000, 64), "10 kB": (10_000, 5000, 64), "1 MB": (10**6, 64, 8), "10 MB": (10**7, 8, 2),
           "one hot key": (256, 1, 64), "one connection": (256, 1000, 1), "1,000 connections": (256, 20_000, 1000)}
# The generator's flags, and those of `dendro ingest`.
FILES = {"the reference": ("--days 60", ""),
         "time-major": ("--days 60 --time-major", ""),
         "jitter and gaps": ("--days 60 --jitter", ""),
         "20 columns": ("--days 60 --wide", "--serial S --timezone UTC"),
         "4 columns": ("--days 300 --wide --sensors 4", "--serial S --timezone +01:00"),
         "line protocol": ("--days 30 --line-protocol", ""),
         "100,000 short series": ("--sensors 100000 --steps 50", "")}
QUERIES = {"the series": "series", "the latest": "latest", "a chart of 1,000 points": "readings?points=1000",
           "local days": "readings?every=1d&timezone=Europe/Oslo",
           "hours with first, last and rms": "readings?every=1h&stats=first,last,rms",
           "one sensor as JSON": "readings?serial=S100001",
           "one sensor as msgpack": "readings?serial=S100001&format=msgpack"}


def measure_objects(results: Results) -> None:
    for name, (size, keys, connections) in OBJECTS.items():
        with Cluster() as cluster:
            ports = [node.port for node in cluster.nodes]
            for kind in ("fill", "get", "put"):
                rate = run_load("dendro", kind, ports, keys, SECONDS, size, connections)["per_second"]
                if kind != "fill":
                    results.add(f"{kind.upper()}, {name}, requests/s", SYSTEM, rate)


def generate(path: Path, flags: str) -> int:
    """Returns how many readings the file has."""
    with path.open("wb") as out:
        totals = subprocess.run([GENERATOR, *flags.split()], stdout=out, stderr=subprocess.PIPE, check=True).stderr
    subprocess.run(["sync", path], check=True)
    return sum(int(row.split(b",")[1]) for row in totals.splitlines()[1:])


def measure_files(results: Results) -> None:
    for name, (generating, reading) in FILES.items():
        with Cluster() as cluster:
            file = cluster.folder / "readings"
            readings = generate(file, generating)
            seconds = seconds_of(lambda: cluster.run("ingest", file, "--company", "bench", *reading.split()))
            results.add(f"Ingest, {name}, MB/s", SYSTEM, file.stat().st_size / 1e6 / seconds)
            results.add(f"Ingest, {name}, M readings/s", SYSTEM, readings / 1e6 / seconds)
            if not reading:
                post = ["curl", "-sSf", "-o/dev/null", "-XPOST", f"-T{file}",
                        f"{cluster.nodes[0].url}/sensors/posted/readings"]
                results.add(f"POST, {name}, M readings/s", SYSTEM,
                            readings / 1e6 / seconds_of(lambda: subprocess.run(post, check=True)))


def measure_upkeep(year: Path, results: Results) -> None:
    """With the year, and with TLS and tokens for the commands."""
    with Cluster() as cluster:
        cluster.run("ingest", year, "--company", "bench")
        for name, path in QUERIES.items():
            results.add(f"Query, {name}, ms", SYSTEM,
                        median_ms(lambda: fetch(cluster.nodes[0].port, "/sensors/bench/" + path), 3))
    with Cluster(secure=True) as cluster:
        def time_command(name: str, *arguments: object) -> None:
            command = list(map(str, [DENDRO, *arguments, *cluster.reach]))
            results.add(f"With TLS, {name}, s", SYSTEM, seconds_of(lambda: subprocess.run(
                command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)))

        backup = cluster.folder / "backup"
        bring_into_memory(year)
        time_command("load the year", "ingest", year, "--company", "bench")
        time_command("load it again", "ingest", year, "--company", "bench")
        time_command("export it", "query", "--company", "bench")
        time_command("back it up", "backup", backup)
        cluster.nodes[0].kill()
        results.add("With TLS, start a node after kill -9, s", SYSTEM, seconds_of(cluster.restart))
        cluster.join()
        time_command("rebalance onto a fourth node", "ring", "rebalance")
        time_command("restore it", "restore", backup, "--company", "bench", "--as", "copy")
        time_command("erase it", "erase", "--company=copy", "--serial=*", "--from=2015-01-01", "--to=2016-01-01")
        for action in ("erase", "ingest"):
            entries = cluster.nodes[0].get("/audit").json()
            time_command(f"undo the {action}", "undo", [one["id"] for one in entries if one["action"] == action][0])


def measure(year: Path, results: Results) -> None:
    measure_objects(results)
    measure_files(results)
    measure_upkeep(year, results)
