"""Settings, completion, the packages, and the manual's steps for a cluster on a network."""
import contextlib
import http.server
import os
import re
import shutil
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path
from unittest import mock

import plyvel

from harness import DENDRO, HOST, ROOT, Cluster, dendro, free_ports, output_of, wait_until

SETTINGS = ROOT / "tools" / "packaging" / "dendro.conf"
NOBODY = 65534
LOGGER = "time,level\n2024-01-15 08:00,1.25\n2024-01-15 09:00,1.75\n"


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    if done.returncode != 0:
        raise AssertionError(f"{command} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


class InFolder(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="dendro-")))


class SettingsTest(InFolder):
    def test_the_packaged_file_has_every_flag(self):
        flags = set(re.findall(r"^ +--([\w-]+)", output_of("serve", "--help"), re.M))
        self.assertEqual(set(re.findall(r"^#?([\w-]+) = ", SETTINGS.read_text(), re.M)), flags - {"config"})

    def test_a_flag_beats_a_variable_which_beats_the_file(self):
        file = self.folder / "dendro.conf"
        file.write_bytes("\ufeff# Ours\r\n\r\nZone =\xa0'rack #1'  # near the door\r\nlisten=nonsense\r\n"
                         "log_requests = no\r\nallow-host = a.test, b.test\r\n  allow-host = \"c.test\"\r\n".encode())
        with mock.patch.dict(os.environ, DENDRO_LOG_REQUESTS="1"), Cluster(1, ("--config", file)) as cluster:
            node = cluster.nodes[0]
            self.assertEqual(cluster.status()["nodes"][0]["zone"], "rack #1")
            self.assertEqual([node.get("/ping", {"Host": f"{name}.test"}).status for name in "abcd"],
                             [200, 200, 200, 403])
            self.assertTrue(node.events("request"))

    def test_a_mistake_is_named_with_its_line(self):
        file = self.folder / "dendro.conf"
        for text, cause in [("data = x\nsecretfile = y", 'line 2: there is no setting "secretfile"'),
                            ("data = x\ndata = y", "line 2: data is set already"), ("[node]", "line 1: a setting has"),
                            ("secret-file = # later", "line 1: secret-file must be given a value"),
                            ("threads = -1", "line 1: threads must be a whole number"), ("zone = 'a", "line 1"),
                            ("behind-proxy = maybe", "true or false"), ("zone = a", "--data is required"),
                            ("d\0a\0t\0a\0", "save it as UTF-8")]:
            with self.subTest(text):
                file.write_text(text)
                refused = dendro("serve", "--config", file)
                self.assertEqual(refused.returncode, 2)
                self.assertIn(cause, refused.stderr.decode())

    def test_bash_completes_commands_and_flags(self):
        def complete(*words):
            script = output_of("completion", "bash")
            script += 'COMP_WORDS=("$0" "$@"); COMP_CWORD=$#; _dendro; echo ${COMPREPLY[*]}'
            return run("bash", "-c", script, "dendro", *words).split()

        self.assertEqual(complete("tok"), ["token"])
        self.assertEqual(complete("token", ""), ["create", "list", "revoke"])
        self.assertEqual(complete("serve", "--data", "d", "--tls-c"), ["--tls-cert", "--tls-ca"])
        self.assertEqual(complete("ingest", "log"), [])


