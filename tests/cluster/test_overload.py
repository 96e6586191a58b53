"""More than a node can hold, and stopping one that is busy."""
import contextlib
import http.client
import signal
import socket
import unittest

from harness import DENDRO, HOST, Cluster, wait_until

MIB = 1 << 20
# The thread sanitizer keeps several bytes of its own for each that the node uses.
SHADOW = 4 if b"__tsan_init" in DENDRO.read_bytes() else 1
VALUE = bytes(16 * MIB)
CLIENTS = 64  # Who would hold 1 GiB between them.


class OverloadTest(unittest.TestCase):
    def setUp(self):
        self.node = self.enterContext(Cluster(1, ("--threads", "2"))).nodes[0]

    def begin(self, method, path, length=0, headers=""):
        client = self.enterContext(socket.create_connection((HOST, self.node.port), timeout=60))
        client.sendall(f"{method} {path} HTTP/1.1\r\nHost: node\r\nContent-Type: text/plain\r\n{headers}"
                       f"Content-Length: {length}\r\n\r\n".encode())
        return client

    def answer(self, client):
        """Reads only the head."""
        response = self.enterContext(http.client.HTTPResponse(client))
        response.begin()
        return response.status, response.headers["Retry-After"]

    def check_small_requests_are_served_in_bounded_memory(self):
        self.assertEqual(self.node.put("/buckets/b/keys/small", "v").status, 204)
        self.assertEqual(self.node.get("/buckets/b/keys/small").text, "v")
        self.assertLess(self.node.anonymous_memory_bytes(), 768 * MIB * SHADOW)

    def test_too_many_large_writes_are_refused(self):
        clients = []
        for key in range(CLIENTS):
            clients.append(self.begin("PUT", f"/buckets/b/keys/{key}", len(VALUE)))
            clients[-1].sendall(VALUE[1:])
        self.check_small_requests_are_served_in_bounded_memory()
        for client in clients:
            with contextlib.suppress(OSError):
                client.sendall(VALUE[:1])
        self.assertEqual({self.answer(client) for client in clients}, {(204, None), (503, "1")})
        self.assertEqual(self.node.put("/buckets/b/keys/after", VALUE).status, 204)

    def test_readers_that_do_not_read_are_refused(self):
        self.node.put("/buckets/b/keys/k", VALUE)
        answers = {self.answer(self.begin("GET", "/buckets/b/keys/k")) for _ in range(CLIENTS)}
        self.assertEqual(answers, {(200, None), (503, "1")})
        self.check_small_requests_are_served_in_bounded_memory()

    def test_a_burst_of_large_reads_is_refused(self):
        self.node.put("/buckets/b/keys/k", VALUE)
        clients = [self.begin("GET", "/buckets/b/keys/k") for _ in range(2 * CLIENTS)]
        self.assertEqual({self.answer(client) for client in clients}, {(200, None), (503, "1")})
        self.assertLess(self.node.peak_memory_bytes(), 1024 * MIB * SHADOW)

    def test_sigterm_lets_a_request_under_way_finish(self):
        client = self.begin("PUT", "/buckets/b/keys/k", 4, "Expect: 100-continue\r\n")
        self.assertIn(b"100 Continue", client.recv(100))
        self.node.send(signal.SIGTERM)

        def port_is_closed():
            with socket.socket() as probe:
                return probe.connect_ex((HOST, self.node.port)) != 0

        wait_until(port_is_closed, "the node takes no more clients")
        client.sendall(b"last")
        self.assertEqual(self.answer(client), (204, None))
        self.assertEqual(self.node.exit_status(), 0)
        self.node.start()
        self.assertEqual(self.node.get("/buckets/b/keys/k").text, "last")
