"""Tokens whose grants on a table carry a match, and the tokens that a record's history shows."""
import json

from harness import bearer, dendro
from table_case import TableTest, plain


class MatchTest(TableTest):
    secure = True

    def setUp(self):
        super().setUp()
        self.fields = {"customer": {"type": "string", "index": True}, "sim": {"type": "string", "alias": True},
                       "cost": {"type": "integer", "group": "billing"},
                       "near": {"type": "string", "references": self.name}}
        self.define(self.fields, history={"versions": 9})
        self.acme = self.token("--match", "customer=acme", "--rights", "read,write")
        self.must("PUT", "/records/a?time=2024-01-01", {"customer": "acme", "sim": "1", "cost": 1, "near": "b"})
        self.must("PUT", "/records/b?time=2024-01-01", {"customer": "beta", "sim": "2", "cost": 2})

    def token(self, *flags):
        return bearer(self.cluster.token("--table", self.name + "*", *flags))

    def granted(self, *grants):
        reply = self.node.send_json("POST", "/tokens", {"grants": [{"table": self.name, **each} for each in grants]})
        return bearer(reply.json()["token"]) if reply.status < 300 else reply.text

    def seen(self, headers, **query):
        return {each["id"]: plain(each) for each in self.must("POST", "/query", query, headers=headers)["records"]}

    def exported(self, query=""):
        lines = self.call("GET", "/export?format=jsonl" + query, headers=self.acme).text.splitlines()
        return {each["id"]: each.get("_deleted", False) for each in map(json.loads, lines)}

    def test_other_records_are_as_if_absent(self):
        for path in ("b", "2?by=sim", "b/history", "b?as_of=2024-02-01", "2/history?by=sim"):
            self.refused(404, "no such record", "GET", "/records/" + path, headers=self.acme)
        self.assertEqual(self.record("1", "?by=sim&expand=near", headers=self.acme)["near"], None)
        self.assertEqual(list(self.seen(self.acme)), ["a"])
        self.assertEqual(self.seen(self.acme, match={"sim": "2"}), {})
        self.assertEqual(self.must("POST", "/query", {"count": True, "explain": True}, headers=self.acme),
                         {"count": 1, "index": "customer"})
        self.assertEqual(self.exported(), {"a": False})
        self.assertEqual(self.node.get("/usage?table=" + self.name, self.acme).status, 403)
        self.assertNotIn(self.name, self.node.get("/usage", self.acme).text)

    def test_writes_neither_touch_nor_leave_a_record_outside(self):
        for method, path in (("PATCH", "b"), ("DELETE", "b"), ("PUT", "2?by=sim")):
            self.refused(404, "no such record", method, "/records/" + path, {"customer": "acme"}, headers=self.acme)
        self.refused(409, "id exists", "PUT", "/records/b", {"customer": "acme"}, headers=self.acme)
        for path, record in (("a", {"customer": "beta"}), ("a?time=2023-01-01", {"customer": "beta"}), ("c", {})):
            self.refused(403, "outside this token's match", "PUT", "/records/" + path, record, headers=self.acme)
        rows = b"id,customer,cost,_deleted\nb,acme,9,\nb,,,true\nc,beta,9,\nd,acme,9,\n"
        report = self.call("POST", "/import", rows, headers=self.acme).json()
        self.assertEqual((report["created"], report["deleted"], report["rejected"]), (1, 0, 2))
        change = {"match": {}, "set": {"cost": 7}}
        self.assertEqual(self.must("POST", "/update", change, headers=self.acme)["updated"], 2)
        self.assertEqual(self.must("POST", "/delete", {"match": {}}, headers=self.acme)["deleted"], 2)
        self.assertEqual(self.seen(None), {"b": {"customer": "beta", "sim": "2", "cost": 2}})

    def test_a_record_that_changes_hands_takes_no_history_along(self):
        self.must("PATCH", "/records/b?time=2024-03-01", {"customer": "acme", "cost": 3})
        self.must("PATCH", "/records/a?time=2024-03-01", {"customer": "beta"})
        versions = self.must("GET", "/records/b/history", headers=self.acme)["versions"]
        self.assertEqual([each["cost"] for each in versions], [3])
        self.assertEqual(self.seen(self.acme, as_of="2024-02-01"), {})

    def test_only_its_own_deletions_are_exported(self):
        self.define(self.fields)
        for key in "ab":
            self.must("DELETE", "/records/" + key)
        self.assertEqual(self.exported("&since=-1h"), {"a": True})

    def test_grants_do_not_combine_into_more(self):
        acme, beta = {"match": {"customer": "acme"}}, {"match": {"customer": "beta"}}
        both = self.granted({**acme, "rights": ["read", "write"]},
                            {**beta, "rights": ["read", "write"], "groups": ["default"]})
        self.assertEqual(self.seen(both)["b"], {"customer": "beta", "sim": "2"})
        self.refused(403, "outside", "PATCH", "/records/a", {"customer": "beta"}, headers=both)
        blind = self.granted({**acme, "rights": ["read"]}, {**beta, "rights": ["write"]})
        self.assertEqual(plain(self.must("PATCH", "/records/b", {"near": "a"}, headers=blind)), {})

    def test_a_match_that_does_not_fit_gives_nothing(self):
        others = self.token("--match", '{"customer": {"not": "beta"}}', "--rights", "read")
        self.assertEqual(list(self.seen(others)), ["a"])
        self.assertEqual(self.seen(self.token("--match", "cost=1x", "--rights", "read")), {})
        del self.fields["customer"]
        self.must("PUT", "?drop_fields=true", {"fields": self.fields})
        self.assertEqual(self.seen(others), {})
        self.assertIn("only with reading or writing", self.granted({"match": {"sim": "1"}, "rights": ["admin"]}))
        for match in ({}, {"sim": {"like": "1"}}, {"_updated": 1}, "sim=1"):
            self.assertIn("match", self.granted({"match": match, "rights": ["read"]}))
        self.assertEqual(dendro("token", "create", "--company=c", "--rights=read", "--match=a=b").returncode, 2)

    def test_the_history_shows_the_token(self):
        token = self.node.get("/whoami", self.acme).json()["id"]
        self.must("PATCH", "/records/a?source=crm", {"cost": 5}, headers=self.acme)
        self.must("PATCH", f"/records/a?source=%80%08{token}", {"sim": "5", "_fields": {"sim": {"token": token}}})
        stamps = self.must("GET", "/records/a?stamps=true")["_fields"]
        self.assertEqual((stamps["cost"]["source"], stamps["cost"]["token"]), ("crm", token))
        self.assertNotIn("token", stamps["sim"])
        self.must("DELETE", "/records/a", headers=self.acme)
        last = self.must("GET", "/records/a/history", headers=self.acme)["versions"][0]
        self.assertEqual(last["_fields"]["_deleted"]["token"], token)
