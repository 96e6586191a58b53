"""One node has a disk that hangs, a slow link or a wrong clock."""
import json
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster, bearer, random_values, wait_until, wait_until_healthy
from sickness import FOR_GOOD_MS, Faults, SlowLink

DAY = 86_400
YEAR = 365 * DAY


class SickNodeTest(unittest.TestCase):
    def start(self, **options):
        self.cluster = self.enterContext(Cluster(**options))
        *self.well, self.sick = self.cluster.nodes
        self.address = self.sick.address

    def faults(self):
        faults = Faults(self.sick)
        self.addCleanup(faults.set)
        wait_until_healthy(self.cluster.nodes)
        return faults

    def status_of_the_sick(self):
        [status] = [node for node in self.cluster.status()["nodes"] if node["address"] == self.address]
        return status

    def check_it_is_named(self, ailment, words):
        for node in self.cluster.nodes:
            wait_until(lambda: any(self.address in problem and words in problem
                                   for problem in node.get("/health").json()["problems"]), "health names it")
            self.assertEqual(node.get("/health").json()["status"], "degraded")
            self.assertEqual(node.metric(f'dendro_node_sick{{node="{self.address}",ailment="{ailment}"}}'), 1)
            wait_until(lambda: any(self.address in line and words in line
                                   for line in node.log.read_text().splitlines()), "the log names it")
        self.assertEqual(self.status_of_the_sick()["sick"], ailment)
        self.assertRegex(self.cluster.run("ring", "status"), f"{self.address} .*{words}")


