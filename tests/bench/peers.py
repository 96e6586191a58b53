"""Other databases, started on free loopback ports in temporary folders, and ended with the block that uses them."""
import contextlib
import os
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from tests.bench.measuring import Wire, fetch
from tests.cluster.harness import HOST, Connection, free_ports, wait_until


def find_program(folder: Path | None, name: str) -> Path | None:
    """In FOLDER/bin or FOLDER/*/bin, or else on the PATH."""
    found = [*folder.glob(f"bin/{name}"), *folder.glob(f"*/bin/{name}")] if folder else []
    on_path = shutil.which(name)
    return found[0] if found else Path(on_path) if on_path else None


class Processes(contextlib.ExitStack):
    def __init__(self) -> None:
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="peer-")))

    def start(self, *command: object, **options: Any) -> "subprocess.Popen[bytes]":
        options.setdefault("stdout", subprocess.DEVNULL)
        process = self.enter_context(subprocess.Popen(list(map(str, command)), cwd=self.folder, **options))
        self.callback(process.kill)
        return process


def await_answer(condition: Callable[[], object], what: str) -> None:
    def holds() -> object:
        with contextlib.suppress(OSError, ValueError):
            return condition()
        return False

    wait_until(holds, what)


@contextlib.contextmanager
def victoria_metrics(program: Path) -> Iterator[tuple[int, int, Path]]:
    """Gives its port, its process id and its folder."""
    port = free_ports()
    with Processes() as running:
        server = running.start(program, f"-httpListenAddr={HOST}:{port}", "-storageDataPath=.", "-retentionPeriod=100y",
                               "-search.disableCache", "-search.maxQueryDuration=200s", "-loggerLevel=ERROR",
                               "-search.maxPointsPerTimeseries=100000", "-http.disableResponseCompression")
        await_answer(lambda: fetch(port, "/metrics"), "VictoriaMetrics serves")
        yield port, server.pid, running.folder


@contextlib.contextmanager
def clickhouse(module: Path) -> Iterator[tuple[Callable[[str], bytes], int]]:
    """Gives a function that runs a query in the embedded engine of npm's chdb, and its process id."""
    with Processes() as running:
        (running.folder / "config.xml").write_text(
            "<clickhouse><send_crash_reports><enabled>false</enabled></send_crash_reports></clickhouse>")
        host = running.start("node", Path(__file__).with_name("clickhouse.js"), module, "db", "config.xml",
                             stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                             env={**os.environ, "AWS_EC2_METADATA_DISABLED": "true"})

        def sql(query: str) -> bytes:
            assert host.stdin and host.stdout
            host.stdin.write(query.encode() + b"\n")
            host.stdin.flush()
            return host.stdout.read(int(host.stdout.readline()))

        for statement in ("CREATE DATABASE bench", "USE bench", "SET max_threads = 2, max_insert_threads = 2, "
                          "use_query_condition_cache = 0, allow_experimental_codecs = 1, precise_float_parsing = 1, "
                          "storage_file_read_method = 'pread'"):
            sql(statement)
        yield sql, host.pid


@contextlib.contextmanager
def postgresql(program: Path) -> Iterator[tuple[Callable[[str], bytes], list[object]]]:
    """Gives a function that runs a query and returns the raw reply, and the command line of psql."""
    port = free_ports()
    with Processes() as running:
        user: dict[str, Any] = {"user": "nobody"} if os.getuid() == 0 else {}
        running.folder.chmod(0o777)
        program = program.resolve()  # Its other programs lie beside the file, not beside a link to it.
        running.start(program.with_name("initdb"), "--auth=trust", "--username=postgres", "data", **user).wait()
        server = running.start(program, "-Ddata", f"-p{port}", f"-h{HOST}", "-k", "", "-cshared_buffers=4GB",
                               "-cjit=off", "-cmax_wal_size=16GB", "-crandom_page_cost=1.1",
                               stderr=subprocess.DEVNULL, **user)
        running.callback(server.wait)
        running.callback(server.send_signal, 3)  # It then ends its own children.
        psql: list[object] = [program.with_name("psql"), "-qAt", f"-h{HOST}", f"-p{port}", "-Upostgres"]
        wait_until(lambda: running.start(*psql, "-cSELECT 1", stderr=subprocess.DEVNULL).wait() == 0, "it serves")
        wire = Wire(port)

        def send(kind: bytes, body: bytes) -> bytes:
            return wire.ask(kind + struct.pack("!i", len(body) + 4) + body, lambda reply: reply.endswith(b"Z\0\0\0\5I"))

        send(b"", struct.pack("!i", 3 << 16) + b"user\0postgres\0\0")
        yield lambda query: send(b"Q", query.encode() + b"\0"), psql


