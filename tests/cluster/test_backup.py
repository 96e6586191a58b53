"""Backing up, inspecting and restoring."""
import json
import random
import re
import unittest

from harness import Cluster, counts_in, dendro, random_values

START = 1_446_595_200
SIBLINGS = "/buckets/carts/keys/both"
DELETED = "/buckets/carts/keys/deleted"


def readings(seed):
    chance = random.Random(seed)
    return "serial,channel,time,value,flags\n" + "".join(
        f"S{sensor},c,{START + 5 * step},{chance.random()!r},{step % 3}\n"
        for sensor in range(3) for step in range(40_000))


def query(cluster, company):
    return cluster.run("query", "--company", company), cluster.run("series", "--company", company, "--json")


class BackupTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.source = cls.enterClassContext(Cluster())
        cls.file = cls.source.folder / "all.backup"
        cls.values = random_values(300, 100) | random_values(5, 700_000, "large")
        node = cls.source.nodes[0]
        node.put("/buckets/carts/props", '{"props": {"allow_mult": true, "n_val": 2}}',
                 {"Content-Type": "application/json"})
        node.put_all(cls.values, "")
        for value in ("sibling-a", "sibling-b"):
            node.put(SIBLINGS, value, {"X-Riak-Meta-Owner": value + "-owner"})
        node.put(DELETED, "gone")
        node.request("DELETE", DELETED)
        cls.source.run("company", "set", "acme", "--timezone", "Europe/Oslo")
        for company in ("acme", "other"):
            cls.source.run("ingest", "-", "--company", company, "--unit", "mm", stdin=readings(company).encode())
        cls.source.run("backup", cls.file)

    def answers(self, cluster):
        node = cluster.nodes[-1]
        siblings = sorted(re.findall(r"sibling-[\w-]+", node.get(SIBLINGS, {"Accept": "multipart/mixed"}).text))
        return [node.wrong_among(self.values), siblings, node.get(DELETED).status, query(cluster, "acme"),
                query(cluster, "other"), node.get("/buckets/carts/props").json(), cluster.run("company", "list")]

    def test_three_nodes_restore_into_one_and_into_five_with_the_same_answers(self):
        expected = self.answers(self.source)
        self.assertEqual((expected[0], len(expected[1]), expected[2]), ([], 4, 404))
        for size in (1, 5):
            with self.subTest(size), Cluster(size) as target:
                for _ in range(2):
                    report = counts_in(json.loads(target.run("restore", self.file, "--json")))
                    self.assertEqual(report, {"objects": 306, "readings": 240_000, "expired": 0, "refused": 0})
                self.assertTrue(self.answers(target) == expected)

    def test_the_file_is_private_and_says_what_it_holds(self):
        self.assertEqual(self.file.stat().st_mode & 0o777, 0o600)
        report = json.loads(dendro("backup", "--inspect", self.file, "--json").stdout)
        self.assertEqual({each["name"]: each["objects"] for each in report["buckets"]},
                         {"bulk": 300, "carts": 1, "large": 5})
        self.assertEqual(report["companies"], [{"name": name, "readings": 120_000} for name in ("acme", "other")])

    def test_a_truncated_or_altered_file_is_refused_before_anything_is_written(self):
        whole = self.file.read_bytes()
        places = [0, 11, 12, 14, 30, len(whole) // 2, len(whole) - 20, len(whole) - 1]
        spoilt = [whole[:place] for place in places] + [whole + b"\0", whole + whole]
        spoilt += [whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1:] for place in places]
        with Cluster(1) as target:
            for index, content in enumerate(spoilt):
                with self.subTest(index):
                    result = target.command("restore", "-", stdin=content)
                    self.assertEqual(result.returncode, 1)
                    self.assertRegex(result.stderr.decode(), "damaged|not a Dendro backup|has format")
                    self.assertEqual(dendro("backup", "--inspect", "-", stdin=content).returncode, 1)
                    self.assertEqual(target.nodes[0].request("POST", "/restore", content).status, 400)
            left = json.loads(target.run("backup", target.folder / "left", "--json"))
            self.assertEqual((left["buckets"], left["companies"]), ([], []))

    def test_a_restore_undoes_deletes_in_what_is_chosen_and_leaves_the_rest(self):
        with Cluster() as target:
            node = target.nodes[0]
            target.run("restore", self.file)
            for path in ("/buckets/bulk/keys/7", "/buckets/large/keys/1"):
                self.assertEqual(node.request("DELETE", path).status, 204)
            node.put("/buckets/bulk/keys/8", "a mistake")
            node.put("/buckets/bulk/keys/newer", "kept")
            erase = "/sensors/acme/readings?serial=S1&channel=c&from=2015-11-04&to=2015-11-06"
            self.assertLess(node.request("DELETE", erase).status, 300)
            self.assertFalse(query(target, "acme") == query(self.source, "acme"))

            target.run("restore", self.file, "--bucket", "bulk", "--company", "acme")
            self.assertEqual(node.wrong_among(self.values), ["/buckets/large/keys/1"])
            self.assertEqual(node.get("/buckets/bulk/keys/newer").text, "kept")
            self.assertTrue(query(target, "acme") == query(self.source, "acme"))

    def test_one_company_goes_through_a_pipe_under_another_name(self):
        piped = self.source.command("backup", "-", "--company", "acme").stdout
        with Cluster(1) as target:
            self.assertIn(b"holds no company", target.command("restore", "-", "--company", "other", stdin=piped).stderr)
            target.run("restore", "-", "--company", "acme", "--as", "a-copy", stdin=piped)
            self.assertTrue(query(target, "a-copy") == query(self.source, "acme"))
            self.assertRegex(target.run("company", "list"), "a-copy.*Europe/Oslo")
            self.assertNotIn("acme", target.run("company", "list"))

    def test_a_company_that_exists_keeps_its_zone_and_its_retention(self):
        with Cluster(1) as cluster:
            cluster.run("company", "set", "acme", "--retention", "30d", "--timezone", "Asia/Tokyo")
            piped = cluster.command("backup", "-", "--company", "acme").stdout
            cluster.run("company", "drop", "acme")
            cluster.run("ingest", "-", "--company", "acme", stdin=readings(1).encode())
            before = query(cluster, "acme"), cluster.run("company", "list")
            self.assertIn(b"keeps its time zone, UTC", cluster.command("restore", "-", stdin=piped).stderr)
            self.assertEqual(cluster.nodes[0].request("POST", "/restore", piped).status, 200)
            self.assertTrue((query(cluster, "acme"), cluster.run("company", "list")) == before)

    def test_a_span_of_some_sensors_is_restored_in_the_companys_zone(self):
        part = ("--serial", "S1", "--from", "2015-11-05", "--to", "20151106")
        with Cluster(1) as target:
            for wrong, status in ((("--serial", "S1", "--serial", "typo"), 1), (("--to", "2001-01-01"), 1),
                                  (("--bucket", "bulk", *part), 2), (("--from", "2015"), 2)):
                self.assertEqual(target.command("restore", self.file, *wrong).returncode, status, wrong)
            self.assertEqual(json.loads(target.run("company", "list", "--json")), [])
            self.assertEqual(counts_in(json.loads(target.run("restore", self.file, *part, "--json"))),
                             {"objects": 0, "readings": 2 * 17_280, "expired": 0, "refused": 0})
            for company in "acme", "other":
                self.assertTrue(target.run("query", "--company", company)
                                == self.source.run("query", "--company", company, *part))
            target.run("company", "set", "acme", "--timezone", "+06:00")
            target.run("restore", self.file, "--company", "acme", "--serial", "*2", "--to", "2015-11-04 07:00")
            self.assertEqual(target.nodes[0].get("/sensors/acme/series?serial=S2").json()[0]["count"], 720)

    def test_a_new_name_must_be_free_and_only_its_own_restore_is_resumed(self):
        with Cluster(1) as target:
            node = target.nodes[0]
            target.run("company", "set", "configured", "--timezone", "Asia/Tokyo")
            target.run("ingest", "-", "--company", "taken", "--serial", "X", stdin=b"time,v\n1700000000,1.5\n")
            target.run("bucket", "set", "configured", "n_val=1")
            node.put("/buckets/taken/keys/theirs", "v")
            before = query(target, "taken"), target.run("company", "list")
            for chosen in ("--company", "acme"), ("--bucket", "carts"):
                for name in "configured", "taken":
                    refused = target.command("restore", self.file, *chosen, "--as", name)
                    self.assertEqual((refused.returncode, b"--resume" in refused.stderr), (1, True))
                refused = target.command("restore", self.file, *chosen, "--as", "taken", "--resume")
                self.assertIn(b"not one to resume", refused.stderr)
            self.assertEqual((query(target, "taken"), target.run("company", "list")), before)

            copy = ("restore", self.file, "--company", "acme", "--as", "copy")
            target.run(*copy, "--serial", "S0")  # As much as an interrupted one might have written.
            self.assertEqual(target.command(*copy).returncode, 1)
            target.run(*copy, "--resume")
            self.assertTrue(query(target, "copy") == query(self.source, "acme"))

    def test_a_bucket_and_a_table_are_restored_under_other_names(self):
        with Cluster(1) as cluster:
            node = cluster.nodes[0]
            cluster.run("restore", self.file, "--bucket", "carts", "--as", "copy")
            self.assertEqual([node.get(SIBLINGS.replace("carts", name)).status for name in ("copy", "carts")],
                             [300, 404])
            self.assertEqual(node.get("/buckets/copy/props").json()["props"]["n_val"], 2)
            cluster.run("bucket", "reset", "copy")
            cluster.run("bucket", "drop", "copy")
            cluster.run("restore", self.file, "--bucket", "carts", "--as", "copy")

            fields = {"sim": {"type": "string", "alias": True}, "parent": {"type": "string", "references": "devices"}}
            cluster.run("table", "define", "devices", json.dumps({"fields": fields}))
            cluster.run("record", "set", "devices", "a", '{"sim": "old"}')
            piped = cluster.command("backup", "-", "--table", "devices").stdout
            cluster.run("record", "set", "devices", "a", '{"sim": "new"}')
            restore = ("restore", "-", "--table", "devices", "--as")
            cluster.run(*restore, "monday", stdin=piped)
            for name in "monday", "devices":
                self.assertIn(b"exists", cluster.command(*restore, name, stdin=piped).stderr)
            cluster.run(*restore, "monday", "--resume", stdin=piped)
            self.assertEqual(node.get("/tables/monday/records/old?by=sim").json()["id"], "a")
            self.assertEqual(node.get("/tables/monday").json()["fields"]["parent"]["references"], "monday")
            self.assertEqual(node.get("/tables/devices/records/a").json()["sim"], "new")

    def test_a_backup_that_fails_leaves_no_file_and_spoils_none(self):
        with Cluster() as cluster:
            folder = cluster.folder / "backups"
            folder.mkdir()
            cluster.run("backup", folder / "old")
            old = (folder / "old").read_bytes()
            self.assertIn(b"--overwrite", cluster.command("backup", folder / "old").stderr)
            self.assertIn(b"no bucket", cluster.command("backup", folder / "new", "--bucket", "typo").stderr)
            cluster.nodes[0].put_all(self.values)
            for node in cluster.nodes[1:]:
                node.kill()
            self.assertEqual(cluster.command("backup", folder / "old", "--overwrite").returncode, 1)
            self.assertEqual([(file.name, file.read_bytes()) for file in folder.iterdir()], [("old", old)])
