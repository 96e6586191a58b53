"""Faults that users of other sensor stores have met, each with the right result."""
from __future__ import annotations

import json
import time

from harness import SharedClusterTest

T = 1_700_000_000_000
BERLIN = "serial=A&timezone=Europe/Berlin"


class SensorFaultsTest(SharedClusterTest):
    def post(self, text, parameters="serial=A"):
        return self.node.request("POST", f"/sensors/{self.name}/readings?{parameters}", text.encode())

    def write(self, text, parameters=""):
        return self.node.request("POST", f"/write?db={self.name}&{parameters}", text.encode())

    def series(self, parameters=""):
        return self.node.get(f"/sensors/{self.name}/readings?{parameters}").json()["series"]

    def rows(self, parameters=""):
        return [row for series in self.series(parameters) for row in series["rows"]]

    def clock_times(self):
        return [row[0][11:16] for row in self.rows()]

    def test_milliseconds_are_not_taken_for_nanoseconds(self):
        reply = self.write(f"tilt,serial=A v=1 {T}")
        self.assertEqual((reply.status, reply.headers["X-Dendro-Notice"]), (204, "times are read as ms since 1970"))
        self.assertEqual(self.rows("epoch=ms"), [[T, 1, 0]])

    def test_a_wrong_declared_unit_fails(self):
        columns = "--serial-column 1 --value-column 2 --time-column 3 --time-unit s --json".split()
        result = self.cluster.command("ingest", "-", "--company", self.name, *columns, stdin=f"A,3.2,{T}\n".encode())
        report = json.loads(result.stdout)
        self.assertEqual((result.returncode, report["stored"], report["problems"][0]["line"]), (3, 0, 1))
        self.assertIn("the year 55840", report["problems"][0]["message"])

    def test_a_column_of_countless_units_is_refused(self):
        rows = "".join(f"A,t,{1_700_000_000 + n},1,u{n}\n" for n in range(100))
        path = f"/sensors/{self.name}/readings?unit_column=unit"
        reply = self.node.request("POST", path, "serial,channel,time,value,unit\n" + rows)
        self.assertEqual(reply.status, 413)
        self.assertIn("more than 64 units", reply.text)

    def test_history_is_kept_or_reported_as_too_old(self):
        text = f"2009-05-01T00:00:00Z,1\n{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime())},2\n"
        self.assertEqual(self.post(text).json()["stored"], 2)
        self.assertEqual([row[1] for row in self.rows()], [1, 2])
        self.assertEqual(self.node.request("PUT", f"/companies/{self.name}?retention=30d").status, 200)
        reply = self.post(text, "serial=B")
        self.assertEqual((reply.status, reply.json()["stored"], reply.json()["rejected"]), (400, 1, 1))
        self.assertEqual(reply.json()["problems"][0]["line"], 1)
        self.assertIn("too old", reply.json()["problems"][0]["message"])
        self.assertIn("too old", self.write("m v=1 1241136000", "precision=s").text)

    def test_local_time_is_not_taken_for_utc(self):
        self.assertIn("timezone", self.post("2024-01-15 08:00:00,5\n").json()["error"])
        self.post("2024-01-15 08:00:00,5\n", "serial=A&timezone=Asia/Jakarta")
        self.assertEqual(self.rows(), [["2024-01-15T01:00:00Z", 5, 0]])

    def test_the_hour_that_occurs_twice(self):
        rows = "02:00,1 02:30,2 02:00,3 02:30,4 03:00,5".split()
        self.post("".join(f"2023-10-29 {row}\n" for row in rows), BERLIN)
        self.assertEqual(self.clock_times(), ["00:00", "00:30", "01:00", "01:30", "02:00"])
        self.assertIn("earlier", self.post("2023-10-29 02:30,2\n", BERLIN).json()["notices"][-1])

    def test_the_hour_that_does_not_exist(self):
        text = "".join(f"2023-03-26 {row}\n" for row in ("01:30,1", "02:30,2", "03:30,3"))
        problem = self.post(text, BERLIN + "&dry_run=true").json()["problems"][0]
        self.assertEqual(problem["line"], 2)
        self.assertIn("fixed offset", problem["message"])
        self.post(text, "serial=A&timezone=%2B01:00")
        self.assertEqual(self.clock_times(), ["00:30", "01:30", "02:30"])

    def test_a_repeated_time_is_counted_and_the_first_is_kept(self):
        for stored in 2, 0:
            report = self.post(f"{T},20.3\n{T},20.5\n{T + 1000},20.6\n").json()
            self.assertEqual((report["stored"], report["duplicates"], report["conflicts"]), (stored, 2 - stored, 1))
            self.assertEqual([row[1] for row in self.rows("r=all")], [20.3, 20.6])

    def test_times_are_not_rounded(self):
        self.post("1700000000100,1\n1700000000400,2\n")
        self.post("1700000000.0001,1\n1700000000.0004,2\n")
        self.assertEqual([row[0] - T * 1000 for row in self.rows("epoch=us")], [100, 400, 100_000, 400_000])

    def test_no_digit_is_lost(self):
        reply = self.write(f"m a=0.30000000000000004,b=85.52080980300903,c=9007199254740993i {T}", "precision=ms")
        self.assertEqual(reply.status, 400)
        self.assertIn("cannot hold", reply.json()["error"])
        self.assertEqual([row[1] for row in self.rows()], [0.30000000000000004, 85.52080980300903])

    def test_nan_is_missing_and_spares_its_row(self):
        report = self.post(f"time,a,b\n{T},1.5,NAN\n{T + 1000},2.5,4\n").json()
        self.assertEqual((report["stored"], report["missing"]), (3, 1))
        self.assertEqual([row[1:] for row in self.rows("every=1d&stats=count,mean")], [[2, 2], [1, 4]])

    def test_a_decimal_comma(self):
        self.post("Zeit;Wert\n14.11.2023 22:13:20;1,250\n", "serial=A&timezone=UTC")
        self.assertEqual(self.rows("epoch=ms"), [[T, 1.25, 0]])

    def test_escapes_in_line_protocol(self):
        reply = self.write(f'm,serial=Pier\\ 3\\,N x\\=y=1,note="a, b" {T}\nm,serial=A\\ v=1 {T}', "precision=ms")
        self.assertEqual(reply.status, 400)
        self.assertIn("line 2", reply.json()["error"])
        self.assertIn('"note" holds text', reply.headers["X-Dendro-Notice"])
        names = [(series["serial"], series["channel"]) for series in self.series()]
        self.assertEqual(names, [("m,serial=Pier\\ 3\\,N", "x=y")])

    def test_a_spike_shows_at_every_zoom(self):
        self.post("".join(f"{T + 1000 * second},{50 * (second == 1234)}\n" for second in range(3600)))
        for points in 1, 10, 100, 5000:
            rows = self.rows(f"points={points}")
            self.assertLessEqual(len(rows), points)
            self.assertEqual((min(row[2] for row in rows), max(row[3] for row in rows)), (0, 50))

    def test_day_buckets_follow_a_clock_change(self):
        self.post("".join(f"{1_699_070_400 + 3600 * hour},1\n" for hour in range(73)))
        self.assertEqual(
            self.rows("every=1d&stats=count&timezone=America/New_York"),
            [["2023-11-04T04:00:00Z", 24], ["2023-11-05T04:00:00Z", 25], ["2023-11-06T05:00:00Z", 24]],
        )