@contextlib.contextmanager
def etcd_leader(program: Path) -> Iterator[int]:
    """Runs three members, and gives the leader's port."""
    def leads(port: int) -> bool:
        with Connection(port) as connection:
            status = connection.request("POST", "/v3/maintenance/status", "{}").json()
        return bool("leader" in status and status["leader"] == status["header"]["member_id"])

    ports = [free_ports(2) for _ in range(3)]  # For clients, and the next one for peers.
    members = ",".join(f"m{port}=http://{HOST}:{port + 1}" for port in ports)
    with Processes() as running:
        for port in ports:
            clients, peers = f"http://{HOST}:{port}", f"http://{HOST}:{port + 1}"
            running.start(program, f"--name=m{port}", "--log-level=error", f"--listen-client-urls={clients}",
                          f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
                          f"--initial-advertise-peer-urls={peers}", f"--initial-cluster={members}")
        await_answer(lambda: any(map(leads, ports)), "etcd has a leader")
        yield next(filter(leads, ports))


@contextlib.contextmanager
def valkey_primary(program: Path) -> Iterator[int]:
    """Runs a primary and two replicas that sync every write, and gives the primary's port."""
    ports = [free_ports() for _ in range(3)]
    with Processes() as running:
        for port in ports:
            running.start(program, "--bind", HOST, "--port", port, "--save", "", "--dbfilename", f"{port}.rdb",
                          "--appendonly", "yes", "--appenddirname", port, "--appendfsync", "always",
                          "--auto-aof-rewrite-percentage", 0, "--repl-diskless-sync-delay", 0,
                          *([] if port == ports[0] else ["--replicaof", HOST, ports[0]]))
        await_answer(lambda: Wire(ports[0]).ask(b"SET a b\r\nWAITAOF 1 2 500\r\n", lambda reply: reply.count(b"\n") > 3)
                     .endswith(b":1\r\n:2\r\n"), "Valkey's replicas sync")
        yield ports[0]


def bson(document: Mapping[str, object]) -> bytes:
    body = b""
    for name, value in document.items():
        if isinstance(value, (list, dict)):
            members = value if isinstance(value, dict) else {str(index): item for index, item in enumerate(value)}
            kind, data = 3 if isinstance(value, dict) else 4, bson(members)
        elif isinstance(value, str):
            kind, data = 2, struct.pack("<i", len(value) + 1) + value.encode() + b"\0"
        else:
            kind, data = 16, struct.pack("<i", value)
        body += bytes([kind]) + name.encode() + b"\0" + data
    return struct.pack("<i", len(body) + 5) + body + b"\0"


@contextlib.contextmanager
def mongodb_primary(program: Path) -> Iterator[int]:
    """Runs a replica set of three, and gives the primary's port."""
    ports = [free_ports() for _ in range(3)]

    def command(name: str, argument: object = 1) -> bytes:
        body = bson({name: argument, "$db": "admin"})
        return Wire(ports[0]).ask(struct.pack("<iiiiIb", len(body) + 21, 1, 0, 2013, 0, 0) + body,
                                  lambda reply: 0 < len(reply) == int.from_bytes(reply[:4], "little"))

    with Processes() as running:
        for port in ports:
            (running.folder / str(port)).mkdir()
            running.start(program, "--bind_ip", HOST, "--port", port, "--nounixsocket", "--quiet", "--dbpath", port,
                          "--replSet", "bench", "--wiredTigerCacheSizeGB", 2,
                          "--setParameter", "diagnosticDataCollectionEnabled=false")
        await_answer(lambda: all(map(Wire, ports)), "MongoDB listens")
        members = [{"_id": rank, "host": f"{HOST}:{port}", "priority": int(rank == 0)}
                   for rank, port in enumerate(ports)]
        command("replSetInitiate", {"_id": "bench", "members": members})
        await_answer(lambda: b"isWritablePrimary\0\1" in command("hello")
                     and command("replSetGetStatus").count(b"SECONDARY") == 2, "MongoDB has a primary")
        yield ports[0]
