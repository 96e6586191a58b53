"""Small requests that stand for very much. Each is carried out, in memory that does not grow with it."""
import csv
import gzip
import io
import itertools
import json
import os
import string
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

import msgpack

from harness import DENDRO, Cluster, bearer
from test_overload import MIB, SHADOW

START = 1_500_076_800  # 2017-07-15
DAY = 86_400
READINGS = "/sensors/acme/readings"
PACKED = "application/vnd.dendro.chunks"

# In MiB, as docs/security.md has them.
TOKEN = 64
HELD_BACK = 64
STORE = 272

SLACK = 32  # What the allocator keeps of freed memory varies from run to run.


def wide(columns, times):
    header = "time," + ",".join(f"c{column}" for column in range(columns))
    return "".join([header + "\n", *(f"{time}{',1' * columns}\n" for time in times)]).encode()


def days(count, step=1):
    return range(START, START + count * step * DAY, step * DAY)


def dense(value, count):
    return ("time,c\n" + "".join(f"{START * 1000 + step},{value}\n" for step in range(count))).encode()


def short_names(count):
    return ["_" + "".join(name) for name in itertools.islice(itertools.product(string.ascii_letters, repeat=3), count)]


def points(lines, fields):
    """Each with a long serial of its own."""
    text = ",".join(f"{name}=1" for name in short_names(fields))
    return "".join(f"m{line:0250} {text} {START}\n" for line in range(lines))


