"""A light, steady load beside a heavy job, as the cluster's other users would be."""
import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from tests.cluster.harness import DENDRO

STEADY = DENDRO.parent / "tests" / "bench_steady"


@dataclass
class Latencies:
    p50_ms: float = 0
    p99_ms: float = 0
    max_ms: float = 0


@contextlib.contextmanager
def steady_requests(ports: list[int], requests: list[str]) -> Iterator[Latencies]:
    """Sends 600 of them a second, each "GET PATH" or "PUT PATH", until the block ends, and then fills in the result."""
    result = Latencies()
    with tempfile.NamedTemporaryFile("w") as file:
        print(*requests, sep="\n", file=file, flush=True)
        with subprocess.Popen([STEADY, file.name, *map(str, ports)], stdin=subprocess.PIPE,
                              stdout=subprocess.PIPE) as process:
            yield result
            vars(result).update(json.loads(process.communicate()[0]))
