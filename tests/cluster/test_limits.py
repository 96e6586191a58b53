"""Clients that are idle, slow, greedy or too many."""
import contextlib
import gzip
import http.client
import resource
import socket
import unittest
import zlib

from harness import HOST, Cluster, bearer, wait_until
from test_overload import MIB, SHADOW

START = 1_700_000_000


def gzip_bomb(lead, filler):
    """Unpacks to 4 GiB."""
    return gzip.compress(lead) + zlib.compress(filler * (16 * MIB // len(filler)), 9, wbits=31) * 256


class LimitsTest(unittest.TestCase):
    def start(self, *flags, secure=False):
        self.cluster = self.enterContext(Cluster(1, ("--threads", "2", *flags), secure))
        self.node = self.cluster.nodes[0]

    def connect(self, sending=b""):
        link = self.enterContext(socket.socket())
        link.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        link.settimeout(60)
        link.connect((HOST, self.node.port))
        with contextlib.suppress(ConnectionError):
            link.sendall(sending)
        return link

    def status_on(self, link):
        response = self.enterContext(http.client.HTTPResponse(link))
        response.begin()
        return response.status

    def store_a_long_series(self, company, headers=None):
        rows = "".join(f"{START + second},{second}.5\n" for second in range(400_000))
        path = f"/sensors/{company}/readings?serial=s&channel=c"
        self.assertEqual(self.node.request("POST", path, "time,value\n" + rows, headers).status, 200)

    def check_it_serves(self, peak_mib):
        self.assertEqual(self.node.put("/buckets/b/keys/k", "v").status, 204)
        self.assertEqual(self.node.request("POST", "/write?db=other", f"s c=1 {START}000000000").status, 204)
        self.assertEqual(self.node.get("/sensors/other/series").json()[0]["count"], 1)
        self.assertLess(self.node.peak_memory_bytes(), peak_mib * MIB * SHADOW)

    def allow_many_connections(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard < 12_000:
            self.skipTest("too few files may be open")
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))

    def test_five_thousand_idle_and_slow_connections(self):
        self.allow_many_connections()
        self.start()
        put = b"PUT /buckets/b/keys/slow HTTP/1.1\r\nContent-Type: text/plain\r\n"
        kinds = [b"", b"GET /pi", put + b"Filler: " + b"x" * 60_000, put + b"Content-Length: 99999\r\n\r\nabc"]
        for number in range(5000):
            self.connect(kinds[number % len(kinds)])
        wait_until(lambda: self.node.metric("dendro_http_connections") > 5000, "all are open")
        self.check_it_serves(400)

    def test_five_thousand_clients_that_never_read_their_replies(self):
        self.allow_many_connections()
        self.start()
        self.node.put("/buckets/b/keys/modest", bytes(16_000))
        for _ in range(5000):  # Who ask for 24 GB.
            self.connect(b"GET /buckets/b/keys/modest HTTP/1.1\r\n\r\n" * 300)
        wait_until(lambda: self.node.metric('dendro_http_requests_total{code="200"}') > 5000, "it has answered some")
        self.check_it_serves(500)

    def test_those_who_hold_too_much_between_them_are_dropped(self):
        self.allow_many_connections()
        self.start()
        for _ in range(5000):
            self.connect(b"GET /ping HTTP/1.1\r\nFiller: " + b"x" * 65_000)
        wait_until(lambda: self.node.metric("dendro_dropped_connections_total") > 0, "it has dropped some", 15)
        self.check_it_serves(500)

    def test_exports_that_are_never_read_lose_their_turns_and_a_slow_one_does_not(self):
        self.start()
        self.store_a_long_series("a")
        export = b"GET /sensors/a/readings?format=csv HTTP/1.1\r\n\r\n"
        slow = self.enterContext(http.client.HTTPResponse(self.connect(export)))
        slow.begin()
        for _ in range(30):
            self.connect(export)
        wait_until(lambda: slow.read(8000) and self.node.events("reply cut off"), "others have lost theirs")
        self.assertTrue(slow.read().endswith(b",399999.5,0\n"))
        self.check_it_serves(900)

    def test_the_exports_of_one_token_leave_turns_to_another(self):
        keys = self.enterContext(Cluster(1, secure=True)).keys
        self.start("--secret-file", keys.folder / "secret", "--slow-ms", "0")
        tokens = [self.cluster.token("--company", name, "--rights", "read,write", "--token", keys.secret)
                  for name in "ab"]
        self.store_a_long_series("a", bearer(tokens[0]))
        export = f"GET /sensors/a/readings HTTP/1.1\r\nAuthorization: Bearer {tokens[0]}\r\n\r\n".encode()

        def queued():
            lines = self.node.get("/metrics", bearer(keys.secret)).text.splitlines()
            return next(int(line.split()[1]) for line in lines if line.startswith("dendro_queued_queries_total"))

        for _ in range(60):
            self.connect(export)
        wait_until(lambda: queued() == 52, "four run on each loop")
        self.assertEqual(self.node.request("POST", "/write?db=b", "s c=1", bearer(tokens[1])).status, 204)
        self.assertEqual(self.node.get("/sensors/b/readings", bearer(tokens[1])).status, 200)
        self.assertEqual(queued(), 52)

        # Nor can its uploads take all of the room for large values.
        uploader = self.cluster.token("--bucket", "a", "--rights", "write", "--token", keys.secret)
        head = (f"PUT /buckets/a/keys/k HTTP/1.1\r\nAuthorization: Bearer {uploader}\r\nContent-Type: text/plain\r\n"
                f"Content-Length: {16 * MIB}\r\n\r\n")
        for _ in range(12):
            self.connect(head.encode() + bytes(15 * MIB))
        self.assertEqual(self.node.put("/buckets/b/keys/k", bytes(16 * MIB), bearer(keys.secret)).status, 204)

    def test_a_gzip_bomb_is_refused(self):
        self.start()
        for path, lead, filler in [("/write?db=a", b"", b"\n"), ("/write?db=a", b"", b"# note\n"),
                                   ("/sensors/a/readings", b"", b"0"), ("/sensors/a/readings", b"[", b" "),
                                   ("/sensors/a/readings?serial=s", b"time,c\n2024-01-01T00:00:00Z,1\n", b"\n")]:
            with self.subTest(path, filler=filler):
                body = gzip_bomb(lead, filler)
                link = self.connect(f"POST {path} HTTP/1.1\r\nContent-Encoding: gzip\r\n"
                                    f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
                self.assertEqual(self.status_on(link), 413)
        self.check_it_serves(300)

    def test_at_the_limit_a_newcomer_is_refused_or_takes_the_place_of_an_idler(self):
        self.start("--max-connections", "10")
        idlers = [self.connect() for _ in range(10)]
        statuses = []
        wait_until(lambda: statuses.append(self.node.get("/ping").status) or statuses[-1] == 200, "there is room")
        self.assertLessEqual(set(statuses), {200, 503})

        def is_closed(link):
            link.setblocking(False)
            with contextlib.suppress(BlockingIOError):
                return link.recv(1) == b""

        self.assertTrue(any(map(is_closed, idlers)))
        for _ in range(2000):
            self.connect().close()
        self.node.wait_until_serving()
