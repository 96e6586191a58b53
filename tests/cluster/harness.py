"""Real dendro processes on free loopback ports, for tests and benchmarks.

The program is $DENDRO, or build/dendro. Everything that is started here ends with the test that started it.
"""
from __future__ import annotations

import http.client
import json
import os
import random
import signal
import socket
import ssl
import subprocess
import tempfile
import time
import unittest
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DENDRO = Path(os.environ.get("DENDRO", ROOT / "build" / "dendro"))
HOST = "127.0.0.1"
PATIENCE_SECONDS = 60

_ports_handed_out: set[int] = set()


def free_ports(count: int = 1) -> int:
    """The first of `count` consecutive free ports, below the range that outgoing connections use."""
    while True:
        first = random.randrange(24000, 32000)
        ports = range(first, first + count)
        if _ports_handed_out.isdisjoint(ports) and all(map(_is_free, ports)):
            _ports_handed_out.update(ports)
            return first


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        try:
            probe.bind((HOST, port))
        except OSError:
            return False
    return True


def wait_until(condition: Callable[[], object], what: str, patience: float = PATIENCE_SECONDS) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


def random_values(count: int, size: int, bucket: str = "bulk") -> dict[str, bytes]:
    """By path. They do not compress."""
    return {f"/buckets/{bucket}/keys/{key}": random.Random(key).randbytes(size) for key in range(count)}


def dendro(*arguments: object, stdin: bytes = b"", timeout: float = 300) -> subprocess.CompletedProcess[bytes]:
    """Runs a command to its end, whatever its exit status."""
    return subprocess.run([str(DENDRO), *map(str, arguments)], input=stdin, capture_output=True, timeout=timeout)


def output_of(*arguments: object, stdin: bytes = b"") -> str:
    """Runs a command that must succeed."""
    result = dendro(*arguments, stdin=stdin)
    if result.returncode != 0:
        raise AssertionError(f"dendro {arguments} exited with {result.returncode}: {result.stderr!r}")
    return result.stdout.decode()


def counts_in(outcome: Mapping[str, Any]) -> dict[str, Any]:
    """Without what the outcome of every operation has."""
    return {name: value for name, value in outcome.items()
            if name not in ("operation", "undo_until", "erased", "dry_run")}


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self) -> str:
        return self.body.decode()

    def json(self) -> Any:
        return json.loads(self.body)


class Keys:
    """What `dendro credentials` makes for nodes on this machine."""

    def __init__(self, folder: Path) -> None:
        output_of("credentials", folder, HOST)
        self.folder = folder
        self.of_node = folder / HOST
        self.authority = folder / "ca.pem"
        self.secret = (folder / "secret").read_text().strip()
        self.tls = ssl.create_default_context(cafile=self.authority)


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


