"""Definitions, records, aliases and history."""
import json
import random
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until
from table_case import TableTest, plain

EVERY_TYPE = {"text": "string", "n": "integer", "x": "float", "on": "boolean", "at": "time", "doc": "json",
              "tags": "set", "log": "list", "visits": "counter"}


class RecordTest(TableTest):
    def test_every_type_comes_back_exactly(self):
        self.define(EVERY_TYPE)
        values = {"text": "é\"\n<b>", "n": -2**63, "x": 0.1, "on": False, "at": "2024-01-15T08:00:00.123456789Z",
                  "doc": {"b": [10**30, None], "a": {}}, "tags": ["a", "b"], "log": ["b", "a", "b"], "visits": 7}
        reply = self.call("POST", "/records", {**values, "tags": ["b", "a", "b"]})
        self.assertEqual((reply.status, plain(reply.json())), (201, values))
        self.assertEqual(plain(self.node.get(reply.headers["Location"]).json()), values)
        self.refused(409, "exists", "POST", "/records", {"id": reply.json()["id"]})
        self.must("PUT", "/records/" + reply.json()["id"], {"n": 1})
        self.assertEqual(self.record(reply.json()["id"]), {"n": 1, "visits": 0})

    def test_an_invalid_record_is_refused_with_the_field_and_the_reason(self):
        self.define({"name": {"type": "string", "required": True, "pattern": "[A-Z].*"}, "at": "time", "tags": "set",
                     "age": {"type": "integer", "min": 0, "max": 150}, "plan": {"type": "string", "enum": ["a", "b"]}})
        for record, text in [({"name": None}, 'field "name": it is required'), ({"name": "x"}, "the pattern [A-Z].*"),
                             ({"age": 151}, 'field "age": it is above the maximum of 150'),
                             ({"age": -1}, "below the minimum"), ({"age": 1.5}, "not of the type integer"),
                             ({"age": "1"}, "not of the type integer"), ({"age": 2**63}, "not of the type integer"),
                             ({"plan": "c"}, 'field "plan": it is not one of'), ({"agee": 1}, "no such field"),
                             ({"at": "2024-01-15 08:00"}, "has no offset"), ({"at": 1700000000}, "is not a time"),
                             ({"tags": [1]}, "only strings"), ({"tags": {"append": "a"}}, "add and remove"),
                             ({"id": "other"}, "an id cannot change"), ({"_time": "2100-01-01"}, "in the future")]:
            with self.subTest(text):
                self.refused(400, text, "PUT", "/records/k", {"name": "A", **record})
        self.refused(400, 'field "name": it is required', "PUT", "/records/k", {})
        self.refused(400, "given twice", "PUT", "/records/k", b'{"name": "A", "name": "B"}')
        self.refused(413, 'field "name"', "PUT", "/records/k", {"name": "A" * 200_000})
        self.refused(404, "no such record", "PATCH", "/records/k", {"name": "A"})
        self.refused(404, "no such record", "GET", "/records/k")

    def test_a_bad_definition_is_refused(self):
        for fields, text in [({"a": "text"}, "its type must be"), ({"a": {"type": "json", "index": True}}, "no index"),
                             ({"a": {"type": "string", "pattern": "("}}, "pattern is malformed"),
                             ({"a": {"type": "integer", "min": 2, "default": 1}}, "is its default"),
                             ({"a": {"type": "string", "indexed": True}}, '"indexed" is none of'),
                             ({"_a": "string"}, "at the start"), ({"id": "float"}, "the id is a string or an integer")]:
            with self.subTest(text):
                self.refused(400, text, "PUT", "", {"fields": fields})
        self.refused(404, "there is no table", "GET")

    def test_a_definition_changes_online(self):
        self.define({"a": "string", "old": "string"})
        self.node.request("POST", f"/tables/{self.name}/import",
                          "id,a,old\n" + "".join(f"{n},v{n % 50},o\n" for n in range(3000)))
        fields = {"a": {"type": "string", "index": True}, "plan": {"type": "string", "default": "free", "index": True}}
        self.refused(409, "drop_fields", "PUT", "", {"fields": fields})
        self.refused(409, "cannot change", "PUT", "", {"fields": {"a": "integer", "old": "string"}})
        self.cluster.nodes[2].stop()
        self.must("PUT", "?drop_fields=true", {"fields": fields})
        self.assertEqual(self.record("7"), {"a": "v7", "plan": "free"})
        query = {"match": {"a": "v7"}, "count": True, "explain": True}
        self.assertEqual(self.must("POST", "/query", query), {"count": 60, "index": None})
        self.cluster.restart()
        wait_until(lambda: self.must("GET", node=2)["fields"]["a"].get("index_ready"), "the index is filled")
        self.assertEqual(self.must("POST", "/query", query, node=2), {"count": 60, "index": "a"})
        self.assertEqual(self.must("POST", "/query", {**query, "match": {"plan": "free"}})["count"], 3000)
        shown = self.define({**fields, "old": "string"})
        self.assertEqual(self.record("7"), {"a": "v7", "plan": "free"})
        self.assertEqual(self.must("PUT", "", shown), shown)

    def test_the_newer_value_of_each_field_wins(self):
        self.define({"city": "string", "plan": "string"})
        self.must("PUT", "/records/k?time=2024-05-02T09:00:00Z&source=app", {"city": "Oslo"})
        reply = self.must("PATCH", "/records/k?source=batch", {"city": "Rome", "plan": "a", "_time": "2024-05-01"})
        self.assertEqual((plain(reply), reply["_passed_over"]), ({"city": "Oslo", "plan": "a"}, ["city"]))
        self.assertEqual(self.must("GET", "/records/k?stamps=true")["_fields"],
                         {"city": {"time": "2024-05-02T09:00:00Z", "source": "app"},
                          "plan": {"time": "2024-05-01T00:00:00Z", "source": "batch"}})
        self.refused(409, "written since", "DELETE", "/records/k?time=2024-05-01")
        self.must("DELETE", "/records/k")
        self.assertTrue(self.must("PUT", "/records/k?time=2024-06-01", {"city": "Rome"})["_deleted"])
        self.refused(404, "no such record", "GET", "/records/k")
        self.must("PUT", "/records/k", {"plan": "b"})
        self.assertEqual(self.record("k"), {"plan": "b"})

    def test_racing_updates_all_survive(self):
        self.define({**{f"f{n}": "integer" for n in range(60)}, "tags": "set", "log": "list", "visits": "counter"})
        self.must("PUT", "/records/k", {"tags": ["gone", "kept"], "visits": 1000})

        def update(n):
            self.must("PATCH", "/records/k", {f"f{n}": n, "tags": {"add": f"t{n}", "remove": "gone"},
                                              "log": {"append": str(n)}, "visits": {"increment": 2}}, node=n % 3)

        with ThreadPoolExecutor(9) as pool:
            list(pool.map(update, range(60)))
        record = self.record("k")
        self.assertCountEqual(record.pop("log"), map(str, range(60)))
        self.assertEqual(record, {**{f"f{n}": n for n in range(60)}, "visits": 1120,
                                  "tags": sorted(["kept", *(f"t{n}" for n in range(60))])})

    def test_operations_with_a_time_yield_only_to_a_later_whole_value(self):
        self.define({"tags": "set", "log": "list", "n": "counter"})
        self.must("PUT", "/records/a?time=2020-01-01", {})
        self.must("PATCH", "/records/a?time=2020-01-05", {"n": 10})
        for day, item in ((3, "b"), (2, "a"), (4, "c")):
            reply = self.must("PATCH", f"/records/a?time=2020-01-0{day}",
                              {"tags": {"add": item}, "log": {"append": item}, "n": {"increment": 5}})
            self.assertEqual(reply["_passed_over"], ["n"])
        self.assertEqual(self.record("a"), {"tags": ["a", "b", "c"], "log": ["a", "b", "c"], "n": 10})

    def test_changes_to_a_collection_all_count_in_whatever_order_they_come(self):
        self.define({"tags": "set", "log": "list"})
        self.must("PUT", "/records/a?time=2020-01-01", {})

        def change(number):
            self.must("PATCH", f"/records/a?time={1_700_000_000_000 + 3_600_000 * number}",
                      {"tags": {"add": str(number)}, "log": {"append": str(number)}}, node=number % 3)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(change, [*range(100, 200), *random.Random(1).sample([*range(100), *range(200, 300)], 200)]))
        items = [str(number) for number in range(300)]
        self.assertEqual(self.record("a"), {"tags": sorted(items), "log": items})

    def test_a_collection_that_churns_stays_small(self):
        self.define({"tags": "set"})
        rows = "".join(json.dumps({"id": "k", "_time": 1_700_000_000_000 + 3_600_000 * n,
                                   "tags": {"add": f"{n:060000}", "remove": f"{n - 1:060000}"}}) + "\n"
                       for n in range(1, 200))
        self.assertEqual(self.must("POST", "/import", rows.encode())["rejected"], 0)
        self.assertEqual([tag.lstrip("0") for tag in self.record("k")["tags"]], ["199"])

    def test_an_alias_names_one_record_at_most(self):
        self.define({"mail": {"type": "string", "alias": True}, "phones": {"type": "set", "alias": True}})
        for turn in range(10):
            with ThreadPoolExecutor(6) as pool:
                statuses = list(pool.map(
                    lambda n: self.call("PUT", f"/records/r{turn}.{n}", {"mail": f"m{turn}"}, node=n % 3).status,
                    range(6)))
            self.assertCountEqual(statuses, [201] + [409] * 5)
            self.assertEqual(self.must("GET", f"/records/m{turn}?by=mail")["id"], f"r{turn}.{statuses.index(201)}")
        self.must("PUT", "/records/a", {"phones": ["+1", "+2"]})
        self.refused(409, 'field "phones": another', "PUT", "/records/b", {"mail": "b", "phones": ["+0", "+2"]})
        self.must("PUT", "/records/c", {"mail": "b", "phones": ["+0"]})
        self.must("PATCH", "/records/%2B1?by=phones", {"phones": {"remove": "+2"}})
        self.refused(404, "no such record", "GET", "/records/%2B2?by=phones")
        self.must("DELETE", "/records/b?by=mail")
        self.must("PUT", "/records/b", {"mail": "b", "phones": ["+0", "+2"]})
        self.assertEqual(self.must("GET", "/records/%2B2?by=phones")["id"], "b")

    def test_history_is_read_and_queried_as_of_a_time(self):
        self.define({"n": {"type": "integer", "index": True}, "same": "string"}, history={"versions": 3})
        self.must("PUT", "/records/k?time=2024-01-01", {"n": 1, "same": "s"})
        for day in (2, 5, 4):
            self.must("PATCH", f"/records/k?time=2024-01-0{day}", {"n": day})
        self.assertEqual(self.record("k", "?as_of=2024-01-03"), {"n": 2, "same": "s"})
        self.assertEqual([plain(each) for each in self.find(match={"n": 4}, as_of="2024-01-04")],
                         [{"n": 4, "same": "s"}])
        self.refused(409, "does not reach", "GET", "/records/k?as_of=2024-01-01")
        self.refused(404, "no such record", "GET", "/records/k?as_of=2023-01-01")
        self.assertEqual(self.must("POST", "/query", {"as_of": "2024-01-01"}), {"records": [], "beyond_history": 1})
        self.must("DELETE", "/records/k")
        versions = self.must("GET", "/records/k/history")["versions"]
        self.assertEqual([each.get("n", "deleted") for each in versions], ["deleted", 5, 4])
        self.define({"n": "integer"}, table="days", history={"days": 7})
        self.refused(400, "before the 7 days", "POST", "/query", {"as_of": "-8d"}, table="days")

    def test_records_expire(self):
        self.define({"a": {"type": "string", "index": True}, "b": "string"}, ttl=1, backend="memory")
        self.must("PUT", "/records/short", {"a": "x", "b": "old"})
        self.must("PUT", "/records/long", {"a": "x", "_expires": "2200-01-01"})
        wait_until(lambda: self.call("GET", "/records/short").status == 404, "the record expires")
        self.assertEqual([each["id"] for each in self.find(match={"a": "x"})], ["long"])
        self.assertEqual(plain(self.must("PATCH", "/records/short?upsert=true", {"a": "y"})), {"a": "y"})

    def test_a_removed_ttl_does_not_outlast_the_next_write(self):
        self.define({"a": "string"}, ttl="30d")
        self.must("PUT", "/records/stamped", {"a": "x"})
        self.must("PUT", "/records/told", {"a": "x", "_expires": "2200-01-01"})
        self.define({"a": "string"})
        self.assertIn("_expires", self.must("GET", "/records/stamped"))
        self.assertNotIn("_expires", self.must("PATCH", "/records/stamped", {"a": "y"}))
        self.assertRegex(self.must("PATCH", "/records/told", {"a": "y"})["_expires"], "^2200")
        self.call("PATCH", "/records/told", {"_expires": "1700-01-01"})
        self.assertEqual(self.call("GET", "/records/told").status, 404)

    def test_a_record_has_a_limited_number_of_aliases(self):
        self.define({"phones": {"type": "set", "alias": True}})
        self.refused(413, "the limit is 100", "PUT", "/records/k", {"phones": list(map(str, range(101)))})

    def test_a_dropped_table_leaves_nothing_and_is_restored(self):
        fields = {"n": {"type": "integer", "index": True}, "mail": {"type": "string", "alias": True}}
        self.define(fields)
        for n in range(3):
            self.must("PUT", f"/records/{n}", {"n": n, "mail": f"m{n}"})
        self.must("DELETE", "/records/2")
        backup = self.cluster.folder / "table.backup"
        self.cluster.run("backup", backup, "--table", self.name)
        self.must("PATCH", "/records/0", {"n": 9})
        self.cluster.run("restore", backup)
        self.assertEqual(self.record("0"), {"n": 0, "mail": "m0"})

        self.cluster.run("table", "drop", self.name)
        self.define(fields)
        self.assertEqual(self.find(), [])
        self.assertIn(b"drop it first", self.cluster.command("restore", backup).stderr)
        self.must("DELETE")
        self.cluster.run("restore", backup, "--table", self.name)
        self.assertEqual([each["id"] for each in self.find(match={"n": {"gte": 0}})], ["0", "1"])
        self.assertEqual(self.must("GET", "/records/m1?by=mail")["id"], "1")

    def test_the_commands(self):
        run = self.cluster.run
        definition = {"id": "no", "fields": {"no": "integer", "a": "string"}, "history": {"days": 1}}
        self.assertRegex(run("table", "define", self.name, "-", stdin=json.dumps(definition).encode()), r"a +string")
        self.assertIn(self.name, run("table", "list"))
        for number in (10, 9):
            run("record", "set", self.name, number, '{"a": "x"}', "--source", "shell")
        self.assertEqual(self.cluster.command("record", "set", self.name, "09", "{}").returncode, 1)
        self.assertEqual(json.loads(run("record", "find", self.name, '{"match": {"no": {"gt": 9}}}', "--set",
                                        '{"a": "y"}'))["updated"], 1)
        self.assertEqual(run("record", "find", self.name, '{"sort": "no", "fields": ["a"]}'),
                         '{"no":9,"a":"x"}\n{"no":10,"a":"y"}\n')
        self.assertEqual([json.loads(line)["a"] for line in run("record", "history", self.name, 10).splitlines()],
                         ["y", "x"])
        run("record", "delete", self.name, 9)
        self.assertEqual(self.cluster.command("record", "get", self.name, 9).returncode, 1)
