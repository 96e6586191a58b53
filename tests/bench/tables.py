"""Customer profiles in a table on three nodes: imported beside 600 reads a second, imported again, and widened."""
import json
import random
import subprocess
import time
from pathlib import Path

from tests.bench.measuring import OURS, Results, seconds_of
from tests.bench.peers import mongodb_primary
from tests.bench.steady import steady_requests
from tests.cluster.harness import DENDRO, HOST, Cluster

RECORDS = 1_800_000
IMPORT_JOB = "Import 1.8 M profiles, s"
FIELDS = 180
KINDS = ("string", "integer", "boolean", "string", "float", "time")
SHAPES = 4096  # How many different choices of fields there are.


def name_of(field: int) -> str:
    return f"attribute_{field}"


def id_of(record: int) -> str:
    return f"customer-{record:08}"


def some_value(dice: random.Random, field: int) -> object:
    kind = KINDS[field % len(KINDS)]
    if kind == "string":
        return f"segment {dice.randrange(40)}" if field % 2 else dice.randbytes(5).hex()
    if kind == "time":
        return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(1_500_000_000 + dice.randrange(200_000_000)))
    if kind == "boolean":
        return dice.random() < 0.5
    return dice.randrange(100_000) if kind == "integer" else dice.randrange(10**6) / 100


def write_profiles(first: Path, second: Path, records: int) -> None:
    """JSON Lines: 40 fields of each record, and 30 others of each."""
    dice = random.Random(1)
    members = [[f',"{name_of(field)}":{json.dumps(some_value(dice, field))}' for _ in range(20_000)]
               for field in range(FIELDS)]
    shapes = [dice.sample(range(FIELDS), 70) for _ in range(SHAPES)]
    halves = [[[members[field] for field in sorted(part)] for part in (shape[:40], shape[40:])] for shape in shapes]
    with first.open("w") as narrow, second.open("w") as wide:
        for record in range(records):
            for file, pools in zip((narrow, wide), dice.choice(halves)):
                picks = dice.choices(range(20_000), k=len(pools))
                file.write(f'{{"id":"{id_of(record)}"{"".join(map(list.__getitem__, pools, picks))}}}\n')


def import_profiles(cluster: Cluster, job: str, file: Path, counted: str, results: Results) -> None:
    requests = [f"GET /tables/profiles/records/{id_of(random.randrange(RECORDS))}" for _ in range(100_000)]
    reports = []
    with steady_requests([node.port for node in cluster.nodes], requests) as beside:
        seconds = seconds_of(lambda: reports.append(json.loads(cluster.run("import", "profiles", file, "--json"))))
    if reports[0][counted] != RECORDS:
        raise SystemExit(f"{job}: {reports[0]}")
    results.add(job, OURS[1], seconds)
    results.add(f"p99 of 600 reads a second while they are {counted}, ms", OURS[1], beside.p99_ms)
    results.add(f"GB a node once they are {counted}", OURS[1], max(node.disk_bytes() for node in cluster.nodes) / 1e9)


def import_into_mongodb(program: Path, file: Path) -> float:
    renamed = file.with_suffix(".mongodb")
    if not renamed.exists():
        with renamed.open("w") as out:
            subprocess.run(["sed", 's/^{"id"/{"_id"/', file], stdout=out, check=True)
    with mongodb_primary(program) as port:
        return seconds_of(lambda: subprocess.run([
            program.with_name("mongoimport"), "--quiet", f"--host={HOST}:{port}", "--db=bench", "--collection=profiles",
            "--numInsertionWorkers=4", "--writeConcern={w:'majority',j:true}", "--stopOnError", renamed], check=True))


def measure(mongod: Path | None, inputs: Path, results: Results) -> None:
    first, second = inputs / "profiles.jsonl", inputs / "more-attributes.jsonl"
    if not second.exists():
        write_profiles(first, second, RECORDS)
    with Cluster() as cluster:
        fields = {name_of(field): KINDS[field % len(KINDS)] for field in range(FIELDS)}
        cluster.run("table", "define", "profiles", json.dumps({"fields": fields}))
        import_profiles(cluster, IMPORT_JOB, first, "created", results)
        import_profiles(cluster, "Import them again, s", first, "unchanged", results)
        import_profiles(cluster, "Add 30 fields to each, s", second, "updated", results)
        query = json.dumps({"match": {name_of(1): {"lt": 1000}}, "count": True})
        results.add("Count some, without an index, s", OURS[1],
                    seconds_of(lambda: cluster.run("record", "find", "profiles", query)))
        results.add("Export them as JSON Lines, s", OURS[1], seconds_of(lambda: subprocess.run(
            [DENDRO, "export", "profiles", "--format", "jsonl", "--url", cluster.urls], check=True,
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)))
    if mongod:
        results.add(IMPORT_JOB, "MongoDB", import_into_mongodb(mongod, first))
