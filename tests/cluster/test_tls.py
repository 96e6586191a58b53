"""TLS, the proof between nodes, and the rules for where a node may listen."""
import contextlib
import hashlib
import hmac
import http.client
import random
import shutil
import signal
import socket
import ssl
import struct
import subprocess
import threading
import unittest

import msgpack

from harness import HOST, Cluster, Keys, Node, SharedClusterTest, bearer, dendro, free_ports, output_of, wait_until

UPGRADE = "GET /peer HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\nUpgrade: dendro-peer/1\r\n"
PING_FRAME = struct.pack(">IBB5Q", 42, 1, 1, 1, 7, 0, 0, 0)


def exchange(link, headers=""):
    link.sendall(f"{UPGRADE}{headers}\r\n".encode())
    with http.client.HTTPResponse(link) as response:
        response.begin()
        response.read()
        return response


class Relay(threading.Thread):
    """Stands in the middle, with a certificate that is good, and notes all that passes."""

    def __init__(self, target, keys):
        super().__init__(daemon=True)
        self.target, self.keys, self.seen = target, keys, bytearray()
        self.listener = socket.create_server((HOST, free_ports()))
        self.address = f"{HOST}:{self.listener.getsockname()[1]}"

    def run(self):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.keys.of_node / "node.pem", self.keys.of_node / "node.key")
        with self.listener, context.wrap_socket(self.listener.accept()[0], server_side=True) as near, \
                self.keys.tls.wrap_socket(socket.create_connection((HOST, self.target)), server_hostname=HOST) as far:
            for source, sink in [(near, far), (far, near)] * 2:
                message = source.recv(65536)
                self.seen += message
                sink.sendall(message)


class SecureClusterTest(SharedClusterTest):
    secure = True

    def connect(self):
        link = socket.create_connection((HOST, self.node.port), 60)
        return self.enterContext(self.cluster.keys.tls.wrap_socket(link, server_hostname=HOST))

    def certificate(self):
        return self.connect().getpeercert(binary_form=True)

    def test_values_of_every_size_cross_clients_and_peers(self):
        for size in (0, 1, 16_384, 70_000, 16 << 20):
            value = random.Random(size).randbytes(size)
            self.cluster.run("put", self.name, "k", "--w", "all", stdin=value)
            self.assertTrue(self.cluster.command("get", self.name, "k").stdout == value, size)
            self.assertTrue(self.cluster.nodes[2].get(f"/buckets/{self.name}/keys/k?r=all").body == value, size)

    def test_a_client_is_told_what_is_wrong_with_its_tls(self):
        self.assertIn(b"use https://", dendro("ring", "status", "--url", f"http://{self.node.address}").stderr)
        self.assertRegex(dendro("ring", "status", "--url", self.node.url).stderr, b"not trusted.*--ca-file")
        other = Keys(self.cluster.folder / self.name)
        self.assertIn(b"not trusted",
                      dendro("ring", "status", "--url", self.node.url, "--ca-file", other.authority).stderr)

    def test_tls_before_1_2_is_refused(self):
        for version, works in (("-tls1_1", False), ("-tls1_2", True)):
            client = ["openssl", "s_client", version, "-cipher", "DEFAULT@SECLEVEL=0", "-connect", self.node.address]
            self.assertEqual(subprocess.run(client, input=b"", capture_output=True).returncode == 0, works)

    def test_a_node_without_the_secret_cannot_join(self):
        keys = self.cluster.keys.of_node
        tls = ["--tls-cert", keys / "node.pem", "--tls-key", keys / "node.key"]
        stranger = Keys(self.cluster.folder / "stranger")
        token = self.cluster.folder / "token"
        token.write_text(self.cluster.token("--cluster", "--rights", "admin"))
        attempts = [(tls, "needs as --secret-file"), ([*tls, "--secret-file", token], "the secrets differ"),
                    (["--credentials", stranger.of_node], "the secrets differ"),
                    (["--secret-file", keys / "secret"], "speaks only TLS"),
                    (["--credentials", keys, "--tls-ca", stranger.authority], "not trusted")]
        nodes = [Node(self.cluster.folder / f"stranger{index}", free_ports()) for index in range(len(attempts))]
        for node, (flags, _) in zip(nodes, attempts):
            node.launch("--join", self.node.address, *flags)
            self.addCleanup(node.kill)
        for node, (_, cause) in zip(nodes, attempts):
            self.assertEqual(node.exit_status(), 1)
            self.assertIn(cause, node.log.read_text().splitlines()[-1])
        self.assertEqual(len(self.cluster.status()["nodes"]), 3)

    def test_no_frame_is_answered_without_the_proof(self):
        for headers, status in [(None, None), ("Dendro-Nonce: 1\r\nDendro-Proof: \r\n", 403), ("", 403),
                                (f"Authorization: Bearer {self.cluster.keys.secret}\r\n", 403)]:
            link = self.connect()
            self.assertEqual(exchange(link).status, 401)
            if headers is not None:
                self.assertEqual(exchange(link, headers).status, status)
            link.sendall(PING_FRAME + b"\r\n\r\n")
            self.assertRegex(link.recv(100), b"^(HTTP/1.1 400|$)")

    def test_one_in_the_middle_learns_no_secret_and_gets_no_link(self):
        relay = Relay(self.node.port, self.cluster.keys)
        relay.start()
        joiner = Node(self.cluster.folder / self.name, free_ports(), self.cluster.keys)
        joiner.launch("--join", relay.address)
        self.addCleanup(joiner.kill)
        relay.join(60)
        self.assertRegex(relay.seen, b"(?s)Dendro-Proof.*HTTP/1.1 403")
        self.assertNotIn(self.cluster.keys.secret.encode(), relay.seen)

    def test_a_new_certificate_is_taken_up_and_a_bad_one_is_not(self):
        keys, before = self.cluster.keys, self.certificate()
        with self.node.connect() as kept:
            self.assertEqual(kept.get("/ping").status, 200)
            (keys.of_node / "node.pem").write_text("half a file")
            self.node.send(signal.SIGHUP)
            wait_until(lambda: "keeping the old certificate" in self.node.log.read_text(), "it has tried")
            self.assertEqual(self.certificate(), before)
            output_of("credentials", keys.folder, HOST, "--days", 3)
            wait_until(lambda: self.certificate() != before, "it has noticed, with no signal")
            self.assertEqual(kept.put(f"/buckets/{self.name}/keys/k?w=all", "v").status, 204)
            self.assertIn("less than 14 days", kept.get("/health").text)


