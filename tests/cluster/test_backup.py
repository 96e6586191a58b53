"""Backing up, inspecting and restoring."""
import json
import random
import re
import unittest

from harness import Cluster, dendro, random_values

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
                    report = json.loads(target.run("restore", self.file, "--json"))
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

    def test_a_backups_retention_does_not_expire_what_a_company_holds(self):
        with Cluster(1) as cluster:
            cluster.run("company", "set", "brief", "--retention", "30d")
            cluster.run("ingest", "-", "--company", "keeper", stdin=readings(1).encode())
            before = query(cluster, "keeper")
            piped = cluster.command("backup", "-", "--company", "brief").stdout
            cluster.run("restore", "-", "--company", "brief", "--as", "keeper", stdin=piped)
            self.assertTrue(query(cluster, "keeper") == before)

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
