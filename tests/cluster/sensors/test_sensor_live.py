"""The InfluxDB write routes, with real clients. tests/run installs those."""
from __future__ import annotations

import gzip
import json
import subprocess
import time
import unittest
from pathlib import Path

from harness import HOST, Cluster, SharedClusterTest
from influxdb import InfluxDBClient
from influxdb.exceptions import InfluxDBClientError

T = 1_700_000_000


class SensorLiveTest(SharedClusterTest):
    def stored(self, parameters="epoch=s"):
        series = self.cluster.nodes[1].get(f"/sensors/{self.name}/readings?{parameters}").json()["series"]
        return {(one["serial"], one["channel"]): [row[:2] for row in one["rows"]] for one in series}

    def write(self, body, parameters="precision=s", headers=None):
        return self.node.request("POST", f"/write?db={self.name}&{parameters}", body, headers)

    def test_the_javascript_client(self):
        def write(count, value):
            script = Path(__file__).parents[1] / "influx" / "write.js"
            command = ["node", script, self.node.url, self.name, count, value]
            return json.loads(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout)

        for count in 1, 3000, 3000:  # It packs a body of more than 1,000 bytes.
            self.assertEqual(write(count, 0.1), {})
        stored = self.stored("epoch=ms")
        self.assertEqual(sorted(stored), [("tilt,axis=x,site=Pier\\ 3", "angle"), ("tilt,axis=x,site=Pier\\ 3", "n")])
        self.assertTrue(stored[min(stored)] == [[T * 1000 + i, 0.1 + i] for i in range(3000)])
        self.assertEqual(write(1, 0.2), {"status": 400, "code": "invalid"})

    def test_the_python_client(self):
        for index, packed in enumerate((False, True)):
            client = InfluxDBClient(HOST, self.node.port, database=self.name, gzip=packed)
            self.addCleanup(client.close)
            client.create_database(self.name)
            point = {"measurement": "air", "tags": {"room": "a,b"}, "time": f"2023-11-14T22:13:2{index}Z"}
            self.assertTrue(client.write_points([{**point, "fields": {"t": 21.5, "open": True, "who": "me"}}]))
        with self.assertRaisesRegex(InfluxDBClientError, "partial write.*line 1: conflict"):
            client.write_points([{**point, "fields": {"t": 22, "n": 7}}], time_precision="s")
        serial = "air,room=a\\,b"
        self.assertEqual(self.stored(), {(serial, "n"): [[T + 1, 7]], (serial, "open"): [[T, 1], [T + 1, 1]],
                                         (serial, "t"): [[T, 21.5], [T + 1, 21.5]]})

    def test_requests_as_telegraf_sends_them(self):
        created = self.node.request("POST", "/query", b"q=CREATE+DATABASE+%22x%22")
        self.assertEqual((created.status, created.json()), (200, {"results": [{}]}))
        self.assertEqual(self.node.get("/query?q=SELECT+1").status, 400)
        lines = (f"cpu,host=h{i % 400} v={i}i {T + i}000000000\n" for i in range(150_000))
        packed = gzip.compress("".join(lines).encode())
        reply = self.write(iter([packed[:1], packed[1:]]), "rp=&consistency=any", {"Content-Encoding": "gzip"})
        self.assertEqual((reply.status, reply.body), (204, b""))
        self.assertEqual([row[1] for row in self.stored("serial=cpu,host=h7")["cpu,host=h7", "v"]],
                         list(range(7, 150_000, 400)))

    def test_good_lines_are_stored_before_a_refusal(self):
        reply = self.write(f"m v=1 {T}\nnonsense\nnow v=2\nm v=3 4000000000\n".encode())
        self.assertEqual(reply.status, 400)
        self.assertRegex(reply.json()["error"], "line 2: .*line 4: .*future")
        stored = self.stored()
        self.assertEqual(stored["m", "v"], [[T, 1]])
        self.assertLess(abs(stored["now", "v"][0][0] - time.time()), 600)
        self.assertEqual(self.write(b"").status, 204)
        self.assertIn("precision", self.write(b"m v=1 1", "precision=days").json()["error"])
        self.assertIn("bucket", self.node.request("POST", "/api/v2/write", b"m v=1").json()["message"])


class LiveDurabilityTest(unittest.TestCase):
    def test_a_write_is_durable_or_is_to_be_tried_again(self):
        with Cluster() as cluster:
            node = cluster.nodes[0]
            self.assertEqual(node.request("POST", "/write?db=c&precision=s", f"m v=1 {T}".encode()).status, 204)
            for other in cluster.nodes[1:]:
                other.kill()
            reply = node.request("POST", "/api/v2/write?bucket=d&precision=s", f"m v=1 {T}".encode())
            self.assertEqual((reply.status, reply.json()["code"]), (503, "unavailable"))
            self.assertEqual(reply.headers["Retry-After"], "1")
            node.kill()
            cluster.restart()
            self.assertIn(f"m,v,{T},1,0", cluster.run("query", "--company", "c", "--epoch", "s"))
