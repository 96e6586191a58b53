"""Sensor routes and commands, on real nodes."""
from __future__ import annotations

import csv
import io
import json
import subprocess
import unittest

from harness import DENDRO, Cluster, SharedClusterTest, dendro, free_ports, wait_until

HEADER = "serial,channel,time,value,flags\n"
START = 1_446_595_200  # 2015-11-04
JSON = {"Accept": "application/json"}


def rows_of(text):
    return list(csv.reader(io.StringIO(text)))[1:]


def long_csv(sensors, steps, time_major=False):
    order = [(sensor, step) for sensor in range(sensors) for step in range(steps)]
    if time_major:
        order.sort(key=lambda pair: pair[1])
    lines = (f"S{sensor},c,{START + 5 * step},{step * 7919 % 1000 + sensor}.5,{step % 4}\n" for sensor, step in order)
    return HEADER + "".join(lines)


def counts(report):
    return [report[name] for name in ("stored", "duplicates", "conflicts", "missing", "rejected")]


class SensorsTest(SharedClusterTest):
    def post(self, text, parameters=""):
        return self.node.request("POST", f"/sensors/{self.name}/readings?{parameters}", text.encode())

    def readings(self, parameters="", headers=None):
        return self.cluster.nodes[1].get(f"/sensors/{self.name}/readings?{parameters}", headers)

    def ingest(self, text, *flags):
        return self.cluster.command("ingest", "-", "--company", self.name, "--json", *flags, stdin=text.encode())

    def test_posted_readings_come_back_as_csv_and_json(self):
        text = HEADER + "A,t,2015-11-04T23:59:59.000000001Z,0.30000000000000004,0\nA,t,2015-11-05T00:00:00Z,-2,6\n"
        reply = self.post(text, "unit=mm")
        self.assertEqual((reply.status, counts(reply.json())), (200, [2, 0, 0, 0, 0]))
        self.assertEqual(self.readings("format=csv").text, text)
        self.assertEqual(self.readings("", {"Accept": "text/csv"}).text, text)
        self.assertEqual(self.cluster.run("query", "--company", self.name), text)
        entry = {"serial": "A", "channel": "t", "unit": "mm", "columns": ["time", "value", "flags"]}
        self.assertEqual(
            self.readings("from=2015-11-05&epoch=s").json(), {"series": [{**entry, "rows": [[START + 86400, -2, 6]]}]}
        )
        self.assertEqual(len(rows_of(self.readings("format=csv&exclude_flags=2").text)), 1)

    def test_a_write_says_what_became_of_each_row(self):
        self.post(HEADER + f"A,t,{START},1,0\nA,t,{START + 1},2,0\n")
        again = HEADER + f"A,t,{START},1,0\nA,t,{START + 1},2.5,0\nA,t,{START + 2},NaN,0\nA,t,{START + 3},4,0\n"
        reply = self.post(again)
        self.assertEqual((reply.status, counts(reply.json())), (409, [1, 1, 1, 1, 0]))
        self.assertEqual([problem["line"] for problem in reply.json()["problems"]], [3])
        reply = self.post(again + f"A,t,{START + 4},five,0\n")
        self.assertEqual((reply.status, counts(reply.json())), (400, [0, 2, 1, 1, 1]))
        result = self.ingest(again + f"A,t,{START + 4},five,0\n")
        self.assertEqual((result.returncode, counts(json.loads(result.stdout))), (3, [0, 2, 1, 1, 1]))
        self.assertRegex(result.stderr.decode(), r"line 3: conflict.* is 2\.5, but 2 is stored\n.*line 6: \"five\"")
        self.assertEqual([row[3] for row in rows_of(self.readings("format=csv").text)], ["1", "2", "4"])

    def test_a_large_file_is_the_same_by_either_way_in_and_in_either_order(self):
        text = long_csv(5, 130_000)
        self.assertEqual(counts(self.post(long_csv(5, 130_000, time_major=True)).json()), [650_000, 0, 0, 0, 0])
        result = self.ingest(text + f"S4,c,{START},-1,0\nS0,c,{START - 5},1,0\nS0,c,{START - 5},2,0\n")
        report = json.loads(result.stdout)
        self.assertEqual(counts(report), [1, 650_000, 2, 0, 0])
        self.assertEqual([problem["line"] for problem in report["problems"]], [650_002, 650_004])
        self.assertTrue(self.readings(f"format=csv&epoch=s&from={START}000").text == text)
        two = self.readings("serial=S1&serial=S2").json()["series"]
        self.assertEqual([len(one["rows"]) for one in two], [130_000] * 2)

    def test_reduced_rows_equal_those_computed_from_the_raw_ones(self):
        text = long_csv(2, 20_000)
        self.post(text)
        for every, seconds in ("7m", 420), ("1h", 3600), ("1d", 86400):
            buckets = {}
            for serial, _, time, value, _ in rows_of(text):
                buckets.setdefault((serial, int(time) // seconds * seconds), []).append(float(value))
            expected = [[*key, len(v), min(v), max(v), sum(v) / len(v)] for key, v in buckets.items()]
            got = rows_of(self.cluster.run("query", "--company", self.name, "--every", every, "--epoch", "s"))
            self.assertEqual([[row[0], *map(float, row[2:])] for row in got], expected, every)
        rows = self.readings("points=10&serial=S1&stats=max,count").json()["series"][0]["rows"]
        self.assertLessEqual(len(rows), 10)
        self.assertEqual((max(row[1] for row in rows), sum(row[2] for row in rows)), (1000.5, 20_000))

    def test_series_are_listed(self):
        self.post(f"time,a,b\n{START},1,2\n{START + 5},3,\n", "serial=X-1&unit=kN&interval=5")
        first = {"serial": "X-1", "channel": "a", "unit": "kN", "interval": 5, "count": 2}
        listed = json.loads(self.cluster.run("series", "--company", self.name, "--json"))
        self.assertEqual(listed[0], {**first, "first": "2015-11-04T00:00:00Z", "last": "2015-11-04T00:00:05Z"})
        self.assertEqual(self.node.get(f"/sensors/{self.name}/series?channel=b*").json(), listed[1:])
        self.assertEqual(self.node.get("/sensors/nobody/series").status, 404)

    def test_headers_and_chunks_can_be_read_but_not_written_as_keys(self):
        self.post(long_csv(1, 1000) + f"S*,c,{START},9,0\nS*,c,{START + 5},8,0\n")
        keys = f"/types/sensors/buckets/{self.name}/keys/"
        header = self.node.get(f"{keys}{self.name}-S0-c-2015-11-04", JSON).json()
        self.assertEqual(header["keys"], [f"{self.name}-S0-c-5-2015-11-04-0{hour}" for hour in (0, 1)])
        self.assertEqual((header["interval"], header["count"]), (5, 1000))
        self.assertEqual([row[1] for row in header["hours"]], [720, 280])
        hour = self.node.get(keys + header["keys"][1], JSON).json()
        self.assertEqual((len(hour), hour[0]), (280, ["2015-11-04T01:00:00Z", 680.5, 0]))
        self.assertEqual(len(self.node.get(f"{keys}{self.name}-S*-c-5-2015-11-04-00", JSON).json()), 2)
        packed = self.node.get(keys + header["keys"][1])
        self.assertEqual((packed.headers["Content-Type"], packed.body[:2]), ("application/msgpack", b"\x96\x01"))
        for absent in "S0-c-2015-11-05", "S0-c-1-2015-11-04-00", "S0-c-5-2015-11-04-02", "S0":
            self.assertEqual(self.node.get(f"{keys}{self.name}-{absent}").status, 404, absent)
        self.assertEqual(self.node.put(keys + header["keys"][0], b"x").status, 405)

    def test_a_wrong_request_is_told_its_fault(self):
        self.post(long_csv(1, 1))
        packed = {"Content-Type": "application/vnd.dendro.chunks"}
        bad_chunk = b"\x94\x01\x91\x94\x92\xa1A\xa1t\xa0\x00\xa1x\x90\x90"
        for reply, status, cause in (
            (self.readings("evry=1d"), 400, "evry"),
            (self.readings("from=yesterday"), 400, "yesterday"),
            (self.readings("serial=absent"), 404, "absent"),
            (self.readings("r=4"), 400, "4"),
            (self.post("time,v\n2024-01-15 08:00:00,5\n", "serial=A"), 400, "timezone"),
            (self.post("", "colour=red"), 400, "colour"),
            (self.post(""), 400, "empty"),
            (self.node.get("/sensors/a%0Ab/series"), 400, "company"),
            (self.node.request("POST", "/sensors/a/readings", b"junk", packed), 400, "msgpack"),
            (self.node.request("POST", "/sensors/a/readings", bad_chunk, packed), 400, "chunk"),
        ):
            self.assertEqual(reply.status, status, reply.text)
            self.assertIn(cause, reply.text)

    def test_commands_exit_with_the_documented_status(self):
        command = self.cluster.command
        dashed = ("--serial", "A", "--timezone", "-08:00", "--missing", "-200")
        nobody = ("--url", f"127.0.0.1:{free_ports()}", "--retry-for", 0)
        for result, status, cause in (
            (self.ingest(HEADER, "--timezone", "Mars/Olympus"), 2, "--timezone"),
            (command("query", "--company", self.name, "--every", "fortnight"), 2, "--every"),
            (command("query", "--company", self.name, "--from", "-7d", "--serial", "absent"), 1, "no company"),
            (self.ingest(f"time,v\n{START},1\n"), 1, "--serial"),
            (command("ingest", "no-such.csv", "--company", self.name), 1, "no-such.csv"),
            (dendro("ingest", "-", "--company", self.name, *nobody, stdin=long_csv(1, 1).encode()), 1, "127.0.0.1"),
            (self.ingest("time,v\n2024-01-15 08:00,5\n", *dashed), 0, ""),
        ):
            self.assertEqual(result.returncode, status, result.stderr)
            self.assertIn(cause, result.stderr.decode())


class FailoverTest(unittest.TestCase):
    def test_ingest_carries_on_when_a_node_is_killed_and_its_readings_outlive_all_three(self):
        text = long_csv(20, 80_000).encode()
        half = len(text) * 3 // 5
        with Cluster() as cluster:
            command = [DENDRO, "ingest", "-", "--company", "c", "--json", "--url", cluster.urls]
            pipe = subprocess.PIPE
            with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe) as ingest:
                ingest.stdin.write(text[:half])
                wait_until(lambda: cluster.nodes[1].get("/sensors/c/series").status == 200, "some readings are stored")
                cluster.nodes[0].kill()
                output, errors = ingest.communicate(text[half:])
            self.assertEqual(ingest.returncode, 0, errors)
            self.assertEqual(sum(counts(json.loads(output))[:2]), 1_600_000)
            for node in cluster.nodes:
                node.kill()
            cluster.restart()
            back = cluster.run("query", "--company", "c", "--epoch", "s").encode()
            self.assertTrue(sorted(back.splitlines()) == sorted(text.splitlines()))
