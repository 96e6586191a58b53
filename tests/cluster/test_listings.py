"""Indexes, and listings of keys and buckets."""
import email
import json
import random
import signal
import unittest
from urllib.parse import quote, unquote_to_bytes

from harness import Cluster, SharedClusterTest


def in_pages(node, path, field, size):
    found, continuation = [], ""
    while continuation is not None:
        page = node.get(f"{path}&max_results={size}&continuation={continuation}").json()
        assert len(page[field]) <= size
        found += page[field]
        continuation = page.get("continuation")
    return found


class ListingTest(SharedClusterTest):
    def setUp(self):
        super().setUp()
        self.bucket = f"/buckets/{self.name}"

    def test_ranges_pages_and_streams_agree_with_a_model(self):
        chance = random.Random(1)
        numbers = [0, 1, -1, 9, 10, -9, -10, 10**30, -10**30, 2**63] + [chance.randint(-500, 500) for _ in range(90)]
        model = {}
        for _ in range(3):
            changed = {f"k{chance.randrange(3000)}": set(chance.sample(numbers, 3)) for _ in range(2000)}
            self.node.put_batch(self.bucket, [dict(key=key, value="v", indexes={"n_int": list(map(str, terms))})
                                              for key, terms in changed.items()])
            model |= changed
            gone = chance.sample(sorted(model), 200)
            self.node.send_json("POST", f"{self.bucket}/batch", {"delete": gone})
            model = {key: terms for key, terms in model.items() if key not in gone}
        entries = sorted((term, key) for key, terms in model.items() for term in terms)
        for turn, (low, high) in enumerate([(-10**40, 10**40), (-10, 9), (10, 10), (2**63, 10**30), (5, -5)]):
            node = self.cluster.nodes[turn % 3]
            wanted = [{str(term): key} for term, key in entries if low <= term <= high]
            path = f"{self.bucket}/index/n_int/{low}/{high}?return_terms=true"
            self.assertEqual(node.get(path).json(), {"results": wanted})
            self.assertEqual(in_pages(node, path, "results", 97), wanted)
            reply = node.get(path + "&stream=true")
            if wanted:
                parts = email.message_from_string(f"Content-Type: {reply.headers['Content-Type']}\r\n\r\n{reply.text}")
                self.assertEqual([r for part in parts.get_payload() for r in json.loads(part.get_payload())["results"]],
                                 wanted)
        self.assertEqual(self.node.list_keys(self.bucket), sorted(model))
        self.assertEqual(in_pages(self.node, f"{self.bucket}/keys?keys=true&prefix=k1", "keys", 50),
                         sorted(key for key in model if key.startswith("k1")))
        self.assertEqual(self.node.get(f"{self.bucket}/index/$key/k2/k3?term_regex=7$").json()["keys"],
                         sorted(key for key in model if "k2" <= key <= "k3" and key.endswith("7")))
        self.assertEqual(self.cluster.run("keys", self.name).split(), sorted(model))
        printed = self.cluster.run("index", self.name, "n_int", "--terms", "--json", "--limit", 70, 0, 10)
        self.assertEqual(json.loads(printed),
                         [dict(term=str(term), key=key) for term, key in entries if 0 <= term <= 10][:70])

    def test_all_siblings_are_indexed_until_they_are_replaced(self):
        self.node.set_props(self.bucket, allow_mult=True)
        for colour in ("red", "blue"):
            self.cluster.run("put", self.name, "k", "v", "--index", f"colour_bin={colour}")
        every_colour = f"{self.bucket}/index/colour_bin/a/z?return_terms=true"
        self.assertEqual(self.node.get(every_colour).json()["results"], [{"blue": "k"}, {"red": "k"}])
        context = self.node.get(f"{self.bucket}/keys/k").headers["X-Riak-Vclock"]
        self.node.put(f"{self.bucket}/keys/k", "v",
                      {"X-Riak-Vclock": context, "X-Riak-Index-Colour_bin": "red, redder"})
        self.assertEqual(self.node.get(every_colour + "&term_regex=d$").json()["results"], [{"red": "k"}])

    def test_any_name_survives_a_listing(self):
        names = sorted([b"\x00", b"a}b", b'q"\\', "café \U0001F332".encode(), b"\xff", b"\xff\xff\x01", b"a\nb"])
        for name in names:
            self.node.put(f"{self.bucket}/keys/{quote(name)}", "v")
        self.assertEqual([unquote_to_bytes(key) for key in self.node.list_keys(self.bucket, "&encoding=url")], names)
        self.assertEqual(self.node.list_keys(self.bucket, "&encoding=url&prefix=%FF%FF"), ["%FF%FF%01"])
        # As the Python client reads a stream.
        pieces = self.node.get(f"{self.bucket}/keys?keys=stream").body.decode("ascii").split("}")
        self.assertEqual([key for piece in pieces[:-1] for key in json.loads(piece + "}")["keys"]],
                         [name.decode(errors="replace") for name in names])
        self.assertEqual(self.cluster.command("keys", self.name).stdout.count(b"\n"), len(names))

    def test_buckets_are_listed_in_order_while_they_hold_a_key(self):
        self.node.set_props("/types/shelf")
        chance = random.Random(2)
        names = sorted({"".join(chance.choices("ab", k=chance.randint(1, 6))) for _ in range(80)})
        for name in names:
            self.node.put(f"/types/shelf/buckets/{name}/keys/k", "v")
        for name in names[::5]:
            self.node.request("DELETE", f"/types/shelf/buckets/{name}/keys/k")
        del names[::5]
        for prefix in ("", "ab", "bbb", "c"):
            path = f"/types/shelf/buckets?buckets=true&prefix={prefix}"
            wanted = [name for name in names if name.startswith(prefix)]
            self.assertEqual(self.node.get(path).json()["buckets"], wanted)
            self.assertEqual(in_pages(self.cluster.nodes[1], path, "buckets", 4), wanted)
        self.assertEqual(self.cluster.run("bucket", "list", "--type", "shelf").split(), names)


