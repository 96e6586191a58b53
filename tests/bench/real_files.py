"""The disk space that real loggers' files take, beside the least that ClickHouse's lossless codecs make of them."""
import json
import time
from pathlib import Path

from tests.bench import peers
from tests.bench.measuring import OURS, Results
from tests.cluster.harness import Cluster, Node
from tests.cluster.sensor_files import FILES, FLAGS

LEAST_BYTES = 1_000_000
TIME_CODECS = ("Delta, ZSTD(9)", "DoubleDelta, ZSTD(9)")
VALUE_CODECS = ("ALP, ZSTD(9)", "Gorilla, ZSTD(9)", "FPC, ZSTD(9)", "Delta, ZSTD(9)", "ZSTD(9)")


def table_bytes(node: Node) -> int:
    """After a restart, which puts all rows into tables."""
    node.stop()
    node.start()
    time.sleep(0.5)
    return sum(file.stat().st_size for file in node.folder.rglob("*.ldb"))


def clickhouse_bytes(module: Path, rows: Path) -> int:
    """The time and the value each with their best codec; the other columns and the index are not counted."""
    columns = [(f"t{index} Int64 CODEC({codec})", "time") for index, codec in enumerate(TIME_CODECS)]
    columns += [(f"v{index} Float64 CODEC({codec})", "value") for index, codec in enumerate(VALUE_CODECS)]
    with peers.clickhouse(module) as (sql, _):
        sql(f"CREATE TABLE r (serial String, channel String, {', '.join(column for column, _ in columns)}) "
            "ENGINE = MergeTree ORDER BY (serial, channel, t0) SETTINGS min_bytes_for_wide_part = 0")
        sql(f"INSERT INTO r SELECT serial, channel, {', '.join(source for _, source in columns)} FROM file('{rows}', "
            "CSVWithNames, 'serial String, channel String, time Int64, value Float64, flags UInt32')")
        sql("OPTIMIZE TABLE r FINAL")
        return int(sql("SELECT sum(least) FROM (SELECT min(data_compressed_bytes) AS least FROM system.columns "
                       "WHERE table = 'r' AND match(name, '^[tv][0-9]') GROUP BY left(name, 1))"))


def measure(clickhouse: Path | None, results: Results) -> None:
    for name, flags in FLAGS.items():
        if not (FILES / name).exists() or (FILES / name).stat().st_size < LEAST_BYTES:
            continue
        job = f"Bytes a reading, {name}"
        with Cluster(1) as cluster:
            empty = table_bytes(cluster.nodes[0])
            stored = json.loads(cluster.run("ingest", FILES / name, "--company=b", "--json", *flags.split()))["stored"]
            results.add(job, OURS[0], (table_bytes(cluster.nodes[0]) - empty) / stored)
            if clickhouse:
                rows = cluster.folder / "rows.csv"
                rows.write_text(cluster.run("query", "--company=b", "--epoch=ns"))
                results.add(job, "ClickHouse", clickhouse_bytes(clickhouse, rows) / stored)