class LaterVersion(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 426 Upgrade Required\r\nContent-Length: 30\r\n\r\nthis node speaks dendro-peer/9")


class FormatTest(InFolder):
    def test_a_folder_of_another_format_is_refused_and_left_as_it_is(self):
        output_of("init", "--data", self.folder)
        with contextlib.closing(plyvel.DB(str(self.folder / "db"))) as database:
            database.put(b"mformat", b"99")
            rows = list(database)
        refused = dendro("serve", "--data", self.folder, "--listen", f"{HOST}:{free_ports()}", timeout=60)
        self.assertEqual(refused.returncode, 1)
        self.assertIn(b"the data folder has format 99", refused.stderr)
        with contextlib.closing(plyvel.DB(str(self.folder / "db"))) as database:
            self.assertEqual(list(database), rows)

    def test_a_peer_of_another_format_is_named(self):
        with http.server.HTTPServer((HOST, free_ports()), LaterVersion) as peer:
            threading.Thread(target=peer.serve_forever).start()
            refused = dendro("serve", "--data", self.folder, "--listen", f"{HOST}:{free_ports()}", "--join",
                             f"{HOST}:{peer.server_port}")
            peer.shutdown()
        self.assertEqual(refused.returncode, 1)
        self.assertRegex(refused.stderr, b"cannot join.*dendro-peer/1.*dendro-peer/9")


class InstallTest(InFolder):
    def check_it_does_the_main_job(self, prefix):
        """As a user who is not root."""
        home = self.folder / "home"
        home.mkdir()
        (home / "logger.csv").write_text(LOGGER)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
        if user:
            self.folder.chmod(0o755)
            os.chown(home, NOBODY, NOBODY)
        port = free_ports(3)
        script = f"""dendro dev --data cluster --port {port} > summary & trap 'kill $!; wait' EXIT
            until [ -s summary ]; do kill -0 $!; sleep 0.05; done
            dendro --version
            dendro ingest logger.csv --company acme --serial S1 --timezone Europe/Oslo
            dendro query --company acme --every 1d
            curl -sf $DENDRO_URL/ui/dygraph.min.js | grep -c Dygraph"""
        variables = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "DENDRO_URL": f"http://{HOST}:{port}"}
        output = run("bash", "-ec", script, cwd=home, env=variables, **user)
        self.assertRegex(output, r"(?s)^dendro \d+\.\d+\.\d+\n.*S1,level,2024-01-15T00:00:00Z,2,1.25,1.75,1.5\n")
        self.assertTrue((prefix / "share/bash-completion/completions/dendro").exists())

    def test_cmake_install(self):
        run("cmake", "--install", DENDRO.parent, "--prefix", self.folder / "prefix")
        self.check_it_does_the_main_job(self.folder / "prefix")

    def test_the_debian_package(self):
        run("cpack", "-B", self.folder, cwd=DENDRO.parent)
        package = next(self.folder.glob("dendro_*.deb"))
        self.assertRegex(run("dpkg-deb", "--field", package, "Depends"), "libisal.*libsnappy.*libssl")
        root = self.folder / "root"
        run("dpkg-deb", "--extract", package, root)
        self.assertEqual((root / "etc/dendro/dendro.conf").read_text(), SETTINGS.read_text())
        self.assertTrue((root / "usr/lib/systemd/system/dendro.service").exists())
        self.assertTrue((root / "usr/share/doc/dendro/nginx.conf").exists())
        self.check_it_does_the_main_job(root / "usr")


class ManualTest(InFolder):
    """Runs the first section of docs/security.md as it is written, with a network namespace for each machine."""

    def setUp(self):
        super().setUp()
        if os.geteuid() != 0 or subprocess.run(["unshare", "--net", "true"], capture_output=True).returncode != 0:
            self.skipTest("it takes root to make network namespaces")

    def machine(self):
        """Returns the process that holds a new network namespace."""
        holder = self.enterContext(subprocess.Popen(["unshare", "--net", "sh", "-c",
                                                     "ip link set lo up; echo; exec cat"],
                                                    stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        holder.stdout.readline()
        return holder.pid

    def test_three_nodes_on_a_network(self):
        section = (ROOT / "docs" / "security.md").read_text().split("\n## ")[1]
        steps = re.findall(r"^# On ([\d.]+|your own machine).*\n((?:[^#`\n].*\n)+)", section, re.M)
        machines = {name: self.machine() for name, _ in steps}
        self.assertEqual(len(machines), 4)

        def inside(name):
            return ["nsenter", "--net", "--target", str(machines[name])]

        own = inside("your own machine")
        run(*own, "sh", "-ec", "ip link add lan up type bridge; ip address add 10.0.0.9/24 dev lan")
        for number, name in enumerate(sorted(machines)[:3]):
            run(*own, "ip", "link", "add", f"to{number}", "up", "master", "lan", "type", "veth", "peer", "eth0",
                "netns", machines[name])
            run(*inside(name), "sh", "-ec", f"ip address add {name}/24 dev eth0; ip link set eth0 up")
        for name in [*machines, "bin"]:
            (self.folder / name).mkdir()
        (self.folder / "your own machine" / "logger.csv").write_text(LOGGER)
        shutil.copy(DENDRO, self.folder / "bin")
        # The machines run no ssh server, so a copy between their folders stands in for scp.
        (self.folder / "bin" / "scp").write_text(f'#!/bin/sh\ncp "$1" "$2" "{self.folder}/$(echo "$3" | tr : /)"\n')
        (self.folder / "bin" / "scp").chmod(0o755)

        output = ""
        for name, script in steps:
            options = {"cwd": self.folder / name, "env": {"PATH": f"{self.folder}/bin:/usr/bin:/bin"}}
            if name == "your own machine":
                output = run(*own, "bash", "-ec", script, **options)
                continue
            log = self.folder / name / "log"
            with log.open("w") as out:
                node = self.enterContext(subprocess.Popen([*inside(name), "bash", "-ec", script], stdout=out,
                                                          stderr=out, **options))
            self.addCleanup(node.terminate)
            wait_until(lambda: "serving the data" in log.read_text() or node.poll(), f"{name} serves")
            self.assertIsNone(node.poll(), log.read_text())
        self.assertRegex(output,
                         r"(?s)The ring is balanced.*S1,level,2024-01-15T00:00:00Z,2,1.25,1.75,1.5\n.*\"status\":")
