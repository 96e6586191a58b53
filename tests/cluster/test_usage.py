"""What companies, tables and buckets hold, and their quotas."""
import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import Cluster, SharedClusterTest, bearer, random_values, wait_until

T = 1_700_000_000


def lines(series, seconds):
    return "".join(f"m,s={one} v=1 {T + second}\n" for one in series for second in seconds)


class UsageCase(SharedClusterTest):
    def usage(self, kind, cluster=None):
        [usage] = json.loads((cluster or self.cluster).run("usage", f"--{kind}", self.name, "--json"))
        return usage

    def quota(self, kind, *flags):
        self.cluster.run("quota", "set", f"--{kind}", self.name, *flags)

    def write(self, text, node=0):
        return self.cluster.nodes[node].request("POST", f"/write?db={self.name}&precision=s&w=all", text)

    def put_record(self, key, **fields):
        return self.node.send_json("PUT", f"/tables/{self.name}/records/{key}?w=all", fields)

    def define_table(self):
        self.node.send_json("PUT", f"/tables/{self.name}", {"fields": {"a": "string"}})

    def check_refusal(self, reply, text):
        self.assertEqual((reply.status, reply.headers["Retry-After"]), (503, "30"), reply.text)
        self.assertIn(text, reply.text)


class UsageTest(UsageCase):
    def test_usage_follows_writes_and_deletions(self):
        self.write(lines(range(7), range(0, 300_000, 1000)))
        self.write(lines(range(7), range(0, 300_000, 1000)), node=1)
        values = random_values(30, 1000, self.name)
        self.node.put_all(values)
        self.node.put_all(values)
        self.define_table()
        for key in range(12):
            self.put_record(key, a="x" * 100)
        company, bucket, table = map(self.usage, ("company", "bucket", "table"))
        self.assertEqual((company["series"], company["readings"], company["bytes"]), (7, 2100, 16 * 2100))
        self.assertEqual((bucket["keys"], table["records"]), (30, 12))
        self.assertIn(bucket["bytes"], range(30_000, 35_000))
        self.assertIn(table["bytes"], range(1200, 3000))
        self.assertRegex(self.cluster.run("usage"), f"company +{self.name} .*2,100")

        self.cluster.run("company", "drop", self.name)
        for path in list(values)[:10]:
            self.node.request("DELETE", f"{path}?w=all")
        self.node.request("DELETE", f"/tables/{self.name}/records/0?w=all")
        self.assertEqual([self.usage("company")["bytes"], self.usage("bucket")["keys"], self.usage("table")["records"]],
                         [0, 20, 11])

    def test_usage_stays_right_through_a_restart_a_dead_node_and_a_rebalance(self):
        with Cluster() as cluster:
            cluster.nodes[0].request("POST", "/write?db=a&precision=s&w=all", lines(range(50), range(0, 900_000, 9000)))
            cluster.nodes[0].put_all(random_values(200, 520))

            def counts():
                return [(round(each["bytes"], -4), each.get("keys"), each.get("series"), each.get("readings"))
                        for each in json.loads(cluster.command("usage", "--json").stdout or "[]")]

            before = counts()
            self.assertEqual([each[1:] for each in before], [(200, None, None), (None, 50, 5000)])
            for node in cluster.nodes:
                node.kill()
            cluster.restart()
            wait_until(lambda: counts() == before, "it is as before")
            cluster.join()
            cluster.run("ring", "rebalance")
            self.assertEqual(counts(), before)
            cluster.nodes[1].kill()
            self.assertEqual(counts(), before)

    def test_a_quota_on_series_refuses_only_new_ones(self):
        self.quota("company", "--series", 5)
        self.assertEqual(self.write(lines(range(5), [0])).status, 204)
        self.check_refusal(self.write(lines([5], [0]), node=1), "quota of 5 series and holds 5")
        self.assertEqual(self.write(lines(range(5), [1, 100_000]), node=2).status, 204)
        self.assertEqual(self.usage("company")["state"], "reached")
        self.quota("company", "--series", "off")
        self.assertEqual(self.write(lines([5], [0]), node=1).status, 204)

    def test_what_a_retention_hides_is_not_counted_whether_or_not_it_is_erased(self):
        self.write(lines(["old"], [0]) + lines(["both"], [0, int(time.time()) - T]))
        self.quota("company", "--series", 2)
        self.cluster.run("company", "set", self.name, "--retention", "5d")
        for erased in None, "m,s=old":
            if erased:
                self.cluster.run("erase", "--company", self.name, "--serial", erased, "--from", 0, "--to", "now")
            [listed] = [one for one in json.loads(self.cluster.run("usage", "--json")) if one["name"] == self.name]
            for usage in listed, self.usage("company"):
                self.assertEqual((usage["series"], usage["readings"], usage["bytes"]), (1, 1, 16))

    def test_a_batch_stops_at_a_quota(self):
        self.quota("bucket", "--keys", 50)
        puts = [{"key": str(key), "value": "v"} for key in range(200)]
        reply = self.node.send_json("POST", f"/buckets/{self.name}/batch?w=all", {"put": puts})
        self.assertEqual(reply.status, 207)
        self.assertIn(self.usage("bucket")["keys"], range(50, 100))

    def test_a_quota_on_keys_or_records_lets_changes_and_deletions_through(self):
        self.define_table()
        self.quota("bucket", "--keys", 2)
        self.quota("table", "--records", 2)
        for put, path in [(lambda key: self.node.put(f"/buckets/{self.name}/keys/{key}?w=all", "v"), "buckets/{}/keys"),
                          (lambda key: self.put_record(key, a="v"), "tables/{}/records")]:
            self.assertEqual([put(key).status < 300 for key in "aba"], [True] * 3)
            self.check_refusal(put("c"), "quota of 2")
            self.assertEqual(self.node.request("DELETE", f"/{path.format(self.name)}/a?w=all").status, 204)
            self.assertLess(put("c").status, 300)

    def test_racing_writers_overshoot_a_quota_by_no_more_than_is_under_way(self):
        self.quota("bucket", "--bytes", "1MB")

        def fill(writer):
            with self.cluster.nodes[writer % 3].connect() as connection:
                paths = (f"/buckets/{self.name}/keys/{writer}.{key}" for key in range(200))
                return next(reply for path in paths if (reply := connection.put(path, "x" * 10_000)).status != 204)

        with ThreadPoolExecutor(6) as pool:
            for refusal in pool.map(fill, range(6)):
                self.check_refusal(refusal, "quota of 1000000 bytes")
        self.assertIn(self.usage("bucket")["bytes"], range(900_000, 1_100_000))

    def test_metadata_counts_toward_a_quota_on_bytes(self):
        path = f"/buckets/{self.name}/keys/k?w=all"
        self.quota("bucket", "--bytes", 2000)
        self.assertEqual(self.node.put(path, "x" * 1500).status, 204)
        self.assertEqual(self.node.put(path, "x", {"X-Riak-Meta-a": "y" * 1400}).status, 204)
        for name in ("X-Riak-Meta-a", "X-Riak-Index-a_bin"):
            self.check_refusal(self.node.put(path, "x", {name: "y" * 3000}), "quota of 2000 bytes")

    def test_a_warning_comes_before_the_refusal(self):
        self.quota("company", "--bytes", 16_000)
        self.assertEqual(self.write(lines([0], range(850))).status, 204)
        self.assertEqual(self.usage("company")["state"], "near")
        wait_until(lambda: f'company \\"{self.name}\\"' in self.node.log.read_text(), "the log warns")
        wait_until(lambda: self.node.metric("dendro_quotas_near") > 0, "the metrics warn")
        health = self.node.get("/health").json()
        self.assertEqual(health["status"], "ok")
        self.assertIn("nearly used up", health["warnings"][0])
        refused = self.cluster.command("ingest", "-", "--company", self.name, "--serial", "S",
                                       stdin="".join(f"{T + n},1\n" for n in range(1000)).encode())
        self.assertEqual(refused.returncode, 1)
        self.assertIn(b"quota of 16000 bytes", refused.stderr)
        self.assertNotIn(b"\\x0a", refused.stderr)

    def test_a_live_client_keeps_its_readings_until_the_quota_is_raised(self):
        self.quota("company", "--series", 1)
        refusals = self.node.metric("dendro_quota_refusals_total")
        script = Path(__file__).parent / "influx" / "write.js"
        with subprocess.Popen(["node", script, self.node.url, self.name, "100", "1", "300"],
                              stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as client:
            wait_until(lambda: self.node.metric("dendro_quota_refusals_total") > refusals, "it is refused")
            self.quota("company", "--series", 2)
            self.assertEqual(json.loads(client.communicate()[0]), {})
        self.assertEqual(self.usage("company")["readings"], 200)

    def test_a_backup_holds_quotas_and_a_restore_is_held_to_none(self):
        self.write(lines(range(3), range(10)))
        self.quota("company", "--series", 2)
        self.node.put(f"/buckets/{self.name}/keys/k", "v")
        self.quota("bucket", "--keys", 9)
        backup = self.cluster.folder / self.name
        self.cluster.run("backup", backup, "--company", self.name, "--bucket", self.name)
        with Cluster(1) as other:
            other.run("restore", backup, "--company", self.name, "--as", "copy")
            self.assertEqual([(each["name"], each["series"], each["quota"]["series"])
                              for each in json.loads(other.run("usage", "--json"))], [("copy", 3, 2)])
            other.run("restore", backup)
            self.assertEqual(self.usage("bucket", other)["quota"]["keys"], 9)

    def test_wrong_arguments_are_named(self):
        for flags, text in [(["--bytes", "1GB"], "give --company, --table or --bucket"),
                            (["--company", "a"], "give --bytes, --series or both"),
                            (["--company", "a", "--keys", "3"], "has no keys: give --series"),
                            (["--company", "a", "--bytes", "0"], "off, or a size"),
                            (["--company", "a", "--table", "t", "--bytes", "1GB"], "give only one of")]:
            result = self.cluster.command("quota", "set", *flags)
            self.assertEqual(result.returncode, 2)
            self.assertIn(text, result.stderr.decode())
        self.assertIn(b"is a pattern", self.cluster.command("quota", "set", "--company", "a*", "--series", 1).stderr)


class UsageRightsTest(UsageCase):
    secure = True

    def test_a_customer_sees_only_their_own_usage_and_cannot_raise_their_quota(self):
        self.write(lines([0], [0]))
        self.node.request("POST", "/write?db=other&precision=s", lines([0], [0]))
        self.quota("company", "--series", 1)
        customer = bearer(self.cluster.token("--company", self.name, "--rights", "admin"))
        self.assertEqual([each["name"] for each in self.node.get("/usage", customer).json()], [self.name])
        self.assertEqual(self.node.get("/usage?company=other", customer).status, 403)
        self.assertEqual(self.node.request("PUT", f"/quotas?company={self.name}&series=9", None, customer).status, 403)
