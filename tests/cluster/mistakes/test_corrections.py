"""Marks, renames, and corrections that outlast the logger's file."""
from concurrent.futures import ThreadPoolExecutor

from harness import bearer
from mistakes.mistake_case import ALL, DAY, MIDNIGHT, MistakeTest, hourly


class CorrectionsTest(MistakeTest):
    def test_an_invalid_mark_hides_readings_until_it_is_removed(self):
        values = {hour: hour for hour in range(72)}
        self.ingest(values)
        mark = self.sensors("mark", "--serial", "A", "--from", "2024-01-17T06:00Z", "--to", "2024-01-20",
                            "--reason", "<b>flooded</b>", "--author", "the engineer", "--invalid")
        self.sensors("mark", "--serial", "A", *DAY, "--reason", "a note")
        self.assertEqual((mark["readings"], self.held()), (42, {hour: hour for hour in range(30)}))
        self.assertEqual(self.held("include_invalid=true"), values)
        self.assertEqual(self.sensors("latest")[0]["value"], 29)
        self.assertEqual(self.sensors("latest", "--include-invalid")[0]["value"], 71)
        for every, rows in ("1d", [[24, 23], [6, 29]]), ("1mo", [[30, 29]]):
            reduced = self.sensors("query", "--every", every, "--stats", "count,max")["series"][0]["rows"]
            self.assertEqual([row[1:] for row in reduced], rows)
        listed = self.sensors("marks", "--from", "2024-01-18")
        self.assertEqual([(each["reason"], each["author"]) for each in listed], [("<b>flooded</b>", "the engineer")])
        removal = self.sensors("unmark", mark["id"])
        self.assertEqual(self.held(), values)
        self.undo(removal)
        self.assertEqual(len(self.held()), 30)

    def test_a_mark_takes_both_rights_and_a_reason(self):
        self.ingest({0: 1})
        marks = f"/sensors/{self.name}/marks"
        body = '{"serial": "A", "from": "2024-01-16", "to": "2024-01-17", "reason": "wet", "invalid": true}'
        statuses = [self.node.request("POST", marks, body, bearer(self.token(rights))).status
                    for rights in ("read", "write", "read,write")]
        self.assertEqual((statuses, self.held()), ([403, 403, 201], {}))
        self.assertEqual(self.node.request("POST", marks, body.replace("wet", "")).status, 400)

    def test_the_loggers_file_does_not_fight_a_correction(self):
        original = dict.fromkeys(range(24), 1)
        self.ingest(original)
        self.ingest({3: 2}, "--replace")
        self.ingest({10: 2}, "--replace", "--from", "2024-01-16T10:00Z", "--to", "2024-01-16T12:00Z")
        corrected = self.held()
        self.assertEqual((len(corrected), corrected[3], corrected[10]), (23, 2, 2))
        night = self.ingest({**original, 24: 1})
        self.assertEqual((night["stored"], night["corrected"], night["conflicts"]), (1, 3, 0))
        self.assertEqual(self.held(), {**corrected, 24: 1})
        other = self.cluster.command("ingest", "--company", self.name, "-",
                                     stdin=b"serial,channel,time,value\nA,c,2024-01-16T04:00Z,7\n")
        self.assertEqual(other.returncode, 3)

    def test_only_the_values_that_were_replaced_count_as_corrected(self):
        def live(hour, value):
            return self.node.request("POST", f"/write?db={self.name}&precision=h",
                                     f"A c={value} {MIDNIGHT // 3600 + hour}").status
        self.ingest({0: 1})
        for value in (2, 3, 4):
            self.ingest({0: value, 1: 9}, "--replace")
        self.assertEqual([live(0, value) for value in (1, 3, 4, 7)], [204, 204, 204, 400])
        self.assertEqual((live(1, 7), self.held()), (400, {0: 4, 1: 9}))

    def test_a_correction_lasts_through_undos_renames_and_restores(self):
        def night(serial="A", company=self.name):
            table = hourly({0: 1, 0.5: 2}, serial).replace(".0,", ",")
            read = self.outcome("ingest", "--company", company, "-", stdin=table)
            return read["stored"], read.get("corrected", 0)
        first = self.sensors("ingest", "-", stdin=hourly({0: 1, 0.5: 2}).replace(".0,", ","))
        redo = self.undo(self.undo(self.ingest({0: 5}, "--replace", *DAY)))
        self.assertEqual(night(), (0, 2))
        self.undo(self.sensors("erase", *ALL))
        self.assertEqual(night(), (0, 2))
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup, "--company", self.name)
        self.cluster.run("restore", backup, "--company", self.name, "--as", f"{self.name}2")
        self.assertEqual(night(company=f"{self.name}2"), (0, 2))
        rename = self.sensors("rename", "--serial", "A", "--to", "B")
        self.assertEqual(night("B"), (0, 2))
        self.undo(rename)
        self.assertEqual((night(), night("B")), ((0, 2), (2, 0)))
        self.undo(redo)
        self.undo(first)
        self.assertEqual(night(), (2, 0))

    def test_an_undo_takes_back_a_unit_and_an_interval(self):
        def series():
            [one] = self.sensors("series")
            return one["unit"], one["interval"]
        rows = f"time,c\n{MIDNIGHT},1\n{MIDNIGHT + 600},2\n"
        self.sensors("ingest", "-", "--serial", "A", "--interval", "600", stdin=rows)
        self.undo(self.sensors("ingest", "-", "--serial", "A", "--interval", "5", stdin=f"time,c\n{MIDNIGHT + 5},3\n"))
        self.assertEqual(series(), (None, 600))
        done = self.sensors("ingest", "-", "--serial", "A", "--unit", "mm", "--replace",
                            stdin=f"time,c\n{MIDNIGHT + 600},2\n{MIDNIGHT + 1200},3\n")
        for unit in (None, "mm", None):
            done = self.undo(done)
            self.assertEqual(series(), (unit, 600))

    def test_a_rename_keeps_units_and_marks_and_is_undone(self):
        def names():
            return [(one["serial"], one["channel"], one["unit"], one["count"]) for one in self.sensors("series")]
        self.ingest(dict.fromkeys(range(48), 1))
        self.sensors("mark", "--serial", "A", *DAY, "--reason", "flooded", "--invalid")
        self.assertEqual(self.sensors("rename", "--serial", "A", "--to", "B", "--dry-run")["renamed"], 48)
        self.assertEqual(names(), [("A", "c", "kPa", 48)])
        rename = self.sensors("rename", "--serial", "A", "--channel", "c", "--to", "d")
        self.assertEqual((names(), len(self.held())), ([("A", "d", "kPa", 48)], 24))
        self.undo(rename)
        self.assertEqual((names(), len(self.held())), ([("A", "c", "kPa", 48)], 24))
        self.assertEqual([(mark["serial"], mark["channel"]) for mark in self.sensors("marks")], [("A", None)])

    def test_a_rename_onto_other_values_changes_nothing(self):
        self.ingest({0: 1, 24: 1})
        self.ingest({24: 2}, serial="B")
        refused = self.cluster.command("rename", "--company", self.name, "--serial", "A", "--to", "B")
        self.assertEqual(refused.returncode, 1)
        self.assertEqual((self.held("serial=A"), self.held("serial=B")), ({0: 1, 24: 1}, {24: 2}))

    def test_a_rename_loses_no_racing_write_and_marks_no_other_series(self):
        self.ingest({0: 1, 2: 1})
        self.sensors("ingest", "-", stdin=hourly({1: 2}, serial="B").replace(",c,", ",other,"))
        self.sensors("mark", "--serial", "A", *DAY, "--reason", "flooded", "--invalid")
        with ThreadPoolExecutor() as pool, self.node.connect() as link:
            rename = pool.submit(self.sensors, "rename", "--serial", "A", "--to", "B")
            written = 0
            while not rename.done():
                written += 1
                line = f"A c=5 {MIDNIGHT * 10**9 + written}"
                self.assertEqual(link.request("POST", f"/write?db={self.name}", line).status, 204)
            rename.result()
        self.assertEqual(self.held("serial=B"), {1: 2})
        series = self.node.get(f"/sensors/{self.name}/readings?epoch=ns&include_invalid=true").json()["series"]
        self.assertEqual(len({row[0] for one in series for row in one["rows"]}), 3 + written)

    def test_only_a_replace_changes_the_unit_of_stored_readings(self):
        def units():
            return [(one["unit"], len(one["rows"])) for one in self.sensors("query")["series"]]
        self.ingest({0: 1, 1: 1})
        for unit in "Pa", "mm":
            self.sensors("ingest", "-", stdin=hourly({0: 1, 1: 1}).replace("kPa", unit))
            self.assertEqual(units(), [("kPa", 2)])
        replace = self.sensors("ingest", "-", "--replace", stdin=hourly({0: 1, 1: 1}).replace("kPa", "Pa"))
        self.ingest({0: 1, 1: 1, 2: 1})
        self.assertEqual(units(), [("Pa", 2), ("kPa", 1)])
        self.undo(replace)
        self.assertEqual(units(), [("kPa", 3)])
