"""Measures PUT and GET of 256-byte values over 64 connections, on three nodes with default settings.

    python3 -m tests.bench.objects [--etcd PATH]

With --etcd, the same load then goes to the leader of three etcd members. Build with -DDENDRO_TESTS=ON first.
"""
import argparse
import contextlib
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tests.cluster.harness import DENDRO, HOST, Cluster, Connection, free_ports, wait_until

LOAD = DENDRO.parent / "tests" / "bench_load"
FILL_SECONDS_MAX = 600


def measure(system: str, ports: list[int], keys: int, seconds: int) -> dict[str, float]:
    rates = {}
    for kind in ("fill", "put", "get"):
        command = [LOAD, system, kind, keys, FILL_SECONDS_MAX if kind == "fill" else seconds, *ports]
        result = json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)
        rates[kind] = result["per_second"]
        print(f"{system:6} {kind:4} {rates[kind]:8,}/s  p50 {result['p50_ms']:6.2f} ms  p99 {result['p99_ms']:6.2f} ms"
              f"  (the generator took {result['generator_cores']:.2f} cores)", flush=True)
    return rates


def is_leader(port: int) -> bool:
    try:
        with Connection(port) as connection:
            status = connection.request("POST", "/v3/maintenance/status", "{}").json()
    except (OSError, ValueError):
        return False
    return "leader" in status and bool(status["leader"] == status["header"]["member_id"])


@contextlib.contextmanager
def etcd_leader(program: Path) -> Iterator[int]:
    """Runs three members, and gives the leader's port."""
    ports = [free_ports(2) for _ in range(3)]  # For clients, and the next one for peers.
    members = ",".join(f"m{port}=http://{HOST}:{port + 1}" for port in ports)
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="etcd-"))
        for port in ports:
            clients, peers = f"http://{HOST}:{port}", f"http://{HOST}:{port + 1}"
            member = stack.enter_context(subprocess.Popen([
                program, f"--name=m{port}", f"--data-dir={folder}/m{port}", "--log-level=error",
                f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
                f"--initial-advertise-peer-urls={peers}", f"--initial-cluster={members}"]))
            stack.callback(member.kill)
        wait_until(lambda: any(map(is_leader, ports)), "etcd has a leader")
        yield next(filter(is_leader, ports))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--etcd", type=Path, help="the etcd program to compare with")
    parser.add_argument("--keys", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=10, help="for each of PUT and GET")
    parser.add_argument("--one-node", action="store_true", help="send all requests to one node, not to all three")
    options = parser.parse_args()

    with Cluster() as cluster:
        ports = [node.port for node in cluster.nodes]
        ours = measure("dendro", ports[:1] if options.one_node else ports, options.keys, options.seconds)
        print(f"dendro anonymous memory: {max(node.anonymous_memory_bytes() for node in cluster.nodes) >> 20} MiB")
    if options.etcd:
        with etcd_leader(options.etcd) as port:
            theirs = measure("etcd", [port], options.keys, options.seconds)
        print(f"dendro / etcd: PUT {ours['put'] / theirs['put']:.2f}, GET {ours['get'] / theirs['get']:.2f}")


if __name__ == "__main__":
    main()
