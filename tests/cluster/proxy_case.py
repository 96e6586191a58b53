"""Debian's nginx on a free loopback port, in front of a cluster. It ends with the `with` that started it."""
from __future__ import annotations

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from harness import HOST, PATIENCE_SECONDS, ROOT, Cluster, Connection, Keys, free_ports, wait_until

SHIPPED = ROOT / "tools" / "packaging" / "nginx.conf"


class Nginx:
    def __init__(self, site: str, port: int, keys: Keys | None = None) -> None:
        program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
        if not program:
            raise FileNotFoundError("install the package nginx")
        self.port = port
        self.keys = keys
        self.url = f"{'https' if keys else 'http'}://{HOST}:{port}"
        self._temporary = tempfile.TemporaryDirectory(prefix="nginx-")
        folder = Path(self._temporary.name)
        paths = "".join(f"{use}_temp_path {use};" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths}\n{site}\n}}")
        self._log = folder / "log"
        self._process = subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", self._log])
        try:
            wait_until(self._listens, "nginx listens")
        except BaseException:
            self.close()
            raise

    @classmethod
    def plain(cls, cluster: Cluster, prefix: str = "", more: str = "") -> Nginx:
        """As the first page of nginx's manual has it, with every default."""
        port = free_ports()
        passing = f"proxy_pass {cluster.nodes[0].url}{'/' if prefix else ''};"
        return cls(f"server {{ listen {HOST}:{port}; location {prefix}/ {{ {passing} {more} }} }}", port)

    @classmethod
    def shipped(cls, cluster: Cluster, keys: Keys) -> Nginx:
        """With only those lines changed that the file asks to set."""
        port = free_ports()
        site = SHIPPED.read_text()
        for old, new in {"server 127.0.0.1:8098;": "".join(f"server {node.address};" for node in cluster.nodes),
                         "listen 443": f"listen {HOST}:{port}",
                         "/etc/ssl/certs/dendro.pem": keys.of_node / "node.pem",
                         "/etc/ssl/private/dendro.key": keys.of_node / "node.key"}.items():
            assert old in site, old
            site = site.replace(old, str(new))
        return cls(site, port, keys)

    def __enter__(self) -> Nginx:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise AssertionError(f"nginx exited:\n{self._log.read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def connect(self) -> Connection:
        return Connection(self.port, keys=self.keys)

    def close(self) -> None:
        self._process.terminate()
        self._process.wait(PATIENCE_SECONDS)
        self._temporary.cleanup()
