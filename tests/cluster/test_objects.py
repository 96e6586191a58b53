"""The key-value routes, on a healthy cluster."""
import email
import gzip
import json
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import SharedClusterTest


class ObjectTest(SharedClusterTest):
    def setUp(self):
        super().setUp()
        self.bucket = f"/buckets/{self.name}"
        self.path = f"{self.bucket}/keys/k"

    def set_props(self, **props):
        return self.node.put(f"{self.bucket}/props", json.dumps({"props": props}), {"Content-Type": "application/json"})

    def context(self):
        return {"X-Riak-Vclock": self.node.get(self.path).headers["X-Riak-Vclock"]}

    def values(self):
        """The live siblings, as a client that reads multipart sees them."""
        reply = self.node.get(self.path, {"Accept": "multipart/mixed, */*;q=0.5"})
        if reply.status == 200:
            return [reply.text]
        self.assertEqual(reply.status, 300)
        self.assertTrue(reply.body.startswith(b"\r\n--") and reply.body.endswith(b"--\r\n"))
        message = email.message_from_string(f"Content-Type: {reply.headers['Content-Type']}\r\n\r\n{reply.text}")
        return sorted(part.get_payload() for part in message.get_payload() if "X-Riak-Deleted" not in part)

    def test_values_of_every_size_come_back_through_every_node(self):
        for size in (0, 1, 16 << 10, 300_000, 16 << 20, 5):
            value = random.Random(size).randbytes(size)
            self.assertEqual(self.cluster.nodes[size % 3].put(self.path, value).status, 204)
            for node in self.cluster.nodes:
                reply = node.get(self.path)
                self.assertEqual(reply.status, 200)
                self.assertTrue(reply.body == value, f"the value of {size} bytes differs")

    def test_metadata_is_echoed_and_not_inherited(self):
        self.node.put(self.path, "1", {"Content-Type": "text/x; charset=utf-8", "x-riak-meta-two-words": "a b"})
        first = self.node.get(self.path).headers
        self.assertEqual(first["Content-Type"], "text/x; charset=utf-8")
        self.assertIn(("X-Riak-Meta-Two-Words", "a b"), first.items())
        self.assertEqual(first["Link"], f'<{self.bucket}>; rel="up"')
        self.assertRegex(first["Last-Modified"], r"^\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT$")
        self.node.put(self.path, "1")
        second = self.node.get(self.path).headers
        self.assertNotIn("X-Riak-Meta-Two-Words", second)
        self.assertNotEqual(first["ETag"], second["ETag"])

    def test_every_spelling_of_a_path_names_the_same_key(self):
        self.node.put(f"{self.bucket}/keys/a+b%2Fc%FF%00", "found")
        self.assertEqual(self.node.get(f"/types/default/{self.bucket}/keys/a%20b%2fc%ff%00/").text, "found")

    def test_post_picks_a_key(self):
        reply = self.node.request("POST", f"{self.bucket}/keys?returnbody=true", "new", {"Content-Type": "text/plain"})
        self.assertEqual((reply.status, reply.text), (201, "new"))
        self.assertEqual(self.node.get(reply.headers["Location"]).text, "new")

    def test_a_deleted_key_is_gone_until_it_is_written_again(self):
        self.assertEqual(self.node.request("DELETE", self.path).status, 404)
        self.node.put(self.path, "1")
        self.assertEqual(self.node.request("DELETE", self.path).status, 204)
        gone = self.cluster.nodes[1].get(self.path)
        self.assertEqual((gone.status, gone.text, gone.headers["X-Riak-Deleted"]), (404, "not found\n", "true"))
        self.assertEqual(self.node.request("DELETE", self.path).status, 404)
        self.node.put(self.path, "2")
        self.assertEqual(self.values(), ["2"])

    def test_concurrent_writes_stay_as_siblings_until_one_has_seen_both(self):
        self.node.put(self.path, "base")
        seen = self.context()
        self.assertEqual(self.cluster.nodes[1].put(self.path + "?returnbody=true", "a", seen).text, "a")
        self.assertEqual(self.cluster.nodes[2].put(self.path + "?returnbody=true", "b", seen).status, 300)
        self.assertEqual(self.values(), ["a", "b"])
        title, *vtags = self.node.get(self.path).text.splitlines()
        self.assertEqual(title, "Siblings:")
        self.assertCountEqual([self.node.get(f"{self.path}?vtag={vtag}").text for vtag in vtags], ["a", "b"])
        self.assertEqual(self.node.get(f"{self.path}?vtag=other").status, 404)
        self.node.put(self.path, "ab", self.context())
        self.assertEqual(self.values(), ["ab"])

    def test_a_delete_spares_what_its_context_has_not_seen(self):
        self.node.put(self.path, "old")
        seen = self.context()
        self.node.put(self.path, "new", seen)
        self.assertEqual(self.node.request("DELETE", self.path, None, seen).status, 204)
        self.assertEqual(self.values(), ["new"])

    def test_allow_mult_decides_what_a_write_without_a_context_does(self):
        for allow_mult, expected in [(None, ["b"]), (True, ["a", "b"]), ("false", ["b"])]:
            self.path = f"{self.bucket}/keys/{allow_mult}"
            self.assertEqual(self.set_props(allow_mult=allow_mult).status, 204)
            self.cluster.nodes[1].put(self.path, "a")
            self.cluster.nodes[2].put(self.path, "b")
            self.assertEqual(self.values(), expected)

    def test_properties_merge_reach_every_node_and_reset(self):
        defaults = self.node.get(f"{self.bucket}/props").json()["props"]
        self.assertEqual([defaults[name] for name in ("n_val", "r", "pw", "allow_mult")], [3, "quorum", 0, None])
        self.assertEqual(self.set_props(**defaults).status, 204)
        self.set_props(n_val=2, r="all")
        self.set_props(w=1)
        for node in self.cluster.nodes:
            self.assertEqual(node.get(f"{self.bucket}/props").json()["props"], defaults | dict(n_val=2, r="all", w=1))
        self.assertEqual(self.node.put(self.path + "?w=3", "x").status, 400)
        self.assertEqual(self.node.request("DELETE", f"{self.bucket}/props").status, 204)
        self.assertEqual(self.node.get(f"{self.bucket}/props").json()["props"], defaults)

    def test_bad_properties_are_named_and_change_nothing(self):
        reply = self.set_props(n_val=0, r="most", allow_mult=3, precommit=["hook"], w=1)
        self.assertEqual(reply.status, 400)
        self.assertEqual(reply.json(), dict(n_val="not_integer", r="not_valid_quorum", allow_mult="not_boolean",
                                            precommit="not_supported"))
        self.assertEqual(self.node.get(f"{self.bucket}/props").json()["props"]["w"], "quorum")
        for body in ("{", "[]", '{"props": 1}', "[" * 60_000):
            reply = self.node.put(f"{self.bucket}/props", body, {"Content-Type": "application/json"})
            self.assertIn("must be a JSON object", reply.text)

    def test_conditions_on_reads_and_writes(self):
        self.assertEqual(self.node.put(self.path, "0", {"If-Match": "*"}).status, 412)
        self.assertEqual(self.node.put(self.path, "1", {"If-None-Match": "*"}).status, 204)
        first = self.node.get(self.path).headers
        self.assertEqual(self.node.get(self.path, {"If-None-Match": f'"x", W/{first["ETag"]}'}).status, 304)
        self.assertEqual(self.node.get(self.path, {"If-Modified-Since": first["Last-Modified"]}).status, 304)
        self.assertEqual(self.node.put(self.path, "2", {"X-Riak-If-Not-Modified": first["X-Riak-Vclock"]}).status, 204)
        self.assertEqual(self.node.put(self.path, "3", {"X-Riak-If-Not-Modified": first["X-Riak-Vclock"]}).status, 409)
        self.assertEqual(self.node.request("DELETE", self.path, None, {"If-Match": first["ETag"]}).status, 412)
        self.assertEqual(self.values(), ["2"])
        second = {"If-Match": self.node.get(self.path).headers["ETag"]}
        self.assertEqual(self.node.request("DELETE", self.path, None, second).status, 204)
        self.assertEqual(self.node.put(self.path, "4", {"If-None-Match": "*"}).status, 204)

    def test_of_racing_conditional_writes_exactly_one_wins(self):
        writers = 8
        start = threading.Barrier(writers)

        def write(number, path, condition):
            with self.cluster.nodes[number % 3].connect() as connection:
                connection.get("/ping")
                start.wait()
                return connection.put(path, str(number), condition).status

        with ThreadPoolExecutor(writers) as pool:
            for turn in range(50):
                self.set_props(allow_mult=[None, True, False][turn % 3])
                path, condition = f"{self.path}{turn}", {"If-None-Match": "*"}
                for _ in range(2):
                    statuses = list(pool.map(write, range(writers), [path] * writers, [condition] * writers))
                    self.assertEqual(sorted(statuses), [204] + [412] * (writers - 1))
                    stored = self.node.get(path)
                    self.assertEqual((stored.status, stored.text), (200, str(statuses.index(204))))
                    condition = {"If-Match": stored.headers["ETag"]}

    def test_long_text_is_gzipped_for_a_client_that_asks(self):
        text = b"many words " * 5000
        self.node.put(self.path, text)
        reply = self.node.get(self.path, {"Accept-Encoding": "br, gzip"})
        self.assertEqual((reply.headers["Content-Encoding"], gzip.decompress(reply.body)), ("gzip", text))
        self.assertEqual(self.node.get(self.path, {"Accept-Encoding": "gzip;q=0"}).body, text)

    def test_what_riak_has_and_dendro_lacks_is_a_501(self):
        for method, path in [("POST", "/mapred"), ("GET", "/riak/b/k/_,_,1"), ("GET", "/search/query/i?q=x")]:
            reply = self.node.request(method, path)
            self.assertEqual(reply.status, 501)
            self.assertIn("no MapReduce, link walking or search", reply.text)

    def test_the_preflist_and_the_figures(self):
        before = self.node.get("/stats").json()
        self.node.put(self.path, "x")
        after = self.node.get("/stats").json()
        self.assertEqual(after["node_puts_total"] - before["node_puts_total"], 1)
        self.assertEqual((after["nodename"], len(after["connected_nodes"])), (self.node.address, 2))
        located = json.loads(self.cluster.run("ring", "locate", self.name, "k", "--json"))
        listed = self.node.get(f"{self.path}/preflist").json()["preflist"]
        self.assertEqual([each["node"] for each in listed], [each["address"] for each in located["replicas"]])
        self.assertEqual(listed[0]["partition"], located["partition"])

    def test_a_bad_write_is_told_why_and_stores_nothing(self):
        for path, headers, status, cause in [
            (self.path + "?w=4", {}, 400, "n value of 3: w is 4"),
            (self.path + "?pw=400", {}, 400, "pw query parameter is 400"),
            (self.path + "?dw=most", {}, 400, "dw query parameter must be an integer"),
            (self.path + "?returnbody=yes", {}, 400, "returnbody query parameter must be true or false"),
            (self.path, {"X-Riak-Vclock": "AAAA"}, 400, "X-Riak-Vclock"),
            (self.path, {"Content-Type": ""}, 400, "Missing Content-Type"),
            (self.path, {"Content-Type": "text"}, 415, "not a valid media type"),
            (self.path, {"If-Unmodified-Since": "yesterday"}, 400, "If-Unmodified-Since must be a date"),
            (self.path, {"X-Riak-Index-a_bin": "t" * 5000}, 400, "the limits are 255 and 4096"),
            (self.path, {"X-Riak-Index-a_int": ", ".join(map(str, range(-1000, 9001)))}, 413, "10001 index entries"),
            (self.path, {"Link": "</buckets/b/keys/k"}, 400, "Invalid Link header"),
            (self.path + "?timeout=soon", {}, 400, "Bad timeout value"),
            (self.path + "k" * 5000, {}, 400, "the limit is 4096"),
            ("/types/other" + self.path, {}, 404, "Unknown bucket type: other"),
        ]:
            with self.subTest(cause):
                reply = self.node.put(path, "x", headers)
                self.assertEqual(reply.status, status)
                self.assertIn(cause, reply.text)
        self.assertEqual(self.node.get(self.path + "?r=all").status, 404)
