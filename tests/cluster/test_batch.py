"""Many keys in one request."""
import base64

from harness import SharedClusterTest


class BatchTest(SharedClusterTest):
    def batch(self, parameters="", **lists):
        return self.node.send_json("POST", f"/buckets/{self.name}/batch{parameters}", lists)

    def test_objects_are_the_same_as_on_their_own_routes(self):
        full = dict(value="café", content_type="text/x", meta={"Colour": "red"},
                    indexes={"n_int": [-1, 2], "t_bin": ["a"]}, links=[dict(bucket="b", key="k 1", tag="t")])
        binary = dict(value_base64=base64.b64encode(b"\xff\x00").decode(), content_type="application/octet-stream")
        reply = self.batch("?encoding=url", put=[dict(key="full", **full), dict(key="%FF", **binary)],
                           get=["full", "%FF", "none"])
        self.assertEqual((reply.status, reply.json()["put"]),
                         (200, [dict(key="full", status=204), dict(key="%FF", status=204)]))
        first, second, missing = reply.json()["get"]
        for shown, stored in [(first, full), (second, binary)]:
            (sibling,) = shown["siblings"]
            self.assertEqual({name: sibling[name] for name in sibling.keys() - {"vtag", "modified"}}, stored)
        self.assertEqual(missing, dict(key="none", status=404))
        single = self.node.get(f"/buckets/{self.name}/keys/full")
        headers = ("X-Riak-Meta-Colour", "x-riak-index-n_int", "X-Riak-Vclock")
        self.assertEqual([single.text, *map(single.headers.get, headers)], ["café", "red", "-1, 2", first["context"]])

    def test_each_item_has_its_own_outcome_and_those_of_one_key_keep_their_order(self):
        puts = [dict(key="k", value=str(n)) for n in range(300)] + [dict(key="k", value="x", if_none_match="*")]
        reply = self.batch(put=puts, delete=["none"], get=["k"])
        self.assertEqual(reply.status, 207)
        self.assertEqual([each["status"] for each in reply.json()["put"][-2:] + reply.json()["delete"]],
                         [204, 412, 404])
        (read,) = reply.json()["get"]
        self.assertEqual([sibling["value"] for sibling in read["siblings"]], ["299"])
        puts = [dict(key="k", value=value, context=read["context"]) for value in "ab"]
        both = self.batch(put=puts, get=["k"]).json()["get"][0]
        self.assertEqual((both["status"], len(both["siblings"])), (300, 2))
        self.assertEqual(self.batch(delete=[dict(key="k", if_match=both["etag"])]).json()["delete"][0]["status"], 204)
        context = self.node.get(f"/buckets/{self.name}/keys/k").headers["X-Riak-Vclock"]
        self.assertEqual(self.batch(get=["k"]).json()["get"], [dict(key="k", status=404, context=context)])

    def test_a_malformed_batch_is_told_where_and_does_nothing(self):
        for item, cause in [(dict(key="k"), "one of"), (dict(key="", value=""), "the key is empty"), ("k", "an object"),
                            (dict(key="k", value=1), '"value" must be a string'),
                            (dict(key="k", value="", ttl=1), '"ttl"'),
                            (dict(key="k", value="", meta={"a b": ""}), "could not carry"),
                            (dict(key="k", value="", indexes={"n_int": 1.5}), "a term")]:
            reply = self.batch(put=[dict(key="good", value="v"), item])
            self.assertEqual(reply.status, 400)
            self.assertRegex(reply.text, rf"^put\[1\]: .*{cause}")
        self.assertEqual(self.batch(get=["k"] * 10_001).status, 413)
        self.assertEqual(self.batch(fetch=["k"]).status, 400)
        self.assertEqual(self.node.list_keys(f"/buckets/{self.name}"), [])

    def test_a_reply_stops_growing_at_its_limit(self):
        self.node.put(f"/buckets/{self.name}/keys/k", b"x" * (4 << 20))
        reply = self.batch(get=["k"] * 100)
        self.assertEqual([each["status"] for each in reply.json()["get"]], [200] * 8 + [413] * 92)