class Connection:
    """A kept-alive connection, for one thread. With keys, it speaks TLS and is the administrator's by default."""

    def __init__(self, port: int, timeout: float = PATIENCE_SECONDS, keys: Keys | None = None) -> None:
        self._headers = bearer(keys.secret) if keys else {}
        self._http = (http.client.HTTPSConnection(HOST, port, timeout=timeout, context=keys.tls) if keys
                      else http.client.HTTPConnection(HOST, port, timeout=timeout))

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        self._http.request(method, path, body, {**self._headers, **(headers or {})})
        response = self._http.getresponse()
        return Reply(response.status, response.headers, response.read())

    def request_exactly(self, method: str, path: str, body: bytes | None, headers: Mapping[str, str]) -> Reply:
        """Without the Accept-Encoding that Python adds."""
        self._http.putrequest(method, path, skip_accept_encoding=True)
        for name, value in {"Content-Length": str(len(body or b"")), **headers}.items():
            self._http.putheader(name, value)
        self._http.endheaders(body)
        response = self._http.getresponse()
        return Reply(response.status, response.headers, response.read())

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def put(self, path: str, body: Any, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("PUT", path, body, {"Content-Type": "text/plain", **(headers or {})})


class Node:
    """One `dendro serve`. Its request methods use a new connection each time."""

    def __init__(self, folder: Path, port: int, keys: Keys | None = None) -> None:
        self.folder = folder
        self.keys = keys
        self.port = port
        self.address = f"{HOST}:{port}"
        self.url = f"{'https' if keys else 'http'}://{self.address}"
        self.log = folder.with_suffix(".log")
        self.process: subprocess.Popen[bytes] | None = None
        self.group: int | None = None  # To run it under, so that a firewall can tell its packets from others.
        self._environment: dict[str, str] = {}

    def preload(self, library: str, **variables: str) -> None:
        """From its next start on. The library is one that the tests build."""
        self._environment = {"LD_PRELOAD": str(DENDRO.parent / "tests" / f"lib{library}.so"), **variables}

    def launch(self, *flags: object) -> None:
        command = [DENDRO, "serve", "--data", self.folder, "--listen", self.address, *flags]
        if self.keys:
            command += ["--credentials", self.keys.of_node]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(list(map(str, command)), stdout=log, stderr=log, group=self.group,
                                            env={**os.environ, **self._environment})

    def start(self, *flags: object) -> None:
        self.launch(*flags)
        self.wait_until_serving()

    def wait_until_serving(self) -> None:
        wait_until(self._serves, f"{self.address} serves")

    def _serves(self) -> bool:
        if self.process is not None and self.process.poll() is not None:
            raise AssertionError(f"{self.address} exited with {self.process.returncode}:\n{self.log.read_text()}")
        try:
            return self.get("/ping").status == 200
        except OSError:
            return False

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        """Fails if the node had crashed, or does not stop cleanly."""
        process, self.process = self.process, None
        if process is None:
            return
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        try:
            status = process.wait(PATIENCE_SECONDS)
        finally:
            process.kill()
        if status != (-how if how == signal.SIGKILL else 0):
            raise AssertionError(f"{self.address} exited with {status}:\n{self.log.read_text()}")

    def send(self, what: signal.Signals) -> None:
        assert self.process is not None
        self.process.send_signal(what)

    def exit_status(self) -> int:
        """Waits for the node to stop by itself."""
        assert self.process is not None
        status = self.process.wait(PATIENCE_SECONDS)
        self.process = None
        return status

    def connect(self) -> Connection:
        return Connection(self.port, keys=self.keys)

    def request(self, method: str, path: str, body: Any = None, headers: Mapping[str, str] | None = None) -> Reply:
        with self.connect() as connection:
            return connection.request(method, path, body, headers)

    def get(self, path: str, headers: Mapping[str, str] | None = None) -> Reply:
        return self.request("GET", path, None, headers)

    def put(self, path: str, body: Any, headers: Mapping[str, str] | None = None) -> Reply:
        with self.connect() as connection:
            return connection.put(path, body, headers)

    def metric(self, name: str) -> float:
        """`name` includes any labels."""
        lines = self.get("/metrics").text.splitlines()
        return next(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name + " "))

    def events(self, message: str) -> list[Any]:
        """The lines of its log that have this message."""
        return [event for event in map(json.loads, self.log.read_text().splitlines()) if event["message"] == message]

    def send_json(self, method: str, path: str, value: object) -> Reply:
        return self.request(method, path, json.dumps(value), {"Content-Type": "application/json"})

    def set_props(self, path: str, **props: object) -> None:
        reply = self.send_json("PUT", f"{path}/props", {"props": props})
        assert reply.status == 204, f"PUT {path}/props: {reply.status} {reply.text}"

    def put_batch(self, bucket_path: str, items: list[dict[str, object]]) -> None:
        reply = self.send_json("POST", f"{bucket_path}/batch", {"put": items})
        assert reply.status == 200, f"POST {bucket_path}/batch: {reply.status} {reply.text[:500]}"

    def list_keys(self, bucket_path: str, parameters: str = "") -> Any:
        return self.get(f"{bucket_path}/keys?keys=true{parameters}").json()["keys"]

    def disk_bytes(self) -> int:
        sizes = subprocess.run(["du", "-sb", self.folder], capture_output=True, text=True).stdout
        return int(sizes.split()[0])

    def anonymous_memory_bytes(self) -> int:
        return self._memory_bytes("RssAnon:")

    def peak_memory_bytes(self) -> int:
        return self._memory_bytes("VmHWM:")

    def _memory_bytes(self, field: str) -> int:
        assert self.process is not None
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(field)[1].split()[0]) * 1024

    def put_all(self, values: Mapping[str, bytes], parameters: str = "?w=all") -> None:
        with self.connect() as connection:
            for path, value in values.items():
                reply = connection.put(path + parameters, value)
                assert reply.status == 204, f"PUT {path}: {reply.status} {reply.text}"

    def wrong_among(self, values: Mapping[str, bytes], parameters: str = "") -> list[str]:
        """The paths that do not read as these values."""
        with self.connect() as connection:
            return [path for path, value in values.items() if connection.get(path + parameters).body != value]


