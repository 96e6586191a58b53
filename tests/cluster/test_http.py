"""HTTP/1.1 as a node speaks it, byte for byte."""
import http.client
import socket

from harness import HOST, PATIENCE_SECONDS, Cluster, SharedClusterTest


class Wire:
    """A connection on which the test writes the bytes itself."""

    def __init__(self, test):
        self.socket = test.enterContext(socket.create_connection((HOST, test.node.port), PATIENCE_SECONDS))
        self.input = test.enterContext(self.socket.makefile("rb"))

    def send(self, text):
        self.socket.sendall(text.encode("latin-1"))

    def reply(self, has_body=True):
        status = int(self.input.readline().split()[1])
        self.headers = http.client.parse_headers(self.input)
        return status, self.input.read(int(self.headers.get("Content-Length", 0)) if has_body else 0).decode()

    def closed(self):
        return self.input.read() == b""


class HttpTest(SharedClusterTest):
    def setUp(self):
        super().setUp()
        self.wire = Wire(self)
        self.path = f"/buckets/{self.name}/keys/k"

    def head(self, method, *headers):
        return "\r\n".join([f"{method} {self.path} HTTP/1.1", "Host: x", "Content-Type: text/plain", *headers, "", ""])

    def test_pipelined_requests_take_effect_and_are_answered_in_order(self):
        self.wire.send("".join(self.head("PUT", "Content-Length: 3") + f"{n:03}" + self.head("GET") for n in range(50)))
        for n in range(50):
            self.assertEqual(self.wire.reply(), (204, ""))
            self.assertEqual(self.wire.reply(), (200, f"{n:03}"))

    def test_a_chunked_body_is_stored_whole(self):
        self.wire.send(self.head("PUT", "Transfer-Encoding: chunked") + "3\r\nabc\r\n")
        self.wire.send("A;note=1\r\n0123456789\r\n0\r\n\r\n" + self.head("GET"))
        self.assertEqual(self.wire.reply(), (204, ""))
        self.assertEqual(self.wire.reply(), (200, "abc0123456789"))

    def test_expect_is_answered_before_the_body_is_sent(self):
        self.wire.send(self.head("PUT", "Content-Length: 2", "Expect: 100-continue"))
        self.assertEqual(self.wire.reply(), (100, ""))
        self.wire.send("hi")
        self.assertEqual(self.wire.reply(), (204, ""))

    def test_a_value_past_the_limit_is_refused_before_it_is_sent(self):
        self.wire.send(self.head("PUT", "Content-Length: 16777217", "Expect: 100-continue"))
        self.assertEqual(self.wire.reply(), (413, "the value has more than the limit of 16777216 bytes\n"))
        self.assertTrue(self.wire.closed())

    def test_head_has_the_length_but_no_body(self):
        self.node.put(self.path, "hello")
        self.wire.send(self.head("HEAD") + self.head("GET"))
        self.assertEqual(self.wire.reply(has_body=False), (200, ""))
        self.assertEqual(self.wire.headers["Content-Length"], "5")
        self.assertEqual(self.wire.reply(), (200, "hello"))

    def test_a_client_that_has_finished_sending_still_gets_its_answer(self):
        self.wire.send(self.head("PUT", "Content-Length: 2") + "hi\r\n")
        self.wire.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.wire.reply(), (204, ""))
        self.assertTrue(self.wire.closed())

    def test_a_body_that_is_cut_short_is_not_stored(self):
        self.wire.send(self.head("PUT", "Content-Length: 5") + "hi")
        self.wire.socket.shutdown(socket.SHUT_WR)
        self.assertEqual(self.wire.reply(), (400, "the connection closed before the end of the body\n"))
        self.assertEqual(self.node.get(self.path).status, 404)

    def test_the_body_of_a_refused_request_is_never_taken_for_a_request(self):
        self.node.put(self.path, "kept")
        inner = self.head("DELETE")
        self.wire.send(f"PUT /nowhere HTTP/1.1\r\nContent-Length: {len(inner)}\r\n\r\n")
        self.assertEqual(self.wire.reply()[0], 404)
        self.wire.send(inner)
        self.assertTrue(self.wire.closed())
        self.assertEqual(self.node.get(self.path).text, "kept")

    def test_http_1_0_closes_unless_asked_not_to(self):
        self.wire.send("GET /ping HTTP/1.0\r\nConnection: keep-alive\r\n\r\nGET /ping HTTP/1.0\r\n\r\n")
        self.assertEqual([self.wire.reply(), self.wire.reply()], [(200, "OK")] * 2)
        self.assertTrue(self.wire.closed())

    def test_a_malformed_request_is_told_why(self):
        for request, status, cause in [
            ("\x16\x03\x01 nonsense\r\n\r\n", 400, "bad method"),
            ("GET /ping HTTP/3.0\r\n\r\n", 400, "bad version"),
            ("GET /ping HTTP/1.1\r\nno colon\r\n\r\n", 400, "bad field"),
            (self.head("PUT", "Content-Length: many"), 400, "bad Content-Length"),
            (self.head("PUT", "Transfer-Encoding: gzip"), 400, "Transfer-Encoding"),
            (self.head("PUT", "Transfer-Encoding: chunked") + "xyz\r\n", 400, "bad chunk"),
            (self.head("GET", "Filler: " + "x" * 70_000), 431, "65536 bytes"),
            (self.head("GET", "Connection: Upgrade", "Upgrade: dendro-peer/0"), 426, "dendro-peer/1"),
        ]:
            with self.subTest(cause):
                wire = Wire(self)
                wire.send(request)
                answer = wire.reply()
                self.assertEqual(answer[0], status)
                self.assertIn(cause, answer[1])
                self.assertTrue(wire.closed())

    def test_an_unknown_route_or_method_is_named(self):
        self.assertEqual(self.node.get("/nowhere").text, 'there is no route "/nowhere"\n')
        wrong = self.node.request("DELETE", "/ping")
        self.assertEqual((wrong.status, wrong.headers["Allow"]), (405, "GET, HEAD"))
        self.assertEqual(self.node.request("BREW", "/ping").status, 501)

    def test_a_page_of_another_origin_cannot_write(self):
        for origin in ("http://example.com", "null"):
            self.assertEqual(self.node.put(self.path, "x", {"Origin": origin}).status, 403)
        self.assertEqual(self.node.put(self.path, "x", {"Origin": self.node.url}).status, 204)

    def test_a_page_of_another_site_cannot_read_or_embed_but_may_link_to_the_console(self):
        for site in ("cross-site", "same-site"):
            self.assertEqual(self.node.get(self.path, {"Sec-Fetch-Site": site}).status, 403)
        link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
        self.assertEqual(self.node.get("/backup", link).status, 403)
        self.assertEqual(self.node.get("/ui/", link).status, 200)

    def test_an_open_node_answers_only_to_its_own_names(self):
        for name, status in [("localhost", 200), ("LocalHost", 200), ("[::1]", 200), ("a.localhost", 200),
                             ("rebound", 403),
                             ("rebound.example", 403), ("127.0.0.1.example", 403), ("localhost.example", 403)]:
            self.assertEqual(self.node.get("/ping", {"Host": f"{name}:{self.node.port}"}).status, status, name)

    def test_cors_is_off_until_an_origin_is_allowed(self):
        page = {"Origin": "https://app.example"}
        preflight = {**page, "Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
        refused = self.node.request("OPTIONS", self.path, None, preflight)
        self.assertEqual((refused.status, refused.headers["Access-Control-Allow-Origin"]), (403, None))
        with Cluster(1, ("--allow-origin", "https://app.example"), secure=True) as cluster:
            node = cluster.nodes[0]
            allowed = node.request("OPTIONS", self.path, None, {**preflight, "Authorization": ""})
            self.assertEqual((allowed.status, allowed.headers["Access-Control-Allow-Headers"]), (204, "authorization"))
            self.assertEqual(node.put(self.path, "x", page).headers["Access-Control-Allow-Origin"], page["Origin"])
            self.assertEqual(node.put(self.path, "x", {"Origin": "https://app.example.org"}).status, 403)