class FreshnessTest(unittest.TestCase):
    def test_a_node_that_missed_writes_answers_as_the_others_do(self):
        def items(keys, term):
            return [dict(key=f"{key:04}", value="v", indexes={"t_bin": term}) for key in keys]

        with Cluster() as cluster:
            first, second, late = cluster.nodes
            first.put_batch("/buckets/b", items(range(1000), "old"))
            first.put("/buckets/emptied/keys/k?w=all", "v")
            late.kill()
            first.put_batch("/buckets/b", items(range(500, 1500), "new"))
            first.send_json("POST", "/buckets/b/batch", {"delete": [f"{key:04}" for key in range(100)]})
            first.request("DELETE", "/buckets/emptied/keys/k")
            first.put("/buckets/added/keys/k", "v")
            first.kill()
            late.start()
            for path, keys in [("index/t_bin/old", range(100, 500)), ("index/t_bin/new", range(500, 1500)),
                               ("keys?keys=true", range(100, 1500))]:
                self.assertEqual(late.get(f"/buckets/b/{path}").json()["keys"], [f"{key:04}" for key in keys])
            self.assertEqual(late.get("/buckets?buckets=true").json()["buckets"], ["added", "b"])

            second.send(signal.SIGSTOP)
            self.assertEqual(late.put("/buckets/b/keys/k?timeout=50", "v").headers["X-Dendro-Outcome"], "unknown")
            self.assertIn("timed out", late.get("/buckets/b/keys/0200?timeout=50").text)
            self.assertEqual(late.get("/buckets/b/keys?keys=stream&timeout=50").json(), {"error": "timeout"})
            second.kill()
            for path in ("/buckets/b/keys?keys=stream", "/buckets/b/index/t_bin/new", "/buckets?buckets=true"):
                self.assertEqual(late.get(path).status, 503)
