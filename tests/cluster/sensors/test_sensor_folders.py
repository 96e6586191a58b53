"""Workbooks, archives, profiles, folders, pipes and watching, on real nodes."""
from __future__ import annotations

import csv
import gzip
import io
import json
import subprocess
import tempfile
import zipfile
from datetime import datetime
from pathlib import Path

import openpyxl

from harness import DENDRO, SharedClusterTest, wait_until

START = 1_700_000_000


def rows(first, count, header="time,v\n"):
    return header + "".join(f"{START + step},{step}.5\n" for step in range(first, first + count))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(packed := io.BytesIO())
    return packed.getvalue()


def zipped(files):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


class FolderTest(SharedClusterTest):
    def setUp(self):
        super().setUp()
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def ingest(self, *arguments):
        return self.cluster.command("ingest", "--company", self.name, *arguments)

    def post(self, parameters, body):
        return self.cluster.nodes[0].request("POST", f"/sensors/{self.name}/readings?{parameters}", body)

    def stored(self, company=None):
        found = {}
        answer = self.cluster.command("query", "--company", company or self.name).stdout.decode()
        for row in csv.DictReader(io.StringIO(answer)):
            found.setdefault(f"{row['serial']}/{row['channel']}", []).append(float(row["value"]))
        return found

    def start(self, *arguments, **streams):
        command = [DENDRO, "ingest", "--company", self.name, "--url", self.cluster.urls, *map(str, arguments)]
        process = self.enterContext(subprocess.Popen(command, stderr=subprocess.DEVNULL, **streams))
        self.addCleanup(process.kill)
        return process

    def test_a_workbook_is_read_by_the_command_and_the_route(self):
        data = [["time", "level", "pump"], [datetime(2024, 1, 15, 8), 1.5, True], [45306.375, None, False]]
        book = workbook(About=[["Made by", "a logger"]], Data=data[:2], Days=[data[0], data[2]])
        path = self.write("a.xlsx", book)
        refusal = self.ingest(path, "--serial", "S", "--timezone", "UTC")
        self.assertEqual(refusal.returncode, 1)
        self.assertRegex(refusal.stderr.decode(), r'(?s)"Data", "Days".*dendro ingest .* --sheet NAME')
        self.assertEqual(self.ingest(path, "--serial", "S", "--timezone", "UTC", "--sheet", "D*").returncode, 0)
        self.assertEqual(self.post("serial=R&timezone=UTC&sheet=2", book).status, 200)
        self.assertEqual(self.stored(), {"S/level": [1.5], "S/pump": [1, 0], "R/level": [1.5], "R/pump": [1]})

    def test_the_numbers_of_a_workbook_are_not_read_by_the_decimal_mark_of_its_texts(self):
        book = workbook(Data=[["time", "v"], [START, 1.234], [START + 1, "2,5"], [START + 2, "3,75"]])
        self.assertEqual((self.post("serial=S", book).status, self.stored()), (200, {"S/v": [1.234, 2.5, 3.75]}))

    def test_a_watch_keeps_a_preamble_that_comes_before_its_rows(self):
        log = self.write("in/a.csv", rows(0, 1, "Serial: A1\ntime,v\n") + "Serial: B2\n")
        process = self.start(log.parent, "--watch", "--state", self.folder / "state", stdout=subprocess.PIPE)
        process.stdout.readline()
        with log.open("a") as file:
            file.write(rows(1, 1))
        process.stdout.readline()
        self.assertEqual(self.stored(), {"A1/v": [0.5], "B2/v": [1.5]})

    def test_an_archive_that_unpacks_past_the_limit_is_refused(self):
        bomb = zipped({"a.csv": "time,v\n" + "\n" * (64 << 20)})
        self.assertEqual(self.post("serial=S", bomb).status, 413)
        self.assertIn(b"250 times", self.ingest(self.write("a.zip", bomb), "--serial", "S").stderr)

    def test_a_folder_loads_with_its_profiles_which_a_backup_keeps(self):
        first = self.write("in/A_1.csv", rows(0, 2))
        self.assertEqual(self.ingest(first, "--save-profile", "own", "--match", "{serial}_*.csv").returncode, 0)
        german = self.write("in/deep/b.txt", "Zeit;°C\n01.02.2024 08:00;1,5\n01.02.2024 08:00;2\n".encode("latin1"))
        asked = self.ingest(german).stderr.decode()
        self.assertIn("--encoding latin1 --serial SERIAL --timezone ZONE --date-order ORDER", asked)
        answers = "--encoding latin1 --serial G --timezone UTC --date-order dmy --save-profile german".split()
        self.assertEqual(self.ingest(german, *answers).returncode, 3)
        self.write("in/more.zip", zipped({"x/B_1.csv": rows(0, 1), "__MACOSX/x": "junk", "C_1.csv": rows(1, 1)}))
        self.write("in/site.png", b"\x89PNG\r\n\x1a\n")
        for stored in (2, 0):
            run = self.ingest(self.folder / "in", "--json")
            outcome = json.loads(run.stdout)
            self.assertEqual((run.returncode, outcome["stored"], len(outcome["files"])), (0, stored, 5), run.stderr)
        self.assertEqual(self.post("file=D_9.csv.gz", gzip.compress(rows(2, 1).encode())).status, 200)
        self.assertEqual(self.stored(), {"A/v": [0.5, 1.5], "B/v": [0.5], "C/v": [1.5], "D/v": [2.5], "G/°C": [1.5]})

        def profiles(company):
            return json.loads(self.cluster.run("profile", "list", "--company", company, "--json"))

        saved = profiles(self.name)
        self.cluster.run("backup", self.folder / "backup", "--company", self.name)
        self.cluster.run("restore", self.folder / "backup", "--company", self.name, "--as", f"{self.name}2")
        self.cluster.run("profile", "drop", "own", "--company", self.name)
        self.assertEqual((profiles(f"{self.name}2"), profiles(self.name)), (saved, saved[:1]))
        self.cluster.run("undo", json.loads(self.cluster.run("audit", "--company", self.name, "--json"))[0]["id"])
        self.assertEqual(profiles(self.name), saved)

    def test_a_cut_last_line_gives_way_only_to_its_longer_form(self):
        def load(serial, end):
            run = self.ingest(self.write("a.csv", f"time,v\n{START},{end}"), "--serial", serial, "--json")
            self.operation = json.loads(run.stdout).get("operation")
            return run.returncode

        self.assertEqual([load("A", end) for end in ("1", "25\n", "19.6", "19.670\n", "1", "19.678\n")],
                         [0, 3, 0, 0, 0, 3])
        self.assertEqual([load("B", end) for end in ("19.67\n", "19")], [0, 0])
        self.assertEqual([load("C", end) for end in ("1", "1\n", "19\n")], [0, 0, 3])
        self.assertEqual([load("D", end) for end in ("1", "12\n")], [0, 0])
        self.cluster.run("undo", self.operation)
        self.assertEqual(self.stored(), {"A/v": [19.67], "B/v": [19.67], "C/v": [1], "D/v": [1]})
        self.cluster.run("rename", "--company", self.name, "--serial", "D", "--to", "E")
        self.assertEqual(self.post("serial=E", f"time,v\n{START},13\n").status, 200)
        self.assertIn("if it is whole, end it", self.post("serial=A&replace=true", f"time,v\n{START},19").text)
        self.assertEqual(self.post("serial=B&replace=true", f"time,v\n{START},20").status, 200)
        self.assertEqual(self.stored(), {"A/v": [19.67], "B/v": [20], "C/v": [1], "E/v": [13]})

    def test_a_slow_pipe_is_stored_as_it_comes_and_on_a_signal(self):
        process = self.start("-", "--serial", "S", stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
        process.stdin.write(rows(0, 1).encode())
        process.stdin.flush()
        wait_until(lambda: self.stored() == {"S/v": [0.5]}, "the first row is stored")
        process.stdin.write(rows(1, 1, "").encode())
        process.stdin.flush()
        process.terminate()
        self.assertEqual((process.wait(), self.stored()), (0, {"S/v": [0.5, 1.5]}))

    def test_a_watch_reads_only_what_is_new_through_rotations_and_restarts(self):
        def watch():
            flags = ["--watch", "--state", self.folder / "state", "--serial-from-path", "{serial}.csv", "--json"]
            return self.start(self.folder / "in", *flags, stdout=subprocess.PIPE)

        def append(text):
            with log.open("a") as file:
                file.write(text)

        def next_load():
            outcome = json.loads(process.stdout.readline())
            return outcome["stored"], outcome["duplicates"], outcome["rejected"]

        log = self.write("in/S.csv", rows(0, 3) + f"{START + 3},")
        process = watch()
        self.assertEqual(next_load(), (3, 0, 0))
        append(f"3.5\ntime,w,v\n{START + 4},7,4.5\n")
        self.assertEqual(next_load(), (3, 0, 0))
        process.terminate()
        self.assertEqual(process.wait(), 0)
        append(f"{START + 5},8,5.5\n")
        log.rename(self.folder / "in" / "S.csv.1")
        process = watch()
        self.assertEqual(next_load(), (2, 0, 0))
        for node in self.cluster.nodes:
            node.stop()
        self.write("in/S.csv", rows(6, 1))
        self.cluster.restart()
        self.assertEqual(sum(next_load()), 1)
        self.assertEqual(self.stored(), {"S/v": [step + 0.5 for step in range(7)], "S/w": [7, 8]})

    def test_a_watch_loses_nothing_while_nodes_are_killed(self):
        log = self.write("in/S.csv", rows(0, 1))
        self.start(self.folder / "in", "--watch", "--state", self.folder / "state", "--serial", "S",
                   stdout=subprocess.DEVNULL)
        for count, node in enumerate(self.cluster.nodes, 1):
            with log.open("a") as file:
                file.write(rows(count, 1, ""))
            node.kill()
            wait_until(lambda: len(self.stored().get("S/v", [])) == count + 1, "the row is stored")
            self.cluster.restart()
        self.assertEqual(self.stored(), {"S/v": [0.5, 1.5, 2.5, 3.5]})

    def test_an_import_takes_what_an_ingest_takes(self):
        fields = {"name": "string", "height": "float", "opened": "time", "count": "integer", "tags": "set"}
        self.cluster.run("table", "define", self.name, json.dumps({"fields": fields}))
        for content in ("ID;Name;Height;Opened;Count\na;x;1 212,5;15.01.2024;1.000\n",
                        ',id,count,tags,opened\n0,b,"1,200","{u,""v w""}",1890-01-01 00:53:28+00:53:28\n',
                        '{"_id":{"$oid":"c"},"opened":{"$date":"2024-01-15T08:00:00Z"},"count":{"$numberLong":"4"}}\n',
                        workbook(Sites=[["id", "height"], ["d", 3.25]])):
            self.cluster.run("import", self.name, self.write("in", content))
        records = map(json.loads, self.cluster.run("export", self.name, "--format", "jsonl").splitlines())
        self.assertEqual([[each[name] for name in fields if each.get(name)] for each in records], [
            ["x", 1212.5, "2024-01-15T00:00:00Z", 1000], ["1890-01-01T00:00:00Z", 1200, ["u", "v w"]],
            ["2024-01-15T08:00:00Z", 4], [3.25]])
        born = self.cluster.command("import", self.name, self.write("in", "id,opened\ne,15.01.68\n"),
                                    "--date-order", "dmy")
        self.assertIn(b"either century", born.stderr)

    def test_live_routes_honour_or_refuse_each_parameter(self):
        node = self.cluster.nodes[0]
        long_tag = "x" * 900
        for path, line, status in [(f"/api/v3/write_lp?db={self.name}&precision=second", "a v=1,_flags=2i", 204),
                                   (f"/api/v2/write?bucket={self.name}/autogen&org=o", f"b,t={long_tag} v=2", 204),
                                   (f"/write?db={self.name}&serial_column=id", "m,id=c,fw=1 v=3", 204),
                                   (f"/write?db={self.name}&serial_colum=id", "m,id=d v=4", 400)]:
            self.assertEqual(node.request("POST", path, f"{line} {START}\n").status, status, path)
        self.assertEqual(self.stored(), {"a/v": [1], f"b,t={long_tag}/v": [2], "c/v": [3]})
        self.assertIn("X-Influxdb-Version", node.get("/ping").headers)

    def test_a_last_day_of_one_reading_has_the_interval_of_those_before(self):
        self.post("serial=S", "time,v\n2024-01-15T23:30Z,1\n2024-01-16T00:00Z,2\n")
        self.assertIn(b"1800", self.cluster.command("series", "--company", self.name).stdout)
