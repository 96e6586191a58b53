"""`dendro import-riak`, from another cluster and from a server that answers as Riak does."""
import http.server
import json
import threading
from urllib.parse import quote

from harness import HOST, Cluster, SharedClusterTest


class Riak(http.server.BaseHTTPRequestHandler):
    replies = {
        "/buckets/old/props": (200, {}, '{"props":{"allow_mult":false,"n_val":3,"precommit":[{"mod":"m"}]}}'),
        "/buckets/old/keys": (200, {}, '{"keys":[]}{"keys":["a%zz","br}ace"]}{"keys":["gone","broken"]}{"keys":[]}'),
        "/buckets/old/keys/a%25zz": (
            200, {"Link": '</buckets/x/keys/y+z>; riaktag="t", </buckets/old>; rel="up"'}, "1"),
        "/buckets/old/keys/br%7Dace": (200, {"x-riak-index-t_bin": "a, b,c"}, "2"),
        "/buckets/old/keys/gone": (404, {"X-Riak-Deleted": "true"}, "not found\n"),
        "/buckets/old/keys/broken": (500, {}, "Internal Server Error"),
        "/buckets/slow/props": (200, {}, '{"props":{}}'),
        "/buckets/slow/keys": (200, {}, '{"keys":["a"]}{"error":"timeout"}'),
    }

    def do_GET(self):
        status, headers, body = self.replies[self.path.partition("?")[0]]
        self.send_response(status)
        for name, value in {"Content-Type": "text/plain", "Content-Length": len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def contents(node, bucket):
    keys = node.list_keys(bucket, "&encoding=url")
    found = node.send_json("POST", f"{bucket}/batch?encoding=url", {"get": keys}).json()["get"]
    return {each["key"]: sorted(json.dumps(sibling | dict(vtag="", modified="")) for sibling in each["siblings"]
                                if "deleted" not in sibling) for each in found}


class ImportTest(SharedClusterTest):
    def test_siblings_metadata_and_indexes_are_copied_and_copying_again_changes_nothing(self):
        bucket = "/types/carts/buckets/b"
        with Cluster(1) as other:
            source = other.nodes[0]
            source.set_props("/types/carts", n_val=2)
            source.put_batch(bucket, [dict(key=f"k{n % 400}", value=f"v{n}", meta={"N": str(n)}, indexes={"n_int": n},
                                           links=[dict(bucket="b", key="k", tag="t")]) for n in range(500)])
            source.request("DELETE", f"{bucket}/keys/k1")
            source.put(f"{bucket}/keys/k1", "beside a tombstone")
            source.put(f"{bucket}/keys/{quote(bytes([255, 0]))}", b"\x1f\x8b", {"Content-Encoding": "gzip"})
            for _ in range(2):
                report = json.loads(self.cluster.run("import-riak", source.url, "b", "--type", "carts", "--json"))
                self.assertEqual(report, dict(keys=401, values=500, rejected=0))
                self.assertEqual(contents(self.node, bucket), contents(source, bucket))
            self.assertEqual(self.node.get(f"{bucket}/index/n_int/402").json()["keys"], ["k2"])
            self.assertEqual(self.node.get(f"{bucket}/props").json()["props"]["n_val"], 2)

    def test_data_types_get_the_same_value_however_often_they_are_copied(self):
        inner = {"update": {"r_register": "x", "off_flag": "disable"}}
        operations = dict(counter=-5, set={"add_all": ["a", "b"]}, gset={"add": "a"}, list={"push_back": ["b", "a"]},
                          map={"update": {"n_counter": 2, "s_set": {"add": "a"}, "on_flag": "enable", "m_map": inner}})
        with Cluster(1) as other:
            source = other.nodes[0]
            for kind, operation in (operations | dict(hll={"add": "a"})).items():
                source.set_props(f"/types/{kind}", datatype=kind)
                path = f"/types/{kind}/buckets/b/datatypes/k?include_context=false"
                self.assertEqual(source.send_json("POST", path, operation).status, 204)
                statuses = [self.cluster.command("import-riak", source.url, "b", "--type", kind).returncode
                            for _ in range(2)]
                self.assertEqual(statuses, [3, 3] if kind == "hll" else [0, 0])
                if kind != "hll":
                    self.assertEqual(self.node.get(path).json(), source.get(path).json())
            source.set_props("/buckets/counted", allow_mult=True)
            source.request("POST", "/buckets/counted/counters/k", "7")
            for _ in range(2):
                self.cluster.run("import-riak", source.url, "counted")
                self.assertEqual(self.node.get("/buckets/counted/counters/k").text, "7")

    def test_what_cannot_be_copied_is_named(self):
        with http.server.ThreadingHTTPServer((HOST, 0), Riak) as server:
            threading.Thread(target=server.serve_forever).start()
            try:
                url = f"http://{HOST}:{server.server_port}"
                result = self.cluster.command("import-riak", url, "old", "--json")
                timed_out = self.cluster.command("import-riak", url, "slow")
            finally:
                server.shutdown()
        self.assertEqual((result.returncode, json.loads(result.stdout)), (3, dict(keys=2, values=2, rejected=1)))
        self.assertRegex(result.stderr.decode(), r"(?s)precommit set.*old/broken: .*HTTP 500")
        self.assertIn("/keys/y%20z>", self.node.get("/buckets/old/keys/a%25zz").headers["Link"])
        self.assertEqual(self.node.get("/buckets/old/index/t_bin/b,c").json()["keys"], ["br}ace"])
        self.assertIsNone(self.node.get("/buckets/old/props").json()["props"]["allow_mult"])
        self.assertEqual(timed_out.returncode, 1)
        self.assertIn(b"timeout", timed_out.stderr)
