"""`dendro import` and `dendro export`."""
import csv
import gzip
import io
import json
import os
import time
from datetime import datetime, timezone

from harness import counts_in
from table_case import TableTest, plain

AWKWARD = ["", "'", "''", "=1+1", "'=1", "+4712345678", "-x", "@a", "\tb", " c ", "d,e;f", "g\"h", "i\r\nj", "007", "é"]


def now():
    return datetime.now(timezone.utc).isoformat()


class FileTest(TableTest):
    def load(self, content, *flags, status=0, table="", age=0):
        file = self.cluster.folder / "input"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        if age:
            os.utime(file, (time.time() - age,) * 2)
        result = self.cluster.command("import", table or self.name, file, "--json", *flags)
        self.assertEqual(result.returncode, status, result.stderr)
        return {name: value for name, value in counts_in(json.loads(result.stdout)).items() if value}

    def exported(self, *flags, table=""):
        text = self.cluster.run("export", table or self.name, "--format", "jsonl", *flags)
        records = map(json.loads, text.splitlines())
        return {record["id"]: plain(record) or record.get("_deleted", {}) for record in records}

    def test_any_text_survives_a_round_trip_and_stays_text(self):
        fields = {"text": "string", "x": "float", "on": "boolean", "at": "time", "doc": "json", "tags": "set"}
        self.define(fields)
        self.load("".join(json.dumps({"id": text + "k", "text": text, "x": -1e-7, "on": True, "doc": text or -1,
                                      "at": "2024-01-15T08:00:00.5Z", "tags": [text]}) + "\n" for text in AWKWARD))
        before = self.exported()
        self.assertEqual({key: record["text"] for key, record in before.items()}, {t + "k": t for t in AWKWARD})
        for form in ("csv", "jsonl"):
            text = self.cluster.command("export", self.name, "--format", form).stdout
            self.define(fields, table=form)
            self.assertEqual(self.load(text, table=form), {"created": len(AWKWARD)})
            self.assertEqual(self.exported(table=form), before)
        for row in csv.DictReader(io.StringIO(self.cluster.run("export", self.name), newline="")):
            self.assertNotRegex(row["id"] + "\n" + row["text"], r"(\A|k\n)[-=+@\t]")

    def test_totals_and_remarks_do_not_become_records(self):
        self.define({"n": "integer"})
        report = self.load("id,n\na,3\n# later,\nTotal:,3\n'sum,1\n''Total,2\n\"'# a, b\",4\n", status=3)
        self.assertEqual((report["created"], report["rejected"]), (4, 2))
        self.assertEqual(set(self.exported()), {"a", "sum", "'Total", "# a, b"})
        self.assertEqual(self.load(self.cluster.run("export", self.name)), {"unchanged": 4})

    def test_a_rejected_row_gets_a_time_where_its_cell_is_empty(self):
        self.define({"n": "integer"})
        rejects = self.cluster.folder / "rejects.csv"
        self.load('id,_time,n\na,,x\nb,"",y\nc,2020-01-01,z\n', "--time=2024-01-01", "--rejects", rejects, status=3)
        times = [row["_time"][:10] for row in csv.DictReader(rejects.read_text().splitlines())]
        self.assertEqual(times, ["2024-01-01", "2024-01-01", "2020-01-01"])

    def test_a_file_reads_the_same_however_it_was_saved(self):
        self.define({"city": "string", "x": "float", "on": "boolean"})
        clean = "id,city,x,on\na,Tromsø,1.5,true\nb,,2,false\n"
        self.assertEqual(self.load(clean), {"created": 2})
        records = '{"id": "a", "city": "Tromsø", "x": 1.5}', '{"id": "b", "city": null, "on": false}'
        for content, *flags in [
                ("\ufeff" + clean.replace("\n", "\r\n"),), (clean.replace("\n", "\r"),),
                (gzip.compress(clean.encode()),), ("Our sites,,,\n# as of May, or so\n" + clean,),
                (clean.replace(",", "\t").encode("utf-16"), "--encoding", "utf-16"), (f"\n{clean},,,\n\n",),
                ('sep=;\n"id";"city";"x";"on";\n"a";"Tromsø";"1,5";"TRUE";\n"b";"";"2,0";"0";\n',
                 "--decimal-mark", "comma"),
                ("key, city, x, note\na, Tromsø, 1.5, n\nb, NULL, 2, n\n", "--rename", "key=id", "--skip", "note",
                 "--missing", "NULL"), ("\n".join(records) + "\n",), (f"[\n{records[0]},\n{records[1]}\n]",)]:
            with self.subTest(content):
                self.assertEqual(self.load(content, *flags), {"unchanged": 2})
        self.assertIn("--encoding", self.load(clean.encode("latin1"), status=3)["problems"][0]["message"])
        self.assertIn("--decimal-mark", self.load('id,x\na,"1,500"\n', status=1)["error"])
        self.assertIn('"town" is no field', self.load("id,town\na,b\n", status=1)["error"])
        self.assertIn('no column "id"', self.load("city\nb\n", status=1)["error"])

    def test_bad_rows_are_named_and_can_be_mended(self):
        self.define({"n": {"type": "integer", "max": 9}, "note": "string"})
        rejects = self.cluster.folder / "rejects.csv"
        report = self.load('id,n,note\na,1,"two\nlines"\nb,x,\nc,10,\n,1,\nd,1\ne,2,\n', "--rejects", rejects, status=3)
        self.assertEqual((report["created"], [each["line"] for each in report["problems"]]), (2, [4, 5, 6, 7]))
        self.assertEqual([row.partition(",")[2] for row in rejects.read_text().splitlines()],
                         ["id,n,note", "b,x,", "c,10,", ",1,", "d,1"])
        mended = rejects.read_text().replace(",x,", ",3,").replace(",10,", ",4,")
        self.assertEqual(self.load(mended, status=3)["created"], 2)

    def test_a_mended_row_is_no_newer_than_its_file(self):
        self.define({"n": "integer", "note": "string"})
        rejects = self.cluster.folder / "rejects"
        for key, content in (("a", "id;n;note\r\na;oops;night\r\n"), ("b", '{"id":"b","n":"oops","note":"night"}\n')):
            self.must("PUT", f"/records/{key}?time=2001-01-01", {})
            self.must("PATCH", f"/records/{key}", {"note": "morning"})
            self.load(content, "--rejects", rejects, status=3, age=3600)
            self.load(rejects.read_text().replace('"oops"', "1").replace("oops", "1"))
            self.assertEqual(self.record(key), {"n": 1, "note": "morning"})

    def test_a_snapshot_deletes_no_record_whose_id_it_writes_otherwise(self):
        self.define({"id": "integer", "v": "string"})
        self.load("id,v\n7,a\n8,b\n9,c\n")
        self.assertEqual(self.load("id,v\n7.0,a\n008,b\n9,c\n", "--snapshot"), {"unchanged": 3})
        self.assertNotIn("deleted", self.load("id,v\n7,a\n8 (old),b\n", "--snapshot", status=3))

    def test_rows_with_one_time_count_in_the_order_in_which_they_come(self):
        self.define({"v": "integer"}, history={"versions": 9})
        self.load("id,v\np,1\nq,1\nr,1\n", "--time", "2020-02-01")
        self.assertEqual(self.record("r", "?as_of=2020-02-01"), {"v": 1})
        self.assertEqual(self.load("id,v\nr,2\nq,2\np,2\n", "--time", "2020-02-01"), {"updated": 3})
        self.load("id,v,_time\n" + "".join(f"t,{v},2020-01-01\n" for v in (3, 1, 4, 2)))
        self.assertEqual(self.record("t"), {"v": 2})

    def test_the_longest_values_survive_a_round_trip(self):
        fields = {"text": "string", "tags": "list"}
        for table in (self.name, "long"):
            self.define(fields, table=table)
        self.must("PUT", "/records/a", {"text": 'planted,"",\n' * 10_000, "tags": ["\x01" * 1000] * 100})
        self.assertEqual(self.load(self.cluster.run("export", self.name), table="long"), {"created": 1})
        self.assertTrue(self.exported(table="long") == self.exported())

    def test_a_new_record_keeps_a_value_that_was_the_default(self):
        self.define({"state": {"type": "string", "default": "stock"}})
        self.load("id,state\na,stock\nb,\n")
        self.define({"state": {"type": "string", "default": "deployed"}})
        self.assertEqual(self.exported(), {"a": {"state": "stock"}, "b": {"state": "deployed"}})

    def test_an_alias_moves_within_a_file(self):
        self.define({"sim": {"type": "string", "alias": True}})
        self.load("id,sim\na,1\nb,2\n")
        self.assertEqual(self.load("id,sim\na,2\nb,3\n"), {"updated": 2})

    def test_a_dropped_table_is_restored_with_its_history(self):
        backup = self.cluster.folder / "dropped"
        self.define({"v": "integer"}, history={"versions": 9})
        for day in (1, 2, 3):
            self.must("PUT", f"/records/a?time=2020-01-0{day}&source=crm", {"v": day})
        history = self.must("GET", "/records/a/history")
        self.cluster.run("backup", backup, "--table", self.name)
        self.must("DELETE")
        self.cluster.run("restore", backup)
        self.assertEqual(self.must("GET", "/records/a/history"), history)
        self.cluster.run("restore", backup)
        self.assertEqual(self.record("a"), {"v": 3})

    def test_a_restore_goes_on_past_a_record_whose_alias_is_taken(self):
        backup = self.cluster.folder / "aliased"
        self.define({"sim": {"type": "string", "alias": True}})
        self.load("id,sim\na,1\nb,2\n")
        self.cluster.run("backup", backup, "--table", self.name)
        self.load("id,sim\na,9\nb,8\nz,1\n")
        result = self.cluster.command("restore", backup)
        self.assertEqual(result.returncode, 3)
        self.assertIn('record "a": field "sim": another record has the alias "1"', result.stderr.decode())
        self.assertEqual(self.exported(), {"a": {"sim": "9"}, "b": {"sim": "2"}, "z": {"sim": "1"}})

    def test_last_nights_file_leaves_this_mornings_changes(self):
        self.define({"city": "string", "plan": "string"})
        self.load("id,city,plan\na,Oslo,free\nb,Oslo,free\n", age=7200)
        self.must("PATCH", "/records/a", {"city": "Rome"})
        self.must("DELETE", "/records/b")
        self.must("PUT", "/records/c", {})
        report = self.load("id,city,plan\na,Bergen,paid\nb,Oslo,paid\n", "--snapshot", age=3600)
        self.assertEqual(report, {"updated": 1, "older": 2, "passed_over": 3})
        self.assertEqual(self.exported(), {"a": {"city": "Rome", "plan": "paid"}, "c": {}})

    def test_a_late_file_loses_to_one_that_changed_nothing(self):
        self.define({"v": "integer"}, history={"versions": 9})
        self.load("id,v\na,1\n", "--time=2024-01-01")
        history, since = self.must("GET", "/records/a/history"), now()
        self.assertEqual(self.load("id,v\na,1\n", "--time=2024-01-03", "--snapshot"), {"unchanged": 1})
        self.assertEqual((self.must("GET", "/records/a/history"), self.exported("--since", since)), (history, {}))
        self.assertEqual(self.load("id,v\na,2\nb,2\n", "--time=2024-01-02")["older"], 2)
        self.assertEqual(self.exported(), {"a": {"v": 1}})
        self.assertEqual([each["v"] for each in self.must("GET", "/records/a/history")["versions"]], [1, 2, 1])
        self.assertEqual(self.record("b", "?as_of=2024-01-02"), {"v": 2})
        self.assertEqual(self.load("id,v\na,2\n", "--time=2024-01-02T12:00Z", "--snapshot")["older"], 1)
        self.refused(404, "", "GET", "/records/b?as_of=2024-01-02T13:00Z")
        self.assertEqual(self.load("id,v,_time\nc,3,2024-01-02\n"), {"created": 1})

    def test_snapshots_deltas_and_the_changes_since(self):
        self.define({"n": "integer", "note": "string"})
        rows = [f"{n},{n},{'.' * 200}\n" for n in range(8000)]
        self.assertEqual(self.load("id,n,note\n" + "".join(rows), "--snapshot"), {"created": 8000})
        since = now()
        self.assertEqual(self.load("id,n,note\n" + "".join(reversed(rows)), "--snapshot"), {"unchanged": 8000})
        self.assertEqual(self.exported("--since", since), {})

        self.assertEqual(self.load("id,n,note\n1,1,\n" + "".join(rows[2:]), "--snapshot"),
                         {"updated": 1, "unchanged": 7998, "deleted": 1})
        self.assertEqual(self.load("id,n,note,_deleted\n2,,,true\n3,-1,,\n3,-3,,\n4,,,true\n4,4,,\n"),
                         {"deleted": 2, "updated": 2, "created": 1})
        self.cluster.nodes[0].stop()
        self.must("PUT", "/records/late?time=2001-01-01", {"n": 0}, node=1)
        self.cluster.restart()
        self.assertEqual(self.exported("--since", since),
                         {"0": True, "1": {"n": 1}, "2": True, "3": {"n": -3, "note": "." * 200}, "4": {"n": 4},
                          "late": {"n": 0}})
        self.assertLess(self.call("HEAD", "/export").headers["X-Dendro-Next-Since"], now())
        self.assertIn("nothing is deleted", self.load("id,n\n", "--snapshot", status=1)["error"])
        self.assertIn("are not deleted", self.load("id,n\n1,1\n,2\n", "--snapshot", status=3)["notices"][0])

    def test_changes_are_not_offered_once_deletions_are_forgotten(self):
        self.define({}, keep_deletes=0)
        self.refused(409, "export the whole table", "GET", "/export?since=-1d")
