"""Rejects, dry runs, corrections and companies."""
from __future__ import annotations

import gzip
import json
import tempfile
import unittest
from pathlib import Path

from harness import Cluster, SharedClusterTest

SPAN = ("--from", "2024-01-02", "--to", "2024-01-05")


def daily(values, hour=12):
    """A table from {day of January: value}."""
    return "time,v\n" + "".join(f"2024-01-{day:02}T{hour:02}:00Z,{value}\n" for day, value in values.items())


class SensorUpkeepTest(SharedClusterTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def ingest(self, content, *flags, path="-"):
        data = content.encode() if isinstance(content, str) else content
        result = self.cluster.command("ingest", path, "--company", self.name, "--json", *flags, stdin=data)
        return result.returncode, json.loads(result.stdout or "null")

    def values(self, serial="A"):
        series = self.node.get(f"/sensors/{self.name}/readings?serial={serial}*").json()["series"]
        return [row[1] for one in series for row in one["rows"]]

    def test_rejects_can_be_mended_and_ingested_with_the_same_flags(self):
        rejects = self.folder / "bad.csv"
        lead = "Serial: A1\nZeit;°C;Notiz\n"
        flags = ("--timezone", "UTC", "--encoding", "latin1")
        self.ingest((lead + "15.01.2024 08:00;1,5;\n").encode("latin1"), *flags)
        bad = '15.01.2024 08:00;2,5;\n15.01.2024 10:00;x;"zwei\nZeilen"\n'
        packed = gzip.compress((lead + "15.01.2024 09:00;3,5;\n" + bad + "ENDE DER DATEN\n").encode("latin1"))
        status, report = self.ingest(packed, *flags, "--rejects", rejects)
        self.assertEqual((status, [problem["line"] for problem in report["problems"]]), (3, [4, 5]))
        self.assertEqual(rejects.read_text("latin1"), lead + bad)
        rejects.write_text(lead + bad.replace("x", "4,5"), "latin1")
        self.assertEqual(self.ingest("", *flags, "--rejects", rejects, path=rejects)[0], 2)
        self.assertEqual(self.ingest("", *flags, "--replace", path=rejects)[0], 0)
        self.assertEqual(self.values(), [2.5, 3.5, 4.5])

    def test_files_of_other_forms_get_rejects_files_of_their_own(self):
        record = '{"time": 1700000000, "w": 1e999}'
        files = {"a.csv": daily({1: 1, 2: "x"}), "b.json": f'[{{"time": 1700000001, "w": 1}}, {record}]',
                 "c.csv": daily({3: "y", 4: 2})}
        for name, text in files.items():
            (self.folder / name).write_text(text)
        paths = [self.folder / name for name in files]
        status, report = self.ingest("", *paths[1:], "--serial", "A", "--rejects", self.folder / "r.txt", path=paths[0])
        self.assertEqual((status, report["stored"], report["rejected"]), (3, 3, 3))
        self.assertEqual((self.folder / "r.txt").read_text(), daily({2: "x", 3: "y"}))
        self.assertEqual((self.folder / "r.2.txt").read_text(), record + "\n")

    def test_a_dry_run_shows_the_reading_and_stores_nothing(self):
        self.ingest(daily({3: 9}), "--serial", "A")
        status, report = self.ingest(daily({2: 1, 4: 5}), "--serial", "A", "--dry-run", "--replace", *SPAN)
        series = report["dry_run"][0]["series"][0]
        self.assertEqual((status, report["stored"], series["count"], series["max"]), (0, 0, 2, 5))
        shown = self.cluster.run("ingest", "-", "--company", self.name, "--serial", "A", "--dry-run",
                                 stdin=daily({2: 1}).encode())
        self.assertRegex(shown, r"(?s)separator +,.*1 +time +time.*A +v +2024-01-02T12:00:00Z")
        self.assertEqual(self.values(), [9])

    def test_replace_takes_the_same_instants_or_all_of_the_span(self):
        for serial in "AB":
            self.ingest(daily({day: day for day in range(1, 6)}), "--serial", serial)
        status, report = self.ingest(daily({1: 1, 2: 20}), "--serial", "A", "--replace")
        self.assertEqual((status, report["replaced"], self.values()), (0, 1, [1, 20, 3, 4, 5]))
        for hour in 6, 7:
            (self.folder / str(hour)).write_text(daily({3: hour, 5: 0}, hour))
        self.ingest("", self.folder / "7", "--serial", "A", "--replace", *SPAN, path=self.folder / "6")
        self.assertEqual((self.values(), self.values("B")), ([1, 6, 7, 5], [1, 2, 3, 4, 5]))
        target = f"/sensors/{self.name}/readings?serial=B&replace=true&from=2024-01-02&to=2024-01-05"
        self.assertEqual(self.node.request("POST", target, daily({3: 30}).encode()).status, 200)
        self.assertEqual(self.values("B"), [1, 30, 5])
        self.assertEqual(self.ingest(daily({3: 1}), "--serial", "A", "--replace", *SPAN[:2])[0], 2)

    def test_an_erase_names_its_series_and_its_span(self):
        for serial in "AB":
            self.ingest(daily({day: day for day in range(1, 6)}), "--serial", serial)
        erase = ("erase", "--company", self.name, "--serial", "A")
        for query in "", "serial=A", "serial=A&from=0", "from=0&to=now", "serial=A&from=0&to=now&every=1d":
            self.assertEqual(self.node.request("DELETE", f"/sensors/{self.name}/readings?{query}").status, 400, query)
        self.assertEqual(self.cluster.command(*erase).returncode, 2)
        self.assertIn("3 readings from 2024-01-02T00:00:00Z", self.cluster.run(*erase, *SPAN, "--dry-run"))
        self.assertEqual(self.values(), [1, 2, 3, 4, 5])
        self.assertEqual(json.loads(self.cluster.run(*erase, *SPAN, "--json"))["erased"], 3)
        self.assertEqual((self.values(), self.values("B")), ([1, 5], [1, 2, 3, 4, 5]))
        self.assertEqual(self.ingest(daily({3: 30}), "--serial", "A")[1]["stored"], 1)

    def test_a_company_has_a_zone_and_can_be_dropped(self):
        self.ingest(daily({2: 1}, 20), "--serial", "A")
        self.assertIn("Asia/Kolkata", self.cluster.run("company", "set", self.name, "--timezone", "Asia/Kolkata"))
        answer = self.node.get(f"/sensors/{self.name}/readings?every=1d&from=2024-01-03").json()
        self.assertEqual(answer["series"][0]["rows"], [["2024-01-02T18:30:00Z", 1, 1, 1, 1]])
        for wrong in ("--retention", "6m"), ("--timezone", "Mars"), ():
            self.assertEqual(self.cluster.command("company", "set", self.name, *wrong).returncode, 2)
        listed = {"company": self.name, "timezone": "Asia/Kolkata", "retention": None, "kept_from": None}
        self.assertIn(listed, json.loads(self.cluster.run("company", "list", "--json")))
        self.cluster.run("company", "drop", self.name)
        self.assertNotIn(self.name, self.cluster.run("company", "list"))
        self.assertEqual(self.node.get(f"/sensors/{self.name}/readings").status, 404)


class EraseWithANodeDownTest(unittest.TestCase):
    def test_erased_readings_do_not_return_from_a_node_that_was_down(self):
        with Cluster() as cluster:
            ingest = ("ingest", "-", "--company", "c", "--serial", "A")
            cluster.run(*ingest, "--w", "all", stdin=daily({1: 1, 2: 2, 3: 3}).encode())
            cluster.nodes[2].kill()
            cluster.run("erase", "--company", "c", "--serial", "A", *SPAN)
            cluster.run(*ingest, stdin=daily({3: 30}).encode())
            cluster.restart()
            cluster.nodes[0].kill()
            answer = json.loads(cluster.run("query", "--company", "c", "--json"))
            self.assertEqual([row[1] for row in answer["series"][0]["rows"]], [1, 30])
