"""Runs Dendro and whichever peers are installed on the same inputs, checks their answers, and prints the table.

    python3 -m tests.bench [--peers FOLDER] [--inputs FOLDER] [JOB]...

Build with -DDENDRO_TESTS=ON first. Peers are looked for in FOLDER/bin, FOLDER/*/bin and on the PATH: victoria-metrics,
postgres, valkey-server, mongod with mongoimport, and etcd. ClickHouse is npm's chdb, in FOLDER/*/node_modules.
"""
import argparse
from collections.abc import Callable
from pathlib import Path

from tests.bench import breadth, live, objects, real_files, scale, slow_loggers, tables, year, year_peers
from tests.bench.measuring import Results
from tests.bench.peers import find_program

JOBS = ("year", "beside", "live", "objects", "slow", "lists", "tables", "files", "breadth", "scale")


def find_clickhouse(folder: Path | None) -> Path | None:
    return next(folder.glob("*/node_modules/chdb"), None) if folder else None


def measure_year(folder: Path | None, inputs: Path, workload: year.Workload, results: Results) -> None:
    for nodes in (1, 3):
        year.measure_dendro(workload, nodes, results)
    if program := find_program(folder, "victoria-metrics"):
        year_peers.measure_victoria_metrics(program, workload, results)
    if module := find_clickhouse(folder):
        year_peers.measure_clickhouse(module, workload, results)
    if program := find_program(folder, "postgres"):
        year_peers.measure_postgresql(program, year.Workload.prepare(inputs / "month.csv", 30), results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"some of {', '.join(JOBS)}; all by default")
    parser.add_argument("--peers", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("--inputs", type=Path, default=Path("build"), metavar="FOLDER",
                        help="where the generated files are kept, 13 GB in all")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()}")

    def the_year() -> year.Workload:
        return year.Workload.prepare(options.inputs / "year.csv", 365)

    results = Results()
    runs: dict[str, Callable[[], None]] = {
        "year": lambda: measure_year(options.peers, options.inputs, the_year(), results),
        "beside": lambda: year.measure_interference(the_year(), results),
        "live": lambda: live.measure(find_program(options.peers, "victoria-metrics"), results),
        "objects": lambda: objects.measure(options.peers, results),
        "slow": lambda: slow_loggers.measure(find_program(options.peers, "victoria-metrics"),
                                             find_clickhouse(options.peers), options.inputs, results),
        "lists": lambda: slow_loggers.measure_lists(options.inputs, results),
        "tables": lambda: tables.measure(find_program(options.peers, "mongod"), options.inputs, results),
        "files": lambda: real_files.measure(find_clickhouse(options.peers), results),
        "breadth": lambda: breadth.measure(the_year().path, results),
        "scale": lambda: scale.measure(the_year(), results)}
    for job in options.jobs or JOBS:
        runs[job]()
    print(results.table())


main()