class MemoryTest(unittest.TestCase):
    def setUp(self):
        self.cluster = self.enterContext(Cluster(1, ("--threads", "2"), secure=True))
        self.node = self.cluster.nodes[0]
        self.idle = self.node.peak_memory_bytes()

    def restart(self):
        """So that what the test has prepared does not count."""
        self.node.stop()
        self.cluster.restart()
        self.idle = self.node.peak_memory_bytes()

    def assert_took_at_most(self, mib):
        self.assertLessEqual((self.node.peak_memory_bytes() - self.idle) // MIB, (mib + SLACK) * SHADOW)

    def post(self, path, body, status=200, headers=None):
        reply = self.node.request("POST", path, body, headers)
        self.assertEqual(reply.status, status, reply.body[:500])
        return reply

    def read_in_dry_run(self, body, parameters="", headers=None):
        return self.post(f"{READINGS}?dry_run=true{parameters}", body, headers=headers).json()["dry_run"][0]["readings"]

    def test_three_files_of_many_columns_and_days_are_stored_at_once_by_a_token_that_only_writes(self):
        token = bearer(self.cluster.token("--company", "acme", "--rights", "write"))
        file = gzip.compress(wide(9999, days(20)))
        with ThreadPoolExecutor(3) as threads:
            replies = list(threads.map(lambda n: self.post(f"{READINGS}?serial=s{n}", file, headers=token), range(3)))
        self.assertEqual([reply.json()["stored"] for reply in replies], [9999 * 20] * 3)
        self.assert_took_at_most(TOKEN + STORE)
        series = self.node.get("/sensors/acme/series?channel=c9998").json()
        self.assertEqual([each["count"] for each in series], [20] * 3)

    def test_reading_does_not_grow_with_columns_times_days(self):
        self.assertEqual(self.read_in_dry_run(gzip.compress(wide(9999, days(400))), "&serial=s"), 9999 * 400)
        self.assertEqual(self.read_in_dry_run(wide(500, days(3000)), "&serial=s"), 500 * 3000)
        self.assert_took_at_most(TOKEN)

    def test_the_command_does_not_grow_with_them_either(self):
        file = self.cluster.folder / "wide.csv.gz"
        file.write_bytes(gzip.compress(wide(9999, days(400))))
        # A child's peak starts at that of its parent, so a small program stands between.
        result = subprocess.run(["/usr/bin/time", "-f", "%M", DENDRO, "ingest", file, "--company", "acme",
                                 "--serial", "s", "--dry-run", "--json"], capture_output=True, check=True)
        self.assertEqual(json.loads(result.stdout)["dry_run"][0]["readings"], 9999 * 400)
        self.assertLess(int(result.stderr.split()[-1]) // 1024, (64 + 16 * min(os.cpu_count(), 16)) * SHADOW)

    def test_reading_does_not_grow_with_the_names_that_each_cell_stands_for(self):
        table = "serial,time," + ",".join(f"{n:0200}" for n in range(1000)) + "\n"
        table += "".join(f"{n:0250},{START}{',1' * 1000}\n" for n in range(500))
        fields = dict.fromkeys(short_names(5000), 1)
        records = "".join(json.dumps({"serial": f"{n:0250}", "time": START, **fields}) + "\n" for n in range(100))
        for text in (table, points(100, 5000), records):
            self.restart()
            self.assertEqual(self.read_in_dry_run(text), 500_000)
            self.assert_took_at_most(TOKEN + HELD_BACK)

    def test_a_line_or_a_record_has_no_more_fields_than_a_row(self):
        for text in (points(1, 10_001), json.dumps(dict(serial="s", time=START) | dict.fromkeys(short_names(9999), 1))):
            first = points(1, 1) if text.startswith("m") else json.dumps(dict(serial="s", time=START, c=1)) + "\n"
            report = self.post(READINGS, first + text, 400).json()
            self.assertEqual((report["stored"], report["problems"][0]["line"]), (1, 2))
            self.assertIn("limit of 10000", report["problems"][0]["message"])

    def test_a_live_line_of_any_width_is_stored(self):
        reply = self.post("/write?db=acme&precision=s", points(1, 100_000) + "bad\n" + points(2, 30_000), 400)
        self.assertIn("line 2", reply.text)
        self.assert_took_at_most(TOKEN + STORE)
        self.assertEqual(len(self.node.get("/sensors/acme/latest?format=csv").text.splitlines()), 1 + 130_000)

    def test_a_span_is_replaced_in_many_series_with_many_gaps(self):
        self.post(f"{READINGS}?serial=s", wide(10, days(300)))
        span = "&replace=true&from=2017-07-17&to=2018-05-01"
        self.post(f"{READINGS}?serial=s{span}", wide(10, days(100, step=3)))
        kept = [day for day in range(300) if day < 2 or day >= 290 or day % 3 == 0]
        rows = self.node.get(f"{READINGS}?channel=c9&epoch=s").json()["series"][0]["rows"]
        self.assertEqual([(time - START) // DAY for time, _, _ in rows], kept)

    def test_an_upload_that_would_have_to_remember_too_many_series_says_so(self):
        report = self.post(f"{READINGS}?replace=true&from=2017-07-15&to=2017-07-16", points(30, 5000), 413).json()
        self.assertIn("use `dendro ingest`", report["error"])

    def packed_body(self, value):
        """The most readings that a body may have, in a few kB."""
        self.post(f"/sensors/c{value}/readings?serial=s", dense(value, 32_768))
        chunk = self.node.get(f"/types/sensors/buckets/c{value}/keys/c{value}-s-c-0.001-2017-07-15-00").body
        return [1, [[["s", f"c{n}"], "", 0, chunk] for n in range(128)], [], []]

    def test_a_packed_body_is_checked_whole_and_written_in_parts(self):
        headers = {"Content-Type": PACKED}
        ones, twos = self.packed_body(1), self.packed_body(2)
        spoilt = [1, [*ones[1][:-1], [["s", "c"], "", 0, b"junk"]], [], []]
        self.assertIn("chunk 128", self.post(READINGS, msgpack.packb(spoilt), 400, headers).text)
        self.assertEqual(self.post(READINGS, msgpack.packb(ones), 200, headers).json()["stored"], 128 * 32_768)
        self.restart()
        self.assertEqual(self.post(READINGS, msgpack.packb(twos), 409, headers).json()["conflicts"], 128 * 32_768)
        self.assert_took_at_most(2 * TOKEN)

        mixed = [1, [*ones[1][:100], twos[1][100], *ones[1][101:]], [], []]
        answer = msgpack.unpackb(self.post(READINGS, msgpack.packb(mixed), 409, headers | {"Accept": PACKED}).body)
        self.assertEqual(answer[:3] + answer[4:], [1, 0, 127 * 32_768, 0, 0])
        self.assertEqual([conflict[:2] for conflict in answer[3]], [[100, n] for n in range(32_768)])

    def test_bodies_of_countless_tiny_values_are_refused_before_they_unfold(self):
        nothings = [[["", ""], "", 0, ""]] * 590_000
        self.post(READINGS, msgpack.packb([1, nothings, [], []]), 400, {"Content-Type": PACKED})
        self.post("/buckets/b/batch", b'{"get":[' + b"1," * 4_000_000 + b"1]}", 400)
        self.post("/buckets/b/batch", b'{"put":[{"key":"k","indexes":{"a_int":[' + b"1," * 4_000_000 + b"1]}}]}", 413)
        self.node.set_props("/types/sets", datatype="set")
        self.post("/types/sets/buckets/b/datatypes/k", b'{"add_all":[' + b'"",' * 4_300_000 + b'""]}', 413,
                  {"Content-Type": "application/json"})
        self.assert_took_at_most(TOKEN)

    def test_lists_of_series_are_streamed_and_whole_in_every_format(self):
        rows = "".join(f"{serial:0250},{time}{',1' * 100}\n" for serial in range(1000) for time in days(1 + serial % 2))
        self.post(READINGS, "serial,time," + ",".join(f"c{n}" for n in range(100)) + "\n" + rows)
        self.restart()
        expected = sorted((f"{serial:0250}", f"c{n}", 1 + serial % 2) for serial in range(1000) for n in range(100))
        series = self.node.get("/sensors/acme/series").json()
        self.assertTrue(sorted((each["serial"], each["channel"], each["count"]) for each in series) == expected)
        latest = list(csv.DictReader(io.StringIO(self.node.get("/sensors/acme/latest?format=csv").text)))
        self.assertTrue([each["channel"] for each in latest] == [each["channel"] for each in series])
        self.assert_took_at_most(2 * TOKEN)
        some = "/sensors/acme/latest?channel=c1*&epoch=s"
        self.assertTrue(msgpack.unpackb(self.node.get(some + "&format=msgpack").body) == self.node.get(some).json())
        erased = self.node.request("DELETE", f"{READINGS}?serial=*&channel=c1*&from=2017-07-15&to=2017-07-16").json()
        self.assertEqual((erased["erased"], len(erased["series"])), (11_000, 11_000))
        self.assertEqual(len(self.node.get(some).json()), 5500)

    def test_a_query_does_not_grow_with_its_buckets(self):
        self.post(f"{READINGS}?serial=s", dense(1, 1_000_000))
        self.restart()
        lines = self.node.get(f"{READINGS}?every=1ms&stats=count,rms,first&epoch=ms&format=csv").text.splitlines()
        self.assert_took_at_most(TOKEN // 2)
        self.assertTrue(lines[1:] == [f"s,c,{START * 1000 + time},1,1,1" for time in range(1_000_000)])
        key = "/types/sensors/buckets/acme/keys/acme-s-c-0.001-2017-07-15-00"
        self.assertEqual(len(self.node.get(key, {"Accept": "application/json"}).json()), 1_000_000)

    def test_a_batch_does_not_grow_with_its_index_entries(self):
        index = "i" * 250 + "_int"
        items = [dict(key=str(n), value=str(n), indexes={index: list(range(n, n + 200))}) for n in range(4000)]
        self.post("/buckets/b/batch", json.dumps({"put": items}))
        self.assert_took_at_most(TOKEN + STORE)  # Unfolded all at once, the entries would add some 250 MiB.
        last, = self.post("/buckets/b/batch", '{"get": ["3999"]}').json()["get"][0]["siblings"]
        self.assertEqual((last["value"], last["indexes"]), ("3999", items[-1]["indexes"]))

    def test_a_batch_of_values_that_json_would_swell_is_answered(self):
        self.node.put_all({f"/buckets/b/keys/{n}": b"\x1f" * MIB for n in range(30)})
        self.restart()
        found = self.post("/buckets/b/batch", json.dumps({"get": list(map(str, range(30)))})).json()["get"]
        self.assertEqual([len(each["siblings"][0]["value_base64"]) for each in found], [(MIB + 2) // 3 * 4] * 30)
        self.assert_took_at_most(2 * TOKEN)

    def test_a_small_import_does_not_grow_with_the_records_that_it_changes(self):
        self.node.send_json("PUT", "/tables/t", {"fields": {"a": "string", "b": "string", "n": "integer"}})
        long = "x" * 100_000
        self.post("/tables/t/import", "id,a,b\n" + "".join(f"{n},{long},{long}\n" for n in range(800)))
        self.restart()
        rows = "".join(f"{n},{turn}\n" for turn in (1, 2) for n in range(800))
        self.assertEqual(self.post("/tables/t/import", "id,n\n" + rows).json()["updated"], 1600)
        self.assert_took_at_most(TOKEN + STORE)
        self.assertEqual(self.post("/tables/t/query", '{"match": {"n": 2}, "count": true}').json()["count"], 800)

    def test_a_restore_does_not_grow_with_what_its_body_unpacks_to(self):
        values = {f"/buckets/zeros/keys/{n}": bytes(MIB) for n in range(120)}
        self.node.put_all(values)
        backup = self.node.get("/backup").body
        self.node.request("DELETE", "/buckets/zeros")
        self.restart()
        self.assertEqual(self.post("/restore", backup).json()["objects"], 120)
        self.assert_took_at_most(STORE)
        self.assertEqual(self.node.wrong_among(values), [])
