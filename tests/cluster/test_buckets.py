"""Bucket types, and what a bucket can be set to do: expire, stay in memory, change its n_val, be dropped."""
import json
import time
import unittest

from harness import Cluster, SharedClusterTest, bearer, wait_until


def items(keys, size=1):
    return [dict(key=f"{key:05}", value="v" * size, indexes={"t_bin": "t"}) for key in keys]


def names(keys):
    return [f"{key:05}" for key in keys]


class TypeTest(SharedClusterTest):
    def props(self, path):
        return self.cluster.nodes[2].get(f"{path}/props").json()["props"]

    def test_a_bucket_inherits_what_it_does_not_set(self):
        self.cluster.run("type", "create", "wide", "n_val=2", "w=all", "ttl=1h")
        self.cluster.run("bucket", "set", "own", "--type", "wide", "n_val=2", "ttl=0", "allow_mult=false")
        self.cluster.run("type", "set", "wide", "n_val=1")
        for bucket, wanted in [("plain", [1, "all", 3600, True]), ("own", [2, "all", None, False])]:
            shown = self.props(f"/types/wide/buckets/{bucket}")
            self.assertEqual([shown.get(name) for name in ("n_val", "w", "ttl", "allow_mult")], wanted)
            listed = self.node.get(f"/types/wide/buckets/{bucket}/keys/k/preflist").json()["preflist"]
            self.assertEqual(len(listed), wanted[0])
        self.node.put("/types/wide/buckets/own/keys/k", "typed")
        self.assertEqual(self.node.get("/buckets/own/keys/k").status, 404)
        self.assertEqual(json.loads(self.cluster.run("bucket", "reset", "own", "--type", "wide", "--json"))["n_val"], 1)
        self.assertEqual(self.node.get("/types/wide/buckets/own/keys/k").text, "typed")
        self.assertIn("wide", self.cluster.run("type", "list").split())
        self.assertIn(b"exists already", self.cluster.command("type", "create", "wide").stderr)
        self.assertIn(b"Unknown bucket type", self.cluster.command("type", "set", "wider", "n_val=1").stderr)

    def test_what_is_shown_can_be_sent_back(self):
        self.node.set_props("/types/counted", datatype="hll", hll_precision=12, backend="memory", ttl=1.5)
        for path in ("/types/counted", "/types/counted/buckets/b"):
            shown = self.props(path)
            self.node.set_props(path, **shown)
            self.assertEqual(self.props(path), shown)
        self.assertEqual([shown[name] for name in ("hll_precision", "ttl", "memory_limit")], [12, 1.5, 64 << 20])

    def test_a_property_that_would_be_ignored_or_do_harm_is_refused(self):
        self.node.set_props("/types/once", write_once=True)
        for name, value in [("precommit", [{"mod": "m", "fun": "f"}]), ("search_index", "i"), ("consistent", True),
                            ("backend", "bitcask"), ("ttl", -1), ("ttl", "9999w"), ("memory_limit", "lots"),
                            ("datatype", "set"), ("write_once", False), ("chash_keyfun", {"mod": "m", "fun": "f"})]:
            reply = self.node.send_json("PUT", "/types/once/buckets/b/props", {"props": {name: value}})
            self.assertEqual((reply.status, list(reply.json())), (400, [name]))
        for name in ("default", "sensors", "tables"):
            self.assertEqual(self.node.send_json("PUT", f"/types/{name}/props", {"props": {"n_val": 1}}).status, 400)
        for value in ("first", "second"):
            self.node.put("/types/once/buckets/b/keys/k", value)
        self.assertEqual(self.node.get("/types/once/buckets/b/keys/k").text, "second")

    def test_a_backup_carries_types_indexes_and_expiry(self):
        self.node.set_props("/types/kept", n_val=2)
        self.node.put_batch("/types/kept/buckets/b", items(range(5)))
        self.node.set_props("/types/kept/buckets/b", ttl="1ms")
        self.node.put_batch("/types/kept/buckets/b", items([5]))
        time.sleep(0.01)
        backup = self.cluster.command("backup", "-", "--type", "kept", "--bucket", "b").stdout
        with Cluster(1) as target:
            target.run("restore", "-", "--type", "kept", "--bucket", "b", stdin=backup)
            self.assertEqual(target.nodes[0].get("/types/kept/props").json()["props"]["n_val"], 2)
            self.assertEqual(target.nodes[0].get("/types/kept/buckets/b/index/t_bin/t").json()["keys"], names(range(5)))


