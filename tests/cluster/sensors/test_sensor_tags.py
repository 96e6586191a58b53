"""A tag as the serial, and choosing series by their tags."""
import json
import time
from concurrent.futures import ThreadPoolExecutor

import msgpack

from harness import SharedClusterTest, bearer

T = 1_700_000_000


class TagTest(SharedClusterTest):
    secure = True

    def outcome(self, command, *flags, stdin=""):
        return json.loads(self.cluster.run(command, "--company", self.name, "--json", *flags, stdin=stdin.encode()))

    def use_tags(self, *flags):
        self.cluster.run("company", "set", self.name, "--serial-tag", "logger", *flags)

    def write(self, *lines, node=0, status=204):
        reply = self.cluster.nodes[node].request("POST", f"/write?db={self.name}&precision=s", "\n".join(lines))
        self.assertEqual(reply.status, status, reply.text)
        return reply

    def get(self, route, company=None):
        return self.cluster.nodes[2].get(f"/sensors/{company or self.name}/{route}").json()

    def values(self, parameters=""):
        return {(one["serial"], one["channel"]): [row[1] for row in one["rows"]]
                for one in self.get(f"readings?{parameters}")["series"]}

    def tags(self, company=None):
        return {(one["serial"], one["channel"]): one.get("tags") for one in self.get("series", company)}

    def test_a_logger_stays_one_series_with_the_tags_of_its_latest_reading(self):
        self.write(f"air,fw=0,logger=P1 t=0 {T - 10}")
        self.use_tags()
        self.outcome("ingest", "-", "--serial", "P1", stdin=f"time,t\n{T - 5},0.5\n")
        for step, (firmware, node) in enumerate([(1, 0), (2, 1), (1, 0), (3, 1)]):
            self.write(f"air,logger=P1,fw={firmware},site=Pier\\ 3 t={step + 1} {T + 10 * step}", node=node)
            self.assertEqual(self.tags()["P1", "t"],
                             {"_measurement": "air", "fw": str(firmware), "logger": "P1", "site": "Pier 3"})
        self.write(f"air,logger=P1,fw=late t=1.5 {T + 5}")
        old = ("air,fw=0,logger=P1", "t")
        self.assertEqual(self.values(), {("P1", "t"): [0.5, 1, 1.5, 2, 3, 4], old: [0]})
        self.assertEqual(list(self.values("tag=fw=3&tag=site=Pier%203")), [("P1", "t")])
        self.assertEqual(list(self.values("tag=fw=0")), [old])
        self.assertEqual(list(self.values("tag=fw=0&tag=fw=3&every=1h")), [("P1", "t"), old])
        self.assertEqual(list(self.values("tag=logger=P1&serial=P*")), [("P1", "t")])
        for nothing in "tag=fw=late", "tag=logger=P", "tag=logger=P*", "tag=fw=0&tag=site=Pier%203":
            self.assertEqual(self.values(nothing), {})
        self.assertEqual([one["value"] for one in self.outcome("latest", "--tag", "logger=P1")], [4, 0])
        self.assertEqual(self.cluster.run("tags", "--company", self.name, "--tag", "_measurement=air"),
                         "key,value,series\n_measurement,air,2\nfw,0,1\nfw,3,1\nlogger,P1,2\nsite,Pier 3,1\n")
        for route in "tags", "series":
            packed = msgpack.unpackb(self.node.get(f"/sensors/{self.name}/{route}?format=msgpack&epoch=s").body)
            self.assertEqual(packed, self.get(f"{route}?epoch=s"))

    def test_tags_in_a_serial_are_matched_exactly_without_their_escapes(self):
        self.write(f"m,site=a\\,b\\=c*,k\\ 1=x v=1 {T}", f"m,site=a v=2 {T}",
                   f"m,other=a,site=ab v=3 {T}", f"m v=4 {T}")
        for tag, value in ("site=a,b=c*", 1), ("k 1=x", 1), ("site=a", 2), ("other=a", 3):
            self.assertEqual([one["value"] for one in self.outcome("latest", "--tag", tag)], [value])
        for wrong in "site", "=a", "site=":
            self.assertIn("KEY=VALUE", self.node.get(f"/sensors/{self.name}/series?tag={wrong}").text)
        self.assertEqual(self.node.request("DELETE", f"/sensors/{self.name}/readings?serial=*&from=0&to=now&tag=a=b")
                         .status, 400)

    def test_lines_that_would_merge_two_series_are_kept_apart(self):
        self.use_tags()
        for count in 1, 100:  # A node remembers what it found for a large batch.
            lines = [f"{measurement},logger=L{count}-{i} t={value} {T + value}"
                     for measurement, value in (("air", 1), ("cpu", 2)) for i in range(count)]
            for node in 0, 0, 1:
                self.assertIn("another measurement", self.write(*lines, node=node).headers["X-Dendro-Notice"])
                lines.reverse()
            self.assertEqual(self.values(f"tag=logger=L{count}-0"),
                             {(f"L{count}-0", "t"): [1], (f"cpu,logger=L{count}-0", "t"): [2]})
        self.assertIn("whole name", self.write(f"disk,host=h free=3 {T}").headers["X-Dendro-Notice"])
        self.assertEqual(self.values("tag=host=h"), {("disk,host=h", "free"): [3]})

        axes = [f"tilt,logger=A,axis=x value=1,v=3 {T}", f"tilt,logger=A,axis=y value=2,v=4 {T}"]
        self.assertIn("--channel-tag", self.write(*axes, status=400).text)
        self.use_tags("--channel-tag", "axis")
        self.write(*axes)
        self.assertEqual(self.values("serial=A&channel=x*&channel=y*"),
                         {("A", "x"): [1], ("A", "x.v"): [3], ("A", "y"): [2], ("A", "y.v"): [4]})

    def test_of_lines_that_race_one_measurement_gets_the_series_and_the_latest_its_tags(self):
        self.use_tags()
        with ThreadPoolExecutor(3) as pool:
            for i in range(20):
                list(pool.map(lambda n: self.write(f"m{n},logger=R{i} t={n} {T + n}", node=n), range(3)))
                self.write(f"air,logger=S{i},fw=first t=0 {T - 1}")
                list(pool.map(lambda n: self.write(f"air,logger=S{i},fw={n} t={n} {T + n}", node=n), range(3)))
        self.assertEqual([len(values) for values in self.values("serial=*R*").values()], [1] * 60)
        self.assertEqual(len(self.values("tag=fw=2")), 20)

    def test_large_batches_keep_tags_right_through_late_lines_and_erases(self):
        self.use_tags()

        def write(firmware, second, node):
            self.write(*(f"air,logger=L{i},fw={firmware} t=1 {second}" for i in range(100)), node=node)
            return {tags and tags["fw"] for tags in self.tags().values()}

        self.assertEqual([write(2, T, 0), write(2, T + 20, 0), write(1, T + 10, 1)], [{"2"}] * 3)
        self.outcome("erase", "--serial", "*", "--from", T, "--to", T + 99)
        self.assertEqual(write(2, T + 30, 0), {"2"})
        self.assertEqual(write(3, T + 50, 0), {"3"})
        self.outcome("erase", "--serial", "*", "--from", T + 50, "--to", T + 99)
        self.assertEqual(write(4, T + 40, 1), {"4"})
        self.assertEqual(write("ahead", int(time.time()) + 3600, 1), {"ahead"})
        self.assertEqual(write(5, T + 60, 1), {"5"})

    def test_one_serial_for_a_file_does_not_merge_its_measurements(self):
        text = f"air t=1 {T}\ncpu t=50 {T + 1}\n"
        refused = self.cluster.command("ingest", "-", "--company", self.name, "--serial", "X", stdin=text.encode())
        self.assertIn(b"--tag-column _measurement", refused.stderr)
        self.outcome("ingest", "-", "--serial", "X", "--tag-column", "_measurement", stdin=text)
        self.assertEqual(self.values(), {("X", "air.t"): [1], ("X", "cpu.t"): [50]})

    def test_a_parameter_that_cannot_be_honoured_is_refused(self):
        for wrong in "consistency=most", "accept_partial=0", "db=other":
            reply = self.node.request("POST", f"/write?db={self.name}&{wrong}", "m v=1")
            self.assertEqual(reply.status, 400)
            self.assertIn(wrong.split("=")[0], reply.text)
        self.assertEqual(self.node.request("POST", f"/write?db={self.name}&consistency=ALL", "m v=1").status, 204)

    def test_the_unit_in_an_uplink_is_only_that_of_a_lone_number(self):
        for device, payload in ("a", {"p": 3, "unit": "kPa"}), ("b", {"p": 3, "battery": 3.6, "unit": "kPa"}):
            uplink = {"time": "2024-01-15T08:00:00Z", "deviceInfo": {"devEui": device}, "object": payload}
            reply = self.node.request("POST", f"/sensors/{self.name}/readings", json.dumps(uplink))
            self.assertEqual(reply.status, 200)
        self.assertEqual([(one["serial"], one["unit"]) for one in self.get("series")],
                         [("a", "kPa"), ("b", None), ("b", None)])

    def test_a_file_is_named_as_live_lines_are_and_undone_with_its_tags(self):
        self.use_tags()
        text = f"air,logger=P1,fw=1 t=1 {T}\ncpu,logger=P1 t=50 {T + 1}\nair,logger=P1,fw=2 t=2 {T + 2}\n"
        for load in (lambda: self.outcome("ingest", "-", stdin=text),
                     lambda: self.node.request("POST", f"/sensors/{self.name}/readings", text).json()):
            done = load()
            self.assertIn("another measurement", str(done["notices"]))
            self.assertEqual(self.values("tag=logger=P1"), {("P1", "t"): [1, 2], ("cpu,logger=P1", "t"): [50]})
            self.assertEqual(self.tags()["P1", "t"]["fw"], "2")
            span = self.cluster.command("ingest", "-", "--company", self.name, "--replace", "--from", T, "--to", T + 9,
                                        stdin=f"cpu,logger=P1 t=51 {T + 1}\n".encode())
            self.assertIn(b"no span is replaced", span.stderr)
            self.assertEqual(self.values("serial=P1"), {("P1", "t"): [1, 2]})
            self.cluster.run("undo", done["operation"])
        self.write(f"cpu,logger=P1 t=7 {T}")
        self.assertEqual(self.values(), {("P1", "t"): [7]})

    def test_tags_follow_renames_erases_backups_and_drops(self):
        self.write(f"air,fw=0,logger=P0 t=0 {T}")
        self.use_tags()
        self.write(f"air,logger=P1,fw=1 t=1 {T}", f"air,logger=P1,fw=1 t=2 {T + 1}")
        self.outcome("rename", "--serial", "air,fw=0,logger=P0", "--to", "P0")
        before = self.tags()
        self.assertEqual({name: tags["fw"] for name, tags in before.items()}, {("P0", "t"): "0", ("P1", "t"): "1"})

        renamed = self.outcome("rename", "--serial", "P1", "--to", "P2")
        self.assertEqual(self.tags()["P2", "t"], before["P1", "t"])
        self.cluster.run("undo", renamed["operation"])
        self.outcome("erase", "--serial", "P1", "--from", T, "--to", T + 1)
        self.assertEqual(self.tags(), before)
        erased = self.outcome("erase", "--serial", "P1", "--from", T, "--to", T + 2)
        self.outcome("ingest", "-", "--serial", "P1", stdin=f"time,t\n{T + 9},9\n")
        self.assertIsNone(self.tags()["P1", "t"])
        self.cluster.run("undo", erased["operation"])
        self.assertEqual(self.tags(), before)

        backup = self.cluster.folder / "tags.backup"
        self.cluster.run("backup", backup, "--company", self.name)
        self.cluster.run("restore", backup, "--company", self.name, "--as", "copy", "--serial", "P1")
        self.assertEqual(self.tags("copy"), {("P1", "t"): before["P1", "t"]})
        self.assertEqual(self.node.get("/companies/copy/timezone").json()["serial_tag"], "logger")
        self.cluster.run("company", "drop", self.name, "--purge")
        self.outcome("ingest", "-", "--serial", "P1", stdin=f"time,t\n{T},9\n")
        self.assertEqual(self.tags(), {("P1", "t"): None})

    def test_the_setting_takes_admin_and_is_audited(self):
        writer = self.cluster.token("--company", self.name, "--rights", "write")
        self.assertEqual(self.node.request("PUT", f"/companies/{self.name}?serial_tag=a", None, bearer(writer)).status,
                         403)
        self.assertEqual(self.node.get(f"/sensors/{self.name}/tags", bearer(writer)).status, 403)
        self.use_tags("--channel-tag", "a", "--channel-tag", "b")
        self.assertRegex(self.cluster.run("company", "list"), rf"{self.name} .* logger +a b")
        self.assertIn("serial tag logger, channel tags a b", self.cluster.run("audit", "--company", self.name))
        for wrong in ("--serial-tag", "a\tb"), ("--channel-tag", "a", "--channel-tag", "off"):
            self.assertEqual(self.cluster.command("company", "set", self.name, *wrong).returncode, 2)
        self.cluster.run("company", "set", self.name, "--serial-tag", "off")
        self.write(f"m,a=1,logger=P v=1 {T}")
        self.assertEqual(list(self.values()), [("m,a=1,logger=P", "v")])
