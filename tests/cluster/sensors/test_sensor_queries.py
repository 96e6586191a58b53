"""Properties of what is stored and of how it is reduced, from fixed seeds."""
from __future__ import annotations

import io
import math
import random
import signal
import socket
import time
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import msgpack
from harness import HOST, SharedClusterTest

STATS = "count,min,max,mean,sum,first,last,min_time,max_time,rms,leq"
HEADER = "serial,channel,time,value,flags\n"


def bucket_start(second, every, zone):
    local = datetime.fromtimestamp(second, zone)
    if every in ("15m", "30m"):
        return second - second % (60 * int(every[:2]))
    start = local.replace(hour=0, minute=0, second=0, fold=0)
    if every == "6h":
        start = start.replace(hour=local.hour // 6 * 6)
    elif every == "1w":
        start -= timedelta(days=local.weekday())
    elif every == "1mo":
        start = start.replace(day=1)
    return int(start.timestamp())


def reduce(readings):
    times, values = zip(*readings)
    count, low, high = len(values), min(values), max(values)
    return [count, low, high, sum(values) / count, sum(values), values[0], values[-1], times[values.index(low)],
            times[values.index(high)], math.sqrt(sum(value ** 2 for value in values) / count),
            10 * math.log10(sum(10 ** (value / 10) for value in values) / count)]


class SensorQueriesTest(SharedClusterTest):
    def post(self, rows, company=None, parameters=""):
        text = HEADER + "".join(",".join(map(str, row)) + "\n" for row in rows)
        node = random.choice(self.cluster.nodes)
        reply = node.request("POST", f"/sensors/{company or self.name}/readings?{parameters}", text.encode())
        self.assertEqual(reply.status, 200, reply.text)

    def get(self, parameters, route="readings"):
        reply = self.node.get(f"/sensors/{self.name}/{route}?{parameters}")
        self.assertEqual(reply.status, 200, reply.body)
        return reply

    def test_reduced_answers_equal_those_computed_from_the_raw_readings(self):
        chance = random.Random(1)
        start = 1_695_500_000  # Seven weeks, in which the clocks of four of these zones change.
        times = sorted(chance.sample(range(start, start + 49 * 86_400), 6000))
        rows = [("A", "t", second, chance.randrange(-400, 900) / 8, chance.choice([0, 0, 1, 2])) for second in times]
        self.post(rows)
        for zone in "UTC", "Europe/Berlin", "America/St_Johns", "Asia/Kolkata", "Australia/Lord_Howe", "America/Havana":
            for every in "15m", "30m", "6h", "1d", "1w", "1mo":
                mask, begin = chance.choice([0, 0, 1]), start + chance.randrange(3 * 86_400)
                buckets = {}
                for _, _, second, value, flags in rows:
                    if second >= begin and not flags & mask:
                        buckets.setdefault(bucket_start(second, every, ZoneInfo(zone)), []).append((second, value))
                expected = [[second, *reduce(readings)] for second, readings in buckets.items()]
                query = f"every={every}&timezone={zone}&from={begin}000&exclude_flags={mask}&epoch=s"
                for stats, columns in (STATS, 12), ("count,min,max,mean,sum", 6):
                    got = self.get(f"{query}&stats={stats}").json()["series"][0]["rows"]
                    self.assertEqual(len(got), len(expected), query)
                    for mine, theirs in zip(got, expected):
                        self.assertEqual(mine[:10], theirs[:min(columns, 10)], query)
                        for rounded in range(10, columns):
                            self.assertAlmostEqual(mine[rounded], theirs[rounded], 9, query)

    def test_any_order_overlap_and_repetition_of_deliveries_gives_the_same_keys_and_readings(self):
        chance = random.Random(2)
        rows = [("A", "t", 1_700_002_000 + 5 * step, chance.uniform(-1e9, 1e9), 0) for step in range(3000)]
        answers = []
        for company in (f"{self.name}{index}" for index in range(4)):
            cuts = sorted([0, len(rows), *chance.sample(range(len(rows)), 12)])
            parts = [rows[max(0, begin - chance.randrange(200)):end] for begin, end in zip(cuts, cuts[1:])]
            parts += [chance.sample(rows, 50), chance.choice(parts)]
            chance.shuffle(parts)
            for part in parts:
                self.post(part, company)
            keys = f"/types/sensors/buckets/{company}/keys/"
            accept = {"Accept": "application/json"}
            headers = [self.node.get(f"{keys}{company}-A-t-2023-11-{day}", accept).json() for day in (14, 15)]
            answers.append({key.removeprefix(company): self.node.get(keys + key, accept).json()
                            for header in headers for key in header["keys"]})
        self.assertTrue(all(answer == answers[0] for answer in answers))
        self.assertEqual([row[1] for chunk in answers[0].values() for row in chunk], [row[3] for row in rows])

    def test_msgpack_has_what_json_has(self):
        self.post([(serial, "t", 1_700_000_000 + step, step / 4, step % 3)
                   for serial in "AB" for step in range(30_000)])
        for route, query in (("readings", f"every=1h&stats={STATS}"), ("readings", "from=2030-01-01"), ("series", ""),
                             ("latest", "")):
            packed = self.get(f"{query}&epoch=ms&format=msgpack", route)
            self.assertEqual(packed.headers["Content-Type"], "application/msgpack")
            self.assertEqual(msgpack.unpackb(packed.body), self.get(f"{query}&epoch=ms", route).json())
        documents = list(msgpack.Unpacker(io.BytesIO(self.get("format=msgpack").body)))
        rows = [[row[0].to_unix_nano(), *row[1:]]
                for each in documents for one in each["series"] for row in one["rows"]]
        self.assertGreater(len(documents), 1)
        self.assertTrue(rows == [row for one in self.get("epoch=ns").json()["series"] for row in one["rows"]])

    def test_latest_is_the_newest_reading_of_each_series(self):
        self.post([("A", "t", 1_700_000_000, 1, 0), ("A", "t", 1_600_000_000, 2, 0), ("B", "t", 1_500_000_000, 3, 4)],
                  parameters="unit=m")
        first = {"serial": "A", "channel": "t", "unit": "m", "time": "2023-11-14T22:13:20Z", "value": 1, "flags": 0}
        self.assertEqual(self.get("serial=A", "latest").json(), [first])
        self.cluster.run("erase", "--company", self.name, "--serial", "A", "--from", "2023-01-01", "--to", "now")
        self.assertEqual(self.cluster.run("latest", "--company", self.name, "--epoch", "s"),
                         HEADER + "A,t,1600000000,2,0\nB,t,1500000000,3,4\n")
        self.assertEqual(self.node.get(f"/sensors/{self.name}/latest?serial=C").status, 404)

    def test_a_query_stops_when_its_client_has_gone(self):
        self.post([("A", "t", 400_000_000 + 86_400 * day, 1, 0) for day in range(12_000)])  # Several pages of days.
        with socket.create_connection((HOST, self.node.port)) as client:
            for node in self.cluster.nodes[1:]:
                node.process.send_signal(signal.SIGSTOP)
            try:
                client.sendall(f"GET /sensors/{self.name}/readings?every=100y HTTP/1.1\r\nHost: x\r\n\r\n".encode())
                client.shutdown(socket.SHUT_WR)
                time.sleep(0.6)
            finally:
                for node in self.cluster.nodes[1:]:
                    node.process.send_signal(signal.SIGCONT)
            self.assertIn(b"the client is gone", client.makefile("rb").read())

    def test_no_bucket_mixes_two_units(self):
        self.post([("A", "t", 1_700_000_000, 1, 0)], parameters="unit=m")
        self.post([("A", "t", 1_700_000_001, 100, 0)], parameters="unit=cm")
        for stats in "mean", "last":
            entries = self.get(f"every=1mo&stats={stats}").json()["series"]
            self.assertEqual([(entry["unit"], entry["rows"][0][1]) for entry in entries], [("m", 1), ("cm", 100)])
