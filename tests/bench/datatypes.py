"""Measures updates of data types beside plain PUTs, over 64 connections, on three nodes with default settings.

    python3 -m tests.bench.datatypes
"""
import json

from tests.bench.objects import run_load
from tests.cluster.harness import Cluster

JSON = {"Content-Type": "application/json"}
SECONDS = 5
SETS = 64


def rate(cluster: Cluster, label: str, kind: str, keys: int) -> None:
    result = run_load("dendro", kind, [node.port for node in cluster.nodes], keys, SECONDS)
    print(f"{label:32} {result['per_second']:8,}/s  p99 {result['p99_ms']:6.2f} ms", flush=True)


def main() -> None:
    with Cluster() as cluster:
        node = cluster.nodes[0]
        for name, datatype in (("count", "counter"), ("add", "set")):
            node.put(f"/types/{name}/props", json.dumps({"props": {"datatype": datatype}}), JSON)
        rate(cluster, "PUT, 100,000 keys", "put", 100_000)
        rate(cluster, "increment, 100,000 counters", "count", 100_000)
        rate(cluster, "increment, one counter", "count", 1)
        rate(cluster, "add, 100,000 small sets", "add", 100_000)
        rate(cluster, f"add, {SETS} sets that begin small", "add", SETS)
        elements = json.dumps({"add_all": [f"element {number}" for number in range(100_000)]})
        for key in range(SETS):
            reply = node.request("POST", f"/types/add/buckets/bench/datatypes/key{100_000_000 + key}", elements, JSON)
            assert reply.status == 204, reply.text
        rate(cluster, f"add, {SETS} sets of 100,000", "add", SETS)
        rate(cluster, "add, one set of 100,000", "add", 1)


if __name__ == "__main__":
    main()
