"""Replays exchanges that were recorded from Riak KV 3.2.0. docs/from-riak.md tells users of the same differences."""
import json
import os
import unittest
from pathlib import Path

from harness import ROOT, Cluster
from riak_recording import Message, Tokens, differences

RECORDING = Path(os.environ.get("DENDRO_RIAK_RECORDING", ROOT.parent / "shared" / "riak" / "observed.jsonl"))
JSON = {"Content-Type": "application/json"}

# The reason; what differs, which is Dendro's status if that does; and the exchanges.
DELIBERATE = [
    ("Only the resources that Dendro has are listed", "link riak_kv_wm_", ["root json"]),
    ("Concurrent writes are kept by default", "allow_mult",
     ["props default", "default type props", "legacy keys and props", "legacy props"]),
    ("A PUT creates a type", "204", ["type unknown put"]),
    ("Dots are always on, and do not stand in the way of last_write_wins", "204", ["lww with dvv"]),
    ("A reason is text, where Riak's is an array of character codes", "datatype", ["type change datatype"]),
    ("Likewise", "allow_mult", ["type allow_mult off"]),
    ("Likewise", "hll_precision", ["hll raise precision"]),
    ("Bad input is the client's fault, and no crash", "400",
     ["props unknown name", "put no ctype", "bad vclock", "2i bad continuation"]),
    ("These are defects of Riak", "200",
     ["get via default type with link", "get link on typed", "buckets no param", "keys not utf8"]),
    ("Too many siblings is the client's to mend", "409", ["sibling 101"]),
    ("A value under 1 KiB is not worth compressing", "content-encoding body", ["get gzip"]),
    ("All of a Content-Type is kept", "content-type", ["put quoted charset", "get quoted charset"]),
    ("POST is also served there, as in Riak, whose Allow leaves it out", "allow", ["put no key"]),
    ("The recording had one node, and this cluster has three", "204", ["put node_confirms=2"]),
    ("Origin is checked, and a link from another site may be followed", "200", ["foreign referer"]),
    ("A listing never shows a deleted key", "keys", ["list with tombstone"]),
    ("A tombstone stays until it is safe to drop", "x-riak-deleted", ["get reaped"]),
    ("The route of Riak 2 is served", "200", ["preflist"]),
    ("The message is in words, not in Erlang's terms", "body",
     ["put sync_on_write=x", "2i regex bad", "2i bad int", "2i bad suffix", "dt bad json", "set bad context",
      "map remove absent"]),
    ("A data type is no object, and takes none beside it", "409", ["dt as object", "object put in dt bucket"]),
    ("The server knows PATCH, for tables", "405", ["patch"]),
    ("A boolean is read in any case", "200", ["returnbody upper case"]),
    ("Other nodes stand in only if the quorum is sloppy", "503",
     ["3 nodes, 1 down: r=all uses a fallback", "3 nodes, 1 down: w=all uses a fallback",
      "3 nodes, 1 down: sloppy_quorum is ignored"]),
]


@unittest.skipUnless(RECORDING.exists(), f"there is no {RECORDING}")
class ReplayTest(unittest.TestCase):
    def setUp(self):
        self.cluster = self.enterContext(Cluster())
        self.node = self.cluster.nodes[0]
        self.tokens = Tokens()
        self.exchanges = [json.loads(line) for line in RECORDING.read_text().splitlines()]
        types = dict(plain={}, no_siblings={"allow_mult": False})
        types |= {f"{kind}s": {"datatype": kind} for kind in ("counter", "set", "gset", "map", "hll")}
        for name, props in types.items():
            self.send("PUT", f"/types/{name}/props", {"props": props})

    def send(self, method, path, body="x", headers=()):
        """One of the requests that the recording leaves out."""
        as_json = isinstance(body, dict)
        reply = self.node.request(method, path, json.dumps(body) if as_json else body,
                                  (JSON if as_json else {"Content-Type": "text/plain"}) | dict(headers))
        self.assertLess(reply.status, 300, f"{path}: {reply.text}")
        return reply

    def request_named(self, name):
        return next(each["request"] for each in self.exchanges if each["name"] == name)

    def prepare(self, name, path):
        """Makes what the recording had made before this exchange."""
        path = path.partition("?")[0]
        if name == "put sibling returnbody":
            first = self.send("PUT", path + "?returnbody=true", "one",
                              {"X-Riak-Meta-A": "1", "X-Riak-Index-t_bin": "p, q"})
            stale = self.request_named("delete with stale clock")["headers"]["X-Riak-Vclock"]
            self.tokens[stale] = first.headers["X-Riak-Vclock"]
        elif name in ("same value twice", "sibling 101"):
            for _ in range(100 if name == "sibling 101" else 1):
                self.send("PUT", path)
        elif name == "blind put over tombstone":
            self.send("DELETE", path, "")
        elif name == "decoded keys":
            for key in ("a+b%2Fc%20d%2B", "br%7Dace", "caf%C3%A9"):
                self.send("PUT", f"{path}/{key}")
        elif name == "keys not utf8":
            self.send("PUT", f"{path}/%FF")
        elif name == "2i eq":
            for n in range(1, 6):
                self.send("PUT", f"/buckets/i8291/keys/k{n}", "x",
                          {"X-Riak-Index-s_bin": f"v{n % 3}", "X-Riak-Index-n_int": f"{5 * n}, {-n}"})
        elif name == "counter missing":
            self.send("PUT", "/buckets/c8291/props", {"props": {"allow_mult": True}})
        elif name == "set add wins":
            self.send("POST", path, {"add": "a"})
        elif name == "map remove stale ctx":
            self.send("POST", path, {"update": {"n_counter": 10, "s_set": {"add": "b"}}})
        elif name == "get unmodified since":
            self.send("PUT", path)
            self.send("PUT", "/buckets/b1739/keys/ci", "x", {"X-Riak-Index-a_bin": "v"})
        elif name == "3 nodes, 1 down: pr=all":
            self.cluster.nodes[2].stop()

    def replay(self, name, request, response):
        # The first PUT to the unknown type creates it here, so the later exchanges need another.
        path = request["path"] if name == "type unknown put" else request["path"].replace("/types/zz", "/types/zz2")
        self.prepare(name, path)
        headers = {header: self.tokens.translate(value) for header, value in request["headers"].items()}
        body = request["body"] and self.tokens.translate(request["body"]).encode()
        with self.node.connect() as connection:
            reply = connection.request_exactly(request["method"], self.tokens.translate(path, True), body, headers)
        theirs = Message(response["status"], response["headers"], response["body"])
        ours = Message(reply.status, reply.headers.items(), reply.body.decode(errors="replace").replace("zz2", "zz"))
        self.tokens.learn(theirs, ours)
        if name == "stats":  # The recording has a sample of the fields, and their values are those of its moment.
            wanted, shown = json.loads(theirs.body), reply.json()
            del wanted["(field count)"]
            return {field for field, value in wanted.items() if not isinstance(shown.get(field), type(value))}, ours
        found = differences(theirs, ours, path, self.tokens)
        return {"riak_kv_wm_" if each.startswith("riak_kv_wm_") else each for each in found}, ours

    def test_replies_differ_only_where_they_are_meant_to(self):
        meant = {name: set(what.split()) for _, what, names in DELIBERATE for name in names}
        self.assertLessEqual(meant.keys(), {each["name"] for each in self.exchanges})
        for each in self.exchanges:
            found, ours = self.replay(each["name"], each["request"], each["response"])
            with self.subTest(each["name"]):
                self.assertEqual(found, meant.get(each["name"], set()), f"{ours.status} {ours.body[:300]}")
