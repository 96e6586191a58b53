"""A mixed load on three nodes for a long time, to see that memory and open files level off.

    python3 -m tests.bench.soak [MINUTES]

Every request must succeed. It prints the most that any node has, ten times in a run.
"""
import itertools
import json
import random
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.cluster.harness import Cluster, Node

Request = tuple[str, str, str | bytes | None]  # Method, path, body.
Load = Callable[[random.Random, int], Iterator[Request]]  # One turn, by its number.
TURNS_PER_SECOND = 20


def objects(chance: random.Random, _: int) -> Iterator[Request]:
    for _ in range(4):
        path = f"/buckets/b/keys/{chance.randrange(5000)}"
        yield "PUT", path, chance.randbytes(chance.choice([100, 100, 2000, 40_000]))
        yield chance.choice(["GET", "GET", "DELETE"]), path, None


def datatypes(chance: random.Random, turn: int) -> Iterator[Request]:
    path = f"/types/set/buckets/b/datatypes/{chance.randrange(50)}"
    yield "POST", path, json.dumps({"add": str(turn)})
    yield ("GET", path, None) if turn % 10 else ("DELETE", path.replace("/datatypes/", "/keys/"), None)
    yield "POST", f"/types/counter/buckets/b/datatypes/{chance.randrange(50)}", "1"


def records(chance: random.Random, turn: int) -> Iterator[Request]:
    tags = {"add": str(turn), "remove": str(turn - 20)}
    yield "PATCH", f"/tables/t/records/{turn % 20}", json.dumps({"town": str(chance.randrange(9)), "tags": tags})
    yield "POST", "/tables/t/query", json.dumps({"match": {"town": str(chance.randrange(9))}})


def readings(chance: random.Random, turn: int) -> Iterator[Request]:
    first = turn % 10 * 500
    yield "POST", "/write?db=a", "".join(f"S{one} v={chance.random():.3f}\n" for one in range(first, first + 500))
    yield "GET", f"/sensors/a/readings?serial=S{chance.randrange(500)}&every=1m&stats=mean", None
    if turn % 100 == 0:
        yield from (("GET", path, None) for path in ("/sensors/a/latest", "/usage", "/metrics", "/ring/status"))


def drive(load: Load, nodes: list[Node], over: threading.Event) -> int:
    """Returns how many requests it made. It connects anew for each turn."""
    chance, requests, begun = random.Random(1), 0, time.monotonic()
    for turn in itertools.takewhile(lambda _: not over.is_set(), itertools.count()):
        with chance.choice(nodes).connect() as connection:
            for method, path, body in load(chance, turn):
                reply = connection.request(method, path, body, {"Content-Type": "application/json"})
                if reply.status > 300:
                    over.set()
                    raise SystemExit(f"{method} {path} was answered with {reply.status}: {reply.text}")
                requests += 1
        time.sleep(max(begun + turn / TURNS_PER_SECOND - time.monotonic(), 0))
    return requests


def open_files(node: Node) -> int:
    assert node.process is not None
    return len(list(Path(f"/proc/{node.process.pid}/fd").iterdir()))


def main() -> None:
    seconds = 60 * float(sys.argv[1] if len(sys.argv) > 1 else 30)
    with Cluster() as cluster, ThreadPoolExecutor(4) as pool:
        nodes = cluster.nodes
        for kind in ("set", "counter"):
            nodes[0].set_props(f"/types/{kind}", datatype=kind)
        nodes[0].send_json("PUT", "/tables/t", {"fields": {"town": {"type": "string", "index": True}, "tags": "set"}})
        for record in range(20):
            nodes[0].send_json("PUT", f"/tables/t/records/{record}", {})
        cluster.run("quota", "set", "--company", "a", "--series", 10_000)
        over = threading.Event()
        loads = [pool.submit(drive, load, nodes, over) for load in (objects, datatypes, records, readings)]
        for tenth in range(1, 11):
            if over.wait(seconds / 10):
                break
            print(f"{tenth * seconds / 600:.0f} min: {max(node.anonymous_memory_bytes() for node in nodes) >> 20} MiB,",
                  f"{max(map(open_files, nodes))} open files", flush=True)
        over.set()
        print(f"{sum(load.result() for load in loads):,} requests")


if __name__ == "__main__":
    main()
