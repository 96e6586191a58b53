"""PUT and GET of 256-byte values under 100,000 keys, over 64 connections that each have one request in flight."""
import json
import subprocess
from pathlib import Path
from typing import Any

from tests.bench import peers
from tests.bench.measuring import LOAD, OURS, Results, processor_seconds
from tests.cluster.harness import Cluster

KEYS = 100_000
SECONDS = 8
FILL_SECONDS_MAX = 3600
JOBS = {"put": "Durable PUT, requests/s", "get": "Quorum GET, requests/s", "get1": "GET from one copy, requests/s"}


def run_load(protocol: str, kind: str, ports: list[int], keys: int = KEYS, seconds: int = SECONDS, size: int = 256,
             connections: int = 64) -> Any:
    command = [LOAD, protocol, kind, keys, size, connections, FILL_SECONDS_MAX if kind == "fill" else seconds, *ports]
    return json.loads(subprocess.run(list(map(str, command)), stdout=subprocess.PIPE, check=True).stdout)


def add_rates(system: str, protocol: str, ports: list[int], kinds: list[str], results: Results) -> None:
    run_load(protocol, "fill", ports)
    for kind in kinds:
        results.add(JOBS[kind], system, run_load(protocol, kind, ports)["per_second"])


def measure(folder: Path | None, results: Results) -> None:
    for system, nodes, kinds in zip(OURS, (1, 3), (["get1"], list(JOBS))):
        with Cluster(nodes) as cluster:
            ports = [node.port for node in cluster.nodes]
            add_rates(system, "dendro", ports, kinds, results)
            if "put" not in kinds:
                continue
            before = processor_seconds(cluster.nodes)
            requests = run_load("dendro", "put", ports)["requests"]
            results.add("Processor time for a PUT, µs", system,
                        (processor_seconds(cluster.nodes) - before) * 1e6 / requests)
            results.add("Durable PUT on one connection, requests/s", system,
                        run_load("dendro", "put", ports, connections=1)["per_second"])
    for system, name, start, kinds in (("Valkey", "valkey-server", peers.valkey_primary, ["put", "get1"]),
                                       ("MongoDB", "mongod", peers.mongodb_primary, ["put", "get"]),
                                       ("etcd", "etcd", peers.etcd_leader, ["put", "get"])):
        if program := peers.find_program(folder, name):
            with start(program) as port:
                add_rates(system, system.lower(), [port], kinds, results)
