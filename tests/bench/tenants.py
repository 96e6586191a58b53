"""Measures what tokens and TLS cost, and what one customer's exports do to another's requests, on three nodes.

    python3 -m tests.bench.tenants

It needs wrk. Build with -DDENDRO_TESTS=ON first.
"""
import contextlib
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.bench.measuring import GENERATOR
from tests.cluster.harness import Cluster, Keys, Reply, bearer

SECONDS = 4
EXPORTS = 64
KEY = "/buckets/b/keys/k"


def wrk(url: str, token: str, connections: int, seconds: int) -> subprocess.Popen[str]:
    command = ["wrk", "-t1", f"-c{connections}", f"-d{seconds}", "--timeout=60", f"-HAuthorization: Bearer {token}",
               url]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def reads_per_second(cluster: Cluster, token: str) -> float:
    assert cluster.nodes[0].put(KEY, bytes(256), bearer(token)).status == 204
    reports = [load.communicate()[0] for load in [wrk(node.url + KEY, token, 21, SECONDS) for node in cluster.nodes]]
    assert not any("Non-2xx" in report for report in reports), reports
    return sum(float(rate) for rate in re.findall(r"Requests/sec: +(\S+)", "".join(reports)))


def latencies(cluster: Cluster, token: str, when: str) -> None:
    with cluster.nodes[0].connect() as link:
        requests: dict[str, Callable[[], Reply]] = {
            "PUT": lambda: link.put(KEY, "v", bearer(token)),
            "live write": lambda: link.request("POST", "/write?db=b", "s c=1", bearer(token)),
            "query": lambda: link.get("/sensors/b/readings?every=1h", bearer(token))}
        for name, send in requests.items():
            times = []
            end = time.monotonic() + SECONDS
            while (begun := time.monotonic()) < end:
                assert send().status < 300
                times.append(1000 * (time.monotonic() - begun))
            print(f"{name:10} {when:16} median {statistics.median(times):6.1f} ms, slowest {max(times):6.1f} ms",
                  flush=True)


def main() -> None:
    rights = ("--bucket", "b", "--company", "b", "--rights", "read,write")
    with tempfile.TemporaryDirectory() as folder, Cluster() as plain:
        print(f"GET, open: {reads_per_second(plain, 'none'):,.0f}/s")
        keys = Keys(Path(folder))
        for node in plain.nodes:
            node.stop()
        for node in plain.nodes:
            node.start("--secret-file", keys.folder / "secret")
        print(f"GET, with a token: {reads_per_second(plain, plain.token(*rights, '--token', keys.secret)):,.0f}/s")

    with Cluster(secure=True) as cluster, contextlib.ExitStack() as stack:
        token = cluster.token(*rights)
        print(f"GET, with a token and TLS: {reads_per_second(cluster, token):,.0f}/s")
        month = subprocess.run([GENERATOR, "--days", "30"], capture_output=True, check=True).stdout
        cluster.run("ingest", "-", "--company", "a", stdin=month)
        latencies(cluster, token, "alone")
        exporter = cluster.token("--company", "a", "--rights", "read")
        exports = stack.enter_context(wrk(f"{cluster.nodes[0].url}/sensors/a/readings", exporter, EXPORTS, 60))
        stack.callback(exports.terminate)
        latencies(cluster, token, f"with {EXPORTS} exports")
        print(f"peak memory of the exporting node: {cluster.nodes[0].peak_memory_bytes() >> 20} MiB")


if __name__ == "__main__":
    main()
