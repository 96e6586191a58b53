"""`dendro import` and `dendro export`."""
import csv
import gzip
import io
import json
import os
import time
from datetime import datetime, timezone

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
        return {name: value for name, value in json.loads(result.stdout).items() if value}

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

    def test_a_file_reads_the_same_however_it_was_saved(self):
        self.define({"city": "string", "x": "float", "on": "boolean"})
        clean = "id,city,x,on\na,Tromsø,1.5,true\nb,,2,false\n"
        self.assertEqual(self.load(clean), {"created": 2})
        records = '{"id": "a", "city": "Tromsø", "x": 1.5}', '{"id": "b", "city": null, "on": false}'
        for content, *flags in [
                ("\ufeff" + clean.replace("\n", "\r\n"),), (clean.replace("\n", "\r"),),
                (gzip.compress(clean.encode()),),
                (clean.replace(",", "\t").encode("utf-16"), "--encoding", "utf-16"), (f"\n{clean},,,\n\n",),
                ('sep=;\n"id";"city";"x";"on";\n"a";"Tromsø";"1,5";"TRUE";\n"b";"";"2,0";"0";\n',
                 "--decimal-mark", "comma"),
                ("key, city, x, note\na, Tromsø, 1.5, n\nb, NULL, 2, n\n", "--rename", "key=id", "--skip", "note",
                 "--missing", "NULL"), ("\n".join(records) + "\n",), (f"[\n{records[0]},\n{records[1]}\n]",)]:
            with self.subTest(content):
                self.assertEqual(self.load(content, *flags), {"unchanged": 2})
        self.assertIn("--encoding", self.load(clean.encode("latin1"), status=3)["problems"][0]["message"])
        self.assertIn("--decimal-mark", self.load("id;x\na;1,5\n", status=3)["problems"][0]["message"])
        self.assertIn('"town" is no field', self.load("id,town\na,b\n", status=1)["error"])
        self.assertIn('no column "id"', self.load("city\nb\n", status=1)["error"])

    def test_bad_rows_are_named_and_can_be_mended(self):
        self.define({"n": {"type": "integer", "max": 9}, "note": "string"})
        rejects = self.cluster.folder / "rejects.csv"
        report = self.load('id,n,note\na,1,"two\nlines"\nb,x,\nc,10,\n,1,\nd,1\ne,2,\n', "--rejects", rejects, status=3)
        self.assertEqual((report["created"], [each["line"] for each in report["problems"]]), (2, [4, 5, 6, 7]))
        self.assertEqual(rejects.read_text(), "id,n,note\nb,x,\nc,10,\n,1,\nd,1\n")
        self.assertEqual(self.load("id,n,note\nb,3,\nc,4,\n"), {"created": 2})

    def test_last_nights_file_leaves_this_mornings_changes(self):
        self.define({"city": "string", "plan": "string"})
        self.load("id,city,plan\na,Oslo,free\nb,Oslo,free\n", age=7200)
        self.must("PATCH", "/records/a", {"city": "Rome"})
        self.must("DELETE", "/records/b")
        self.must("PUT", "/records/c", {})
        report = self.load("id,city,plan\na,Bergen,paid\nb,Oslo,paid\n", "--snapshot", age=3600)
        self.assertEqual(report, {"updated": 1, "older": 2, "passed_over": 3})
        self.assertEqual(self.exported(), {"a": {"city": "Rome", "plan": "paid"}, "c": {}})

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
