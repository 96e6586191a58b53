"""Runs Dendro and whichever peers are installed on the same inputs, checks their answers, and prints the table.

    python3 -m tests.bench [--peers FOLDER] [--inputs FOLDER] [JOB]...

Build with -DDENDRO_TESTS=ON first. Peers are looked for in FOLDER/bin, FOLDER/*/bin and on the PATH: victoria-metrics,
postgres, valkey-server, mongod with mongoimport, and etcd. ClickHouse is npm's chdb, in FOLDER/*/node_modules.
"""
import argparse
from pathlib import Path

from tests.bench import live, objects, tables, year, year_peers
from tests.bench.measuring import Results
from tests.bench.peers import find_program

JOBS = ("year", "beside", "live", "objects", "tables")


def measure_year(folder: Path | None, inputs: Path, results: Results) -> None:
    workload = year.Workload.prepare(inputs / "year.csv", 365)
    for nodes in (1, 3):
        year.measure_dendro(workload, nodes, results)
    if program := find_program(folder, "victoria-metrics"):
        year_peers.measure_victoria_metrics(program, workload, results)
    if module := folder and next(folder.glob("*/node_modules/chdb"), None):
        year_peers.measure_clickhouse(module, workload, results)
    if program := find_program(folder, "postgres"):
        year_peers.measure_postgresql(program, year.Workload.prepare(inputs / "month.csv", 30), results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"some of {', '.join(JOBS)}; all by default")
    parser.add_argument("--peers", type=lambda path: Path(path).resolve(), metavar="FOLDER")
    parser.add_argument("--inputs", type=Path, default=Path("build"), metavar="FOLDER",
                        help="where the generated files are kept, 10 GB in all")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"there is no job {unknown.pop()}")
    jobs = options.jobs or JOBS

    results = Results()
    if "year" in jobs:
        measure_year(options.peers, options.inputs, results)
    if "beside" in jobs:
        year.measure_interference(year.Workload.prepare(options.inputs / "year.csv", 365), results)
    if "live" in jobs:
        live.measure(find_program(options.peers, "victoria-metrics"), results)
    if "objects" in jobs:
        objects.measure(options.peers, results)
    if "tables" in jobs:
        tables.measure(find_program(options.peers, "mongod"), options.inputs, results)
    print(results.table())


main()
