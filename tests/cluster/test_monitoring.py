"""/metrics, /health, the log, and restarts under load."""
import itertools
import json
import signal
import subprocess
import threading
import unittest
from collections import Counter

from harness import Cluster, bearer, random_values, wait_until

COUNTER = "/types/counters/buckets/b/datatypes/k"
JSON = {"Content-Type": "application/json"}


def healthy(node):
    return node.get("/health?strict=true").status == 200


class MonitoringTest(unittest.TestCase):
    def test_health_and_metrics_follow_a_failure_and_its_repair(self):
        cluster = self.enterContext(Cluster())
        first, second, third = cluster.nodes
        wait_until(lambda: all(map(healthy, cluster.nodes)), "all are healthy")
        self.assertEqual(first.get("/health").json()["status"], "ok")

        third.kill()
        wait_until(lambda: not healthy(first), "it has noticed")
        health = first.get("/health")
        self.assertEqual((health.status, health.json()["status"], health.json()["under_replicated"]),
                         (200, "degraded", 64))
        self.assertIn("fewer copies", health.text)
        self.assertEqual(first.metric("dendro_nodes_up"), 2)
        first.put_all(random_values(20, 1000), "")
        self.assertEqual(first.put("/buckets/b/keys/k?w=3", "v").status, 503)
        self.assertEqual(first.get("/buckets/b/keys/k?r=3").status, 503)
        for name in ("read", "write"):
            self.assertEqual(first.metric(f"dendro_{name}_quorum_failures_total"), 1)
        self.assertEqual(first.metric('dendro_http_requests_total{code="204"}'), 20)
        self.assertEqual(first.metric(
            'dendro_http_request_duration_seconds_count{method="PUT",route="/buckets/{bucket}/keys/{key}"}'), 21)
        self.assertIn("is down", first.events("request failed")[0]["error"])

        second.kill()
        wait_until(lambda: first.get("/health").status == 503, "it can serve nothing")
        self.assertEqual(first.get("/health").json()["status"], "unavailable")
        cluster.restart()
        wait_until(lambda: healthy(third), "it has caught up")
        self.assertGreaterEqual(third.metric("dendro_anti_entropy_bytes_total"), 20_000)

        fourth = cluster.join()
        cluster.run("ring", "rebalance")
        self.assertGreater(fourth.metric("dendro_transferred_bytes_total"), 0)
        self.assertGreater(sum(node.metric("dendro_handed_off_keys_total") for node in cluster.nodes), 0)
        third.kill()
        wait_until(lambda: not healthy(first), "it has noticed")
        first.put_all(random_values(20, 10, "hinted"), "?sloppy_quorum=true&w=3")
        self.assertGreater(sum(node.metric("dendro_hinted_writes_total") for node in (first, second, fourth)), 0)

    def test_promtool_accepts_the_metrics_and_they_name_no_customer(self):
        node = self.enterContext(Cluster(1, secure=True)).nodes[0]
        node.put("/buckets/acme/keys/acme", "v")
        for second in range(3):
            node.request("POST", "/write?db=acme", f"acme acme=1 170000000{second}")
        node.get("/acme")
        metrics = node.get("/metrics")
        checked = subprocess.run(["promtool", "check", "metrics"], input=metrics.body, capture_output=True)
        self.assertEqual((checked.returncode, checked.stderr), (0, b""))
        self.assertNotIn("acme", metrics.text)
        self.assertEqual(node.metric("dendro_readings_stored_total"), 3)
        self.assertAlmostEqual(node.metric("dendro_anonymous_memory_bytes") / node.anonymous_memory_bytes(), 1,
                               delta=0.5)
        self.assertLess(0, node.metric("dendro_disk_free_bytes"), node.metric("dendro_disk_size_bytes"))

    def test_the_log_is_json_and_ties_a_line_to_its_request(self):
        cluster = self.enterContext(Cluster(1, ("--slow-ms", "20"), secure=True))
        node = cluster.nodes[0]

        def dawdle():
            yield b"s c=1\n"
            threading.Event().wait(0.2)

        slow = node.request("POST", "/write?db=a%22%20b", dawdle())
        denied = node.get("/buckets/x%0Ay/keys/k", {**bearer("wrong"), "X-Request-Id": "from-the-proxy"})
        self.assertEqual(denied.headers["X-Request-Id"], "from-the-proxy")
        line = next(line for line in node.events("slow request") if line["route"] == "/write")
        self.assertEqual((line["request_id"], line["db"], line["status"], line["client"]),
                         (slow.headers["X-Request-Id"], 'a" b', 204, "127.0.0.1"))
        self.assertGreaterEqual(line["ms"], 20)
        self.assertEqual([(line["request_id"], line["bucket"]) for line in node.events("request denied")],
                         [("from-the-proxy", "x\ny")])
        token = json.loads(cluster.run("token", "create", "--cluster", "--rights", "read", "--json"))
        self.assertEqual([(line["token"], line["by"]) for line in node.events("token created")],
                         [(token["id"], "secret")])
        with node.connect() as link:
            for _ in range(2000):
                link.get("/metrics", bearer("wrong"))
        self.assertLess(len(node.events("request denied")), 1000)

    def test_a_text_log_keeps_users_text_on_one_line(self):
        node = self.enterContext(Cluster(1, ("--log-format", "text", "--log-requests"))).nodes[0]
        node.get("/buckets/a%0A%1Bb/keys/k")
        self.assertRegex(node.log.read_text().splitlines()[-1],
                         r'^\S+Z \S+ info: request request_id=\w{16} method=GET \S+ bucket="a\\n\\u001bb" status=404 ')


class RollingRestartTest(unittest.TestCase):
    def test_no_request_to_a_running_node_fails(self):
        cluster = self.enterContext(Cluster(secure=True))
        cluster.nodes[0].put("/types/counters/props", '{"props": {"datatype": "counter"}}', JSON)
        numbers = itertools.count()
        outcomes = Counter()

        def work(node, stop):
            with node.connect() as link:
                while not stop.is_set():
                    number = next(numbers)
                    key = f"/buckets/b/keys/{number}"
                    for reply in (link.put(key, str(number), {"If-None-Match": "*"} if number % 2 else {}),
                                  link.get(key), link.request("DELETE", key), link.get("/buckets/b/keys?keys=true"),
                                  *(link.request("POST", COUNTER, "1", JSON) for _ in range(4)),
                                  link.request("POST", "/write?db=a&precision=s", f"s{number % 9} c=1 {number}"),
                                  link.get("/sensors/a/readings?every=1d")):
                        outcomes["good" if reply.status < 300 else reply.text] += 1

        for restarted in cluster.nodes * 2:
            stop = threading.Event()
            clients = [threading.Thread(target=work, args=(node, stop))
                       for node in cluster.nodes * 4 if node is not restarted]
            for client in clients:
                client.start()
            try:
                enough = outcomes["good"] + 100
                wait_until(lambda: outcomes["good"] > enough, "the clients are at work")
                restarted.stop(signal.SIGTERM)
                restarted.start()
                wait_until(lambda: healthy(restarted), "it is healthy")
                self.assertTrue(all(client.is_alive() for client in clients))
            finally:
                stop.set()
                for client in clients:
                    client.join()
        self.assertEqual(set(outcomes), {"good"})
        self.assertEqual(cluster.nodes[0].get(COUNTER).json()["value"], 4 * next(numbers))