class SetUpTest(unittest.TestCase):
    def setUp(self):
        self.cluster = self.enterContext(Cluster(1))
        self.node, self.folder = self.cluster.nodes[0], self.cluster.folder

    def secret(self, name, text):
        (self.folder / name).write_bytes(text.encode())
        return "--secret-file", self.folder / name

    def restart(self, node, *flags):
        node.stop()
        node.start(*flags)

    def test_a_node_will_not_listen_unsafely(self):
        keys = Keys(self.folder / "keys").of_node
        tls = ["--tls-cert", keys / "node.pem", "--tls-key", keys / "node.key"]
        for flags, cause in [
            ([], "dendro credentials keys HOST"), (tls, "without access control and TLS"),
            (["--secret-file", keys / "secret"], "without access control and TLS"),
            (["--behind-proxy"], "needs access control"), (["--credentials", keys], "--advertise"),
            ([*tls, *self.secret("short", "hunter2"), "--advertise", "a"], "too short"),
            ([*tls, *self.secret("blank", " \n"), "--advertise", "a"], "is empty"),
            ([*tls, *self.secret("noted", "# The secret of the cluster\n" + "x" * 20), "--advertise", "a"], "line 1"),
            ([*tls, "--secret-file", ""], "--secret-file is empty"), (tls[:2], "both --tls-cert and --tls-key"),
            (["--credentials", keys, "--tls-key", self.folder / "keys/ca.key", "--advertise", "a"],
             "certificate's key"),
        ]:
            with self.subTest(cause):
                refused = dendro("serve", "--data", self.folder / "none", "--listen", f"0.0.0.0:{free_ports()}", *flags)
                self.assertNotEqual(refused.returncode, 0)
                self.assertIn(cause, refused.stderr.decode())

    def test_the_proof_is_as_the_manual_says_and_cannot_be_replayed(self):
        self.restart(self.node, *self.secret("secret", "\ufeffa secret of some length\r\n"))

        def prove(role, challenge):
            statement = msgpack.packb([b"dendro-peer/1", role, challenge.encode(), b"mine", b""])
            return hmac.new(b"a secret of some length", statement, hashlib.sha256).hexdigest()

        with socket.create_connection((HOST, self.node.port), 60) as link:
            challenge = exchange(link).headers["Dendro-Nonce"]
            proof = f"Dendro-Nonce: mine\r\nDendro-Proof: {prove(b'connecting', challenge)}\r\n"
            self.assertEqual(exchange(link, proof).headers["Dendro-Proof"], prove(b"accepting", challenge))
            link.sendall(PING_FRAME)
            self.assertEqual(link.recv(100)[4:6], b"\x01\x00")
        with socket.create_connection((HOST, self.node.port), 60) as link:
            self.assertEqual([exchange(link).status, exchange(link, proof).status], [401, 403])

    def test_a_node_with_a_secret_will_not_join_an_open_one(self):
        joiner = Node(self.folder / "joiner", free_ports())
        joiner.launch("--join", self.node.address, *self.secret("secret", "x" * 20))
        self.addCleanup(joiner.kill)
        wait_until(lambda: "it has no secret" in joiner.log.read_text(), "it says why")
        self.assertEqual(len(self.cluster.status()["nodes"]), 1)

    def test_tokens_and_an_open_node_do_not_go_together(self):
        create = ["token", "create", "--company", "a", "--rights", "read"]
        self.assertIn(b"--secret-file", self.cluster.command(*create).stderr)
        self.restart(self.node, *self.secret("secret", "x" * 20))
        self.cluster.run(*create, "--token", "x" * 20)
        self.node.stop()
        self.node.launch()
        self.assertEqual(self.node.exit_status(), 1)
        self.assertIn("has tokens", self.node.log.read_text())

    def test_the_secret_changes_one_node_at_a_time(self):
        old, new = "o" * 20, "n" * 20
        self.restart(self.node, *self.secret("secret", old))
        self.cluster.join(*self.secret("secret", old))
        self.cluster.run("ring", "rebalance", "--token", old)
        for text, accepted in ((f"{old}\n{new}", old), (f"{new}\n{old}", old), (new, new)):
            for node in self.cluster.nodes:
                self.restart(node, *self.secret("secret", text))
                self.assertEqual(node.put("/buckets/b/keys/k?w=2", text, bearer(accepted)).status, 204)
        self.assertEqual(self.node.get("/whoami", bearer(old)).status, 401)

    def test_nodes_go_by_names_and_by_ipv6(self):
        with contextlib.closing(socket.socket(socket.AF_INET6)) as probe:
            try:
                probe.bind(("::1", 0))
            except OSError:
                self.skipTest("this machine has no IPv6 loopback")
        self.restart(self.node, "--advertise", "localhost")
        six = Node(self.folder / "six", free_ports())
        six.address = f"[::1]:{six.port}"
        six.launch("--join", f"localhost:{self.node.port}")
        self.addCleanup(six.stop)
        wait_until(lambda: len(self.cluster.status()["nodes"]) == 2, "it has joined")
        self.cluster.run("ring", "rebalance")
        self.assertEqual({node["address"] for node in self.cluster.status()["nodes"]},
                         {f"localhost:{self.node.port}", six.address})
        output_of("put", "b", "k", "v", "--w", "2", "--url", f"http://{six.address}")

    def test_a_certificate_for_another_host_is_not_trusted(self):
        keys = Keys(self.folder / "keys")
        self.node.stop()
        elsewhere = f"127.0.0.2:{self.node.port}"
        self.node.address = elsewhere
        self.node.launch("--credentials", keys.of_node)
        wait_until(lambda: "serving the data" in self.node.log.read_text().splitlines()[-1], "it serves")
        status = ["ring", "status", "--url", f"https://{elsewhere}", "--ca-file", keys.authority, "--token",
                  keys.secret]
        self.assertIn(b"IP address mismatch", dendro(*status).stderr)
        output_of("credentials", keys.folder, "127.0.0.2")
        shutil.copytree(keys.folder / "127.0.0.2", keys.of_node, dirs_exist_ok=True)
        self.node.send(signal.SIGHUP)
        wait_until(lambda: dendro(*status).returncode == 0, "it has the right certificate")