class SlowNodeTest(SickNodeTest):
    def write_through_every_node(self):
        """With a disk that hangs, one request that waited for it would fail."""
        values = random_values(90, 100) | random_values(9, 200_000, "large")
        for number, node in enumerate(self.cluster.nodes):
            node.put_all(dict(list(values.items())[number::3]), "")
            lines = "".join(f"m,s={series} v=1 {1_700_000_000 + number}\n" for series in range(5000))
            self.assertEqual(node.request("POST", "/write?db=a&precision=s", lines).status, 204)
        for node in self.cluster.nodes:
            self.assertEqual(node.wrong_among(values), [])
            self.assertEqual(sum(series["count"] for series in node.get("/sensors/a/series").json()), 15_000)
        return values

    def check_it_catches_up(self, values):
        wait_until_healthy(self.cluster.nodes)
        wait_until(lambda: "is well again" in self.well[0].log.read_text(), "the log says so")
        for node in self.well:
            node.stop()
        self.assertEqual(self.sick.wrong_among(values, "?r=1"), [])

    def test_a_node_whose_syncs_hang_or_crawl_is_named_passed_over_and_taken_back(self):
        for delay in (FOR_GOOD_MS, 300):
            with self.subTest(delay=delay):
                self.start()
                faults = self.faults()
                faults.set(sync_ms=delay)
                self.well[0].put("/buckets/b/keys/first", "x")
                self.check_it_is_named("slow_syncs", "slow to sync")
                values = self.write_through_every_node()
                faults.set()
                self.check_it_catches_up(values)
                self.doCleanups()

    def test_a_node_that_waits_for_its_compactions_is_sick_only_if_they_hang(self):
        self.start(size=1)
        faults = self.faults()
        values = random_values(100, 1_000_000)
        faults.set(compaction_sync_ms=60)
        self.sick.put_all(values)
        self.assertNotIn("slow to sync", self.sick.log.read_text())
        with ThreadPoolExecutor(1) as pool:
            faults.set(compaction_sync_ms=FOR_GOOD_MS)
            writing = pool.submit(self.sick.put_all, random_values(40, 1_000_000, "more"))
            try:
                wait_until(lambda: "slow to sync" in self.sick.log.read_text(), "the log names it")
            finally:
                faults.set()
            writing.exception()
        wait_until_healthy(self.cluster.nodes)

    def test_a_node_whose_reads_hang_is_named_passed_over_and_taken_back(self):
        self.start()
        stored = random_values(50, 40_000, "old")
        self.sick.put_all(stored)
        faults = self.faults()
        faults.set(read_ms=FOR_GOOD_MS)
        self.assertEqual(self.sick.wrong_among(stored), [])
        self.check_it_is_named("slow_reads", "slow to read")
        values = self.write_through_every_node()
        faults.set()
        self.check_it_catches_up(values)

    def test_a_node_behind_a_slow_link_is_named_passed_over_and_taken_back(self):
        self.start()
        link = self.enterContext(SlowLink(self.sick))
        self.address = link.address
        wait_until_healthy(self.cluster.nodes)
        link.delay = 0.3
        self.check_it_is_named("slow_link", "slow to answer")
        values = self.write_through_every_node()
        link.delay = 0
        self.check_it_catches_up(values)

    def test_of_conditional_writes_that_race_while_a_node_turns_slow_exactly_one_wins(self):
        self.start()
        faults = self.faults()
        faults.set(sync_ms=80)

        def race(key):
            def put(node):
                return node.put(f"/buckets/locks/keys/{key}", "mine", {"If-None-Match": "*"}).status

            with ThreadPoolExecutor(3) as racers:
                return sorted(racers.map(put, self.cluster.nodes))

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual([each for each in pool.map(race, range(400)) if each != [204, 412, 412]], [])

    def test_a_node_whose_disk_hangs_can_be_removed(self):
        self.start(size=4)
        values = random_values(200, 100)
        self.sick.put_all(values)
        self.faults().set(sync_ms=FOR_GOOD_MS)
        self.well[0].put_all(values, "")
        self.check_it_is_named("slow_syncs", "slow to sync")
        self.cluster.run("ring", "remove", self.address)
        self.cluster.run("ring", "rebalance")
        self.assertEqual(len(self.cluster.status()["nodes"]), 3)
        self.assertEqual(self.well[1].wrong_among(values, "?r=all"), [])
        self.sick.kill()

    def test_a_rebalance_names_the_sick_node_that_it_waits_for_and_ends_once_that_is_well(self):
        self.start()
        self.well[0].set_props("/buckets/bulk", n_val=1)
        self.cluster.run("ring", "rebalance")
        values = random_values(200, 100)
        self.sick.put_all(values)
        faults = self.faults()
        joined = self.cluster.join()
        faults.set(sync_ms=FOR_GOOD_MS)
        self.well[0].put("/buckets/b/keys/first", "x")
        self.check_it_is_named("slow_syncs", "slow to sync")
        self.assertEqual(self.well[0].request("POST", "/ring/rebalance").status // 100, 2)
        wait_until(lambda: f"waits for nodes that are sick: {self.address}" in self.cluster.run("ring", "status"),
                   "the status names it")
        faults.set()
        self.cluster.run("ring", "rebalance")
        self.assertEqual(joined.wrong_among(values), [])

    def test_a_node_whose_disk_hangs_as_it_starts_says_so_and_keeps_no_client_waiting(self):
        self.start()
        faults = self.faults()
        self.sick.stop()
        faults.set(sync_ms=FOR_GOOD_MS)
        self.sick.launch()
        wait_until(lambda: "still opening" in self.sick.log.read_text(), "the log says so")
        self.assertRaises(ConnectionRefusedError, self.sick.get, "/ping")
        faults.set()
        wait_until_healthy(self.cluster.nodes)

    def test_a_node_whose_disk_hangs_refuses_a_token_that_was_revoked_meanwhile(self):
        self.start(secure=True)
        made = json.loads(self.cluster.run("token", "create", "--bucket", "b", "--rights", "read", "--json"))
        self.well[0].put("/buckets/b/keys/k", "secret")
        self.faults().set(sync_ms=FOR_GOOD_MS)
        self.assertEqual(self.sick.get("/buckets/b/keys/k", bearer(made["token"])).status, 200)
        self.cluster.run("token", "revoke", made["id"])
        wait_until(lambda: all(node.get("/buckets/b/keys/k", bearer(made["token"])).status == 401
                               for node in self.cluster.nodes), "every node refuses it")


class WrongClockTest(SickNodeTest):
    def test_a_write_through_a_node_whose_clock_has_just_jumped_changes_nothing_else(self):
        self.start()
        faults = self.faults()
        good = self.well[0]
        table = {"fields": {"a": "string", "b": "string", "n": "counter"}, "ttl": "1h", "history": {"days": 30}}
        self.assertLess(good.send_json("PUT", "/tables/t", table).status, 300)
        good.set_props("/buckets/brief", ttl="1h")
        good.set_props("/types/counts", datatype="counter", ttl="1h")
        for offset in (DAY, -DAY, YEAR, -YEAR, 70, -70):
            with self.subTest(offset=offset):
                record, counter = f"/tables/t/records/{offset}", f"/types/counts/buckets/b/datatypes/{offset}"
                good.send_json("PUT", record, {"a": "kept", "b": "first", "n": 100})
                good.send_json("POST", counter, 100)
                faults.set(clock_seconds=offset)
                change = {"b": "second", "n": {"increment": 1}}
                self.assertLess(self.sick.send_json("PATCH", record, change).status, 300)
                self.assertEqual(self.sick.send_json("POST", counter, 1).status, 204)
                self.assertEqual(self.sick.put(f"/buckets/brief/keys/{offset}", "v").status, 204)
                self.assertLess(good.send_json("PATCH", record, {"b": "third"}).status, 300)
                for node in self.cluster.nodes:
                    shown = node.get(record).json()
                    self.assertEqual((shown["a"], shown["b"], shown["n"]), ("kept", "third", 101))
                    self.assertEqual(len(node.get(f"{record}/history").json()["versions"]), 3)
                    self.assertEqual(node.get(counter).json()["value"], 101)
                    self.assertEqual(node.get(f"/buckets/brief/keys/{offset}").status, 200)

    def test_a_node_that_starts_with_a_wrong_clock_judges_tokens_and_readings_as_the_others_do(self):
        self.start(secure=True)
        faults = self.faults()
        brief = bearer(self.cluster.token("--company", "a", "--rights", "read", "--expires-in", "1s"))
        lasting = bearer(self.cluster.token("--company", "a", "--rights", "read", "--expires-in", "1h"))
        wait_until(lambda: self.well[0].get("/whoami", brief).status == 401, "the token has expired")
        for offset in (-600, 2 * DAY):
            with self.subTest(offset=offset):
                faults.set(clock_seconds=offset)
                self.sick.stop()
                self.sick.start()
                self.assertEqual([self.sick.get("/whoami", each).status for each in (brief, lasting)], [401, 200])
        for node in self.cluster.nodes:
            node.stop()
        faults.set(clock_seconds=-YEAR)
        self.sick.start()
        self.assertEqual(self.sick.get("/whoami", brief).status, 503)
        self.cluster.restart()
        before = time.time()
        lines = f"dated v=1 {int(before)}\nundated v=1\n"
        self.assertEqual(self.sick.request("POST", "/write?db=a&precision=s", lines).status, 204)
        stored = self.well[0].get("/sensors/a/readings?epoch=s").json()["series"]
        self.assertEqual([before - 2 < series["rows"][0][0] < time.time() + 2 for series in stored], [True, True])

    def test_a_lone_node_takes_readings_again_once_its_clock_is_back(self):
        self.start(size=1)
        faults = self.faults()
        faults.set(clock_seconds=5 * YEAR)
        self.cluster.run("company", "set", "a", "--retention", "30d")
        faults.set()
        wait_until(lambda: self.sick.request("POST", "/write?db=a", "m v=1").status == 204, "it takes a reading")

    def test_skew_shows_everywhere_and_goes_when_the_clock_is_set(self):
        self.start()
        faults = self.faults()
        faults.set(clock_seconds=-DAY)
        for node in self.cluster.nodes:
            wait_until(lambda: any(self.address in problem and "86400 s behind" in problem
                                   for problem in node.get("/health").json()["problems"]), "health names it")
            self.assertAlmostEqual(node.metric(f'dendro_clock_skew_seconds{{node="{self.address}"}}'), -DAY, delta=2)
            wait_until(lambda: "86400 s behind" in node.log.read_text(), "the log names it")
        self.assertAlmostEqual(self.status_of_the_sick()["clock_skew_ms"], -DAY * 1000, delta=2000)
        self.assertIn(f"The clock of {self.address} is 86400 s behind", self.cluster.run("ring", "status"))
        faults.set()
        wait_until_healthy(self.cluster.nodes)
