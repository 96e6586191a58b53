"""Measures batches, index queries, listings and a drop, with a million keys of 256 bytes on three nodes.

    python3 -m tests.bench.listings [--keys N]
"""
import argparse
import json
import random
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tests.cluster.harness import Cluster, Connection

BATCH = 1000
QUERIES = 500
JSON = {"Content-Type": "application/json"}


def name_of(number: int) -> str:
    return f"user{number * 7919 % 1_000_003:07}-{number}"  # So that keys and terms are in different orders.


def batch_body(verb: str, start: int, terms: int) -> str:
    numbers = range(start, start + BATCH)
    if verb == "get":
        return json.dumps({verb: [name_of(number) for number in numbers]})
    values = random.Random(start).randbytes(128 * BATCH).hex()
    return json.dumps({verb: [{"key": name_of(number), "value": values[256 * at:256 * at + 256],
                               "indexes": {"group_bin": f"g{number % terms}", "serial_int": number}}
                              for at, number in enumerate(numbers)]})


def time_batches(cluster: Cluster, verb: str, keys: int, terms: int) -> None:
    def send(start: int) -> None:
        node = cluster.nodes[start // BATCH % len(cluster.nodes)]
        reply = node.request("POST", "/buckets/big/batch", batch_body(verb, start, terms), JSON)
        assert reply.status == 200 and reply.body.count(b'"status":20') == BATCH, reply.text[:500]

    begun = time.perf_counter()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, range(0, keys, BATCH)))
    print(f"batch {verb}: {keys / (time.perf_counter() - begun):,.0f} keys/s", flush=True)


def time_queries(connection: Connection, what: str, path: Callable[[], str], count: int, times: int = QUERIES) -> None:
    samples = []
    for _ in range(times):
        target = path()
        begun = time.perf_counter()
        reply = connection.get(target)
        samples.append(1000 * (time.perf_counter() - begun))
        assert len(reply.json()["keys"]) == count, (target, reply.text[:500])
    slow = sorted(samples)[times * 99 // 100]
    print(f"{what}: median {statistics.median(samples):.2f} ms, p99 {slow:.2f} ms", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keys", type=int, default=1_000_000, help="a multiple of 1,000")
    keys = parser.parse_args().keys
    terms = keys // 100

    def a_term() -> str:
        return f"/buckets/big/index/group_bin/g{random.randrange(terms)}"

    def a_range() -> str:
        first = random.randrange(keys - 100)
        return f"/buckets/big/index/serial_int/{first}/{first + 99}"

    with Cluster() as cluster, cluster.nodes[0].connect() as connection:
        def time_small(when: str) -> None:
            time_queries(connection, f"ten keys, {when}", lambda: "/buckets/bif/keys?keys=true", 10)

        cluster.nodes[0].put_batch("/buckets/bif", [{"key": str(key), "value": "v"} for key in range(10)])
        time_small("alone")
        time_batches(cluster, "put", keys, terms)
        time.sleep(5)  # For the compactions that the load has left.
        time_small("beside the large bucket")
        time_queries(connection, "100 keys by term", a_term, 100)
        time_queries(connection, "100 keys by range", a_range, 100)
        time_queries(connection, "a page of 100 keys", lambda: "/buckets/big/keys?keys=true&max_results=100", 100)
        time_queries(connection, "all keys", lambda: "/buckets/big/keys?keys=true", keys, 3)
        time_batches(cluster, "get", min(keys, 200_000), terms)
        begun = time.perf_counter()
        assert json.loads(cluster.run("bucket", "drop", "big", "--json"))["deleted"] == keys
        print(f"drop: {time.perf_counter() - begun:.1f} s")
        time_queries(connection, "the dropped bucket", lambda: "/buckets/big/keys?keys=true", 0, 3)
        time_small("beside the dropped bucket")


if __name__ == "__main__":
    main()