class TenantTest(SharedClusterTest):
    secure = True

    def test_a_token_takes_neither_the_nodes_memory_nor_what_it_may_not_read(self):
        def status(rights, method, path, body):
            token = self.cluster.token("--bucket", "own", "--rights", rights)
            headers = {"Content-Type": "application/json", **bearer(token)}
            return self.node.request(method, f"/buckets/own/{path}", json.dumps(body), headers).status

        for props, wanted in [({"ttl": 60}, 204), ({"backend": "memory"}, 403), ({"memory_limit": "999GiB"}, 403)]:
            self.assertEqual(status("admin", "PUT", "props", {"props": props}), wanted)
        self.assertEqual(status("write", "POST", "batch", {"put": items([1])}), 200)
        self.assertEqual(status("write", "POST", "batch", {"put": items([2]), "get": names([1])}), 403)
        self.assertEqual(status("read", "POST", "batch", {"delete": names([1])}), 403)
        self.assertEqual(status("write", "PUT", "keys/k?returnbody=true", 1), 403)
        self.assertEqual(self.node.list_keys("/buckets/own"), names([1]))


class BucketTest(unittest.TestCase):
    def setUp(self):
        self.cluster = self.enterContext(Cluster(flags=("--reap-every", "1")))
        self.first, self.second, self.third = self.cluster.nodes

    def assert_holds(self, node, bucket, keys, parameters=""):
        self.assertEqual(node.list_keys(bucket, parameters), names(keys))
        self.assertEqual(node.get(f"{bucket}/index/t_bin/t?{parameters}").json()["keys"], names(keys))

    def test_what_was_dropped_or_has_expired_does_not_return_from_a_node_that_was_down(self):
        self.first.set_props("/buckets/brief", ttl=2)
        for bucket in ("/buckets/dropped", "/buckets/kept", "/buckets/brief"):
            reply = self.first.send_json("POST", f"{bucket}/batch?w=all", {"put": items(range(3000))})
            self.assertEqual(reply.status, 200)
        self.assertEqual(self.second.get("/buckets/brief/keys/02999").status, 200)
        self.third.kill()
        self.first.set_props("/buckets/brief", ttl=None)
        self.first.put_batch("/buckets/brief", items([7]))
        self.assertEqual(self.first.request("DELETE", "/buckets/dropped?prefix=0").status, 400)
        self.assertEqual(json.loads(self.cluster.run("bucket", "drop", "dropped", "--json"))["deleted"], 3000)
        self.first.put_batch("/buckets/dropped", items([7]))
        wait_until(lambda: self.second.get("/buckets/brief/keys/02999").status == 404, "the values expire")
        self.first.kill()
        self.third.start()
        for bucket, keys in [("/buckets/dropped", [7]), ("/buckets/brief", [7]), ("/buckets/kept", range(3000))]:
            self.assert_holds(self.third, bucket, keys)
        self.assertEqual(self.third.put("/buckets/brief/keys/00001", "anew", {"If-None-Match": "*"}).status, 204)
        self.assertEqual(self.third.get("/buckets/brief/keys/00001").text, "anew")

    def test_a_bucket_in_memory_keeps_the_newest_values_and_stays_off_the_disk(self):
        self.first.put("/buckets/used/keys/k", "v")
        self.assertIn(b"HTTP 409", self.cluster.command("bucket", "set", "used", "backend=memory").stderr)
        self.first.set_props("/buckets/cache", backend="memory", memory_limit="1MiB")
        disk = self.first.disk_bytes()
        for start in range(0, 500, 50):
            self.first.put_batch("/buckets/cache", items(range(start, start + 50), 20_000 if start % 100 else 10_000))
        self.assertEqual(self.first.put("/buckets/cache/keys/big", b"x" * (2 << 20)).status, 413)
        kept = self.second.list_keys("/buckets/cache", "&r=all")
        self.assertTrue(40 <= len(kept) <= 52, len(kept))
        self.assertLessEqual(set(kept), set(names(range(440, 500))))
        self.assertLess(self.first.disk_bytes() - disk, 10_000)

        self.third.kill()
        self.third.start()
        wait_until(lambda: len(self.third.list_keys("/buckets/cache", "&r=1")) >= 40, "the node has the values again")
        for node in self.cluster.nodes:
            node.kill()
        self.cluster.restart()
        self.assert_holds(self.first, "/buckets/cache", [])
        self.first.set_props("/buckets/cache", backend="disk")

    def test_n_val_changes_on_a_bucket_with_data(self):
        self.first.put_batch("/buckets/b", items(range(2000)))
        self.first.set_props("/buckets/b", n_val=1)
        self.assert_holds(self.second, "/buckets/b", range(2000))
        self.first.put_batch("/buckets/b", items(range(2000, 3000)))
        self.first.set_props("/buckets/b", n_val=3)
        self.first.kill()
        self.assert_holds(self.second, "/buckets/b", range(3000))
        self.assert_holds(self.third, "/buckets/b", range(3000), "&r=1")