def wait_until_healthy(nodes: list[Node]) -> None:
    wait_until(lambda: all(node.get("/health").json()["status"] == "ok" for node in nodes), "every node is healthy")


class Cluster:
    """A balanced cluster in a temporary folder, made as an operator would: init, join, rebalance.

    A secure one has TLS and access control, and its methods act as the administrator.
    """

    def __init__(self, size: int = 3, flags: tuple[str, ...] = (), secure: bool = False) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="dendro-")
        self._flags = flags
        self.folder = Path(self._temporary.name)
        self.nodes: list[Node] = []
        self.keys = Keys(self.folder / "keys") if secure else None
        try:
            output_of("init", "--data", self._new_node().folder)
            self.nodes[0].start(*flags)
            for _ in range(size - 1):
                self.join()
            if size > 1:
                self.run("ring", "rebalance")
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Cluster:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _new_node(self) -> Node:
        self.nodes.append(Node(self.folder / f"node{len(self.nodes) + 1}", free_ports(), self.keys))
        return self.nodes[-1]

    def join(self, *flags: object) -> Node:
        """Adds a node, which stays staged until the next rebalance. Any flags replace the cluster's."""
        node = self._new_node()
        node.start("--join", self.nodes[0].address, *(flags or self._flags))
        return node

    def restart(self) -> None:
        """Starts the nodes that are not running."""
        for node in self.nodes:
            if node.process is None:
                node.launch(*self._flags)
        for node in self.nodes:
            node.wait_until_serving()

    @property
    def urls(self) -> str:
        return ",".join(node.url for node in self.nodes)

    @property
    def reach(self) -> list[object]:
        """The flags with which a client command reaches it."""
        secrets = ["--ca-file", self.keys.authority, "--token-file", self.keys.folder / "secret"] if self.keys else []
        return ["--url", self.urls, *secrets]

    def token(self, *flags: object) -> str:
        return self.run("token", "create", *flags).strip()

    def command(self, *arguments: object, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        """Runs a client command against this cluster, whatever its exit status."""
        return dendro(*arguments, *self.reach, stdin=stdin)

    def run(self, *arguments: object, stdin: bytes = b"") -> str:
        """Runs a client command that must succeed, and returns its output."""
        return output_of(*arguments, *self.reach, stdin=stdin)

    def status(self) -> Any:
        return json.loads(self.run("ring", "status", "--json"))

    def close(self) -> None:
        try:
            for node in self.nodes:
                node.stop()
        finally:
            for node in self.nodes:
                node.kill()
            self._temporary.cleanup()


class SharedClusterTest(unittest.TestCase):
    """Tests that share three healthy nodes. Each has a bucket or company of its own, `self.name`."""

    cluster: Cluster
    secure = False

    @classmethod
    def setUpClass(cls) -> None:
        cls.cluster = Cluster(secure=cls.secure)
        cls.addClassCleanup(cls.cluster.close)

    def setUp(self) -> None:
        self.node = self.cluster.nodes[0]
        self.name = self.id().rpartition(".")[2]
