"""The commands and the API behind nginx: with its defaults, and with the configuration that is shipped."""
import json
import random
import ssl
import subprocess
import tempfile
import time
import unittest
from pathlib import Path
from urllib.parse import quote

from harness import HOST, Cluster, Keys, counts_in, dendro, output_of, random_values
from proxy_case import Nginx

START = 1_700_000_000
AWKWARD_KEYS = ["a/b", "a/../b", "a+b", "a//b/", ".", "..", "a b", "50%2F", "a?b#c", "é"]


def noisy_table(rows, columns, serials=("s",)):
    """Its values do not compress."""
    draw = random.Random(1)
    lines = ["serial,time," + ",".join(f"c{column}" for column in range(columns))]
    lines += [f"{serial},{START + row}," + ",".join(repr(draw.random()) for _ in range(columns))
              for serial in serials for row in range(rows)]
    return "\n".join(lines).encode() + b"\n"


class DefaultsTest(unittest.TestCase):
    """Under a prefix, and with a limit of 1 MB a body."""

    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(1))
        cls.node = cls.cluster.nodes[0]
        cls.url = cls.enterClassContext(Nginx.plain(cls.cluster, "/some/where")).url + "/some/where"

    def command(self, *arguments, stdin=b""):
        return dendro(*arguments, "--url", self.url, stdin=stdin)

    def report(self, *arguments, stdin=b""):
        return json.loads(output_of(*arguments, "--json", "--url", self.url, stdin=stdin))

    def assert_fails(self, result, status, *texts):
        self.assertEqual(result.returncode, status, result.stderr)
        for text in texts:
            self.assertIn(text, result.stderr.decode())
        self.assertNotIn(b"<html>", result.stderr)

    def test_ingest_fits_large_chunks_and_long_names(self):
        long_names = [str(n).ljust(255, "s") for n in range(5000)]
        for company, table, readings in (("chunks", noisy_table(80_000, 4), 320_000),
                                         ("names", noisy_table(1, 1, long_names), 5000)):
            with self.subTest(company):
                self.assertEqual(self.report("ingest", "-", "--company", company, stdin=table)["stored"], readings)
                again = self.report("ingest", "-", "--company", company, "--replace", "--from", "2023-11-14", "--to",
                                    "2023-11-17", stdin=table)
                self.assertEqual(again["stored"] + again["duplicates"], readings)

    def test_restore_fits_and_names_the_one_value_that_cannot(self):
        with Cluster(1) as source:
            values = random_values(30, 400_000, "restored") | random_values(3000, 500, "small")
            source.nodes[0].put_all(values | random_values(1, 1_100_000, "large"))
            draw = random.Random(2)
            rows = "".join(f"{START}{n:06}{draw.randrange(1000):03},{draw.random()},{draw.getrandbits(31)}\n"
                           for n in range(150_000))
            source.run("ingest", "-", "--company", "dense", "--serial", "s", stdin=f"time,c,flags\n{rows}".encode())
            backup = source.folder / "backup"
            source.run("backup", backup)
            result = self.command("restore", backup, "--json")
            self.assert_fails(result, 3, "large/0: ", "client_max_body_size", "HTTP 413")
            self.assertEqual(counts_in(json.loads(result.stdout)),
                             dict(objects=3030, readings=150_000, expired=0, refused=1))
            self.assertEqual(self.node.wrong_among(values), [])
            query = ("query", "--company", "dense")
            self.assertTrue(self.command(*query).stdout == source.command(*query).stdout)

    def test_import_fits_rows_that_grow_when_packed_and_the_deletions_of_a_snapshot(self):
        names = [f"f{n}" for n in range(100)]
        self.report("table", "define", "wide", json.dumps({"fields": dict.fromkeys(names, "float")}))
        rows = "".join(f"{n}{',1' * 100}\n" for n in range(3000)) + f"bad{',x' * 100}\n"
        result = self.command("import", "wide", "-", "--json", stdin=f"id,{','.join(names)}\n{rows}".encode())
        report = json.loads(result.stdout)
        self.assertEqual((report["created"], [each["line"] for each in report["problems"]]), (3000, [3002]))

        self.report("table", "define", "ids", '{"fields": {"n": "integer"}}')
        rows = "".join(f"{str(n).ljust(1024, 'i')},1\n" for n in range(1100))
        self.report("import", "ids", "-", "--time", "2024-01-01", stdin=f"id,n\n{rows}".encode())
        self.assertEqual(self.report("import", "ids", "-", "--snapshot", stdin=b"id,n\nonly,1\n")["deleted"], 1100)

    def test_import_riak_fits_large_data_types(self):
        items = [f"{n:06}".ljust(1000, "x") for n in range(2500)]
        operations = dict(set={"add_all": items}, list={"push_back": items[::-1]},
                          map={"update": {"n_counter": 2, "m_map": {"update": {"s_set": {"add_all": items}}}}})
        with Cluster(1) as other:
            for kind, operation in operations.items():
                with self.subTest(kind):
                    other.nodes[0].set_props(f"/types/{kind}", datatype=kind)
                    path = f"/types/{kind}/buckets/b/datatypes/k?include_context=false"
                    self.assertEqual(other.nodes[0].send_json("POST", path, operation).status, 204)
                    self.assertEqual(self.report("import-riak", other.urls, "b", "--type", kind)["keys"], 1)
                    self.assertTrue(self.node.get(path).json() == other.nodes[0].get(path).json())

    def test_a_value_over_the_limit_names_it(self):
        self.assert_fails(self.command("put", "b", "large", stdin=bytes(2_000_000)), 1,
                          "nginx", "2000000 bytes", "client_max_body_size")

    def test_a_write_whose_indexes_the_proxy_drops_is_refused(self):
        self.assert_fails(self.command("put", "b", "k", "v", "--index", "age_int=1", "--meta", "a.b=c"), 1,
                          "dropped 2 of the headers", "ignore_invalid_headers")
        self.assertEqual(self.node.get("/buckets/b/keys/k").status, 404)

    def test_a_key_that_the_proxy_would_turn_into_another_is_refused(self):
        stored = []
        for key in AWKWARD_KEYS:
            result = self.command("put", "awkward", key, "v")
            if result.returncode == 0:
                stored.append(key)
            else:
                self.assert_fails(result, 1, "a proxy has changed the path")
        self.assertEqual(stored, ["a b", "50%2F", "a?b#c", "é"])
        self.assertCountEqual(self.node.list_keys("/buckets/awkward"), stored)

    def test_a_wrong_prefix_and_a_dead_node_are_told_apart_and_the_next_url_is_tried(self):
        self.assert_fails(dendro("ring", "status", "--url", self.url + "s"), 1, "check the prefix")
        self.assert_fails(dendro("ring", "status", "--url", self.url + "?a=b"), 2, "is not a URL")
        with Cluster(1) as dead, Nginx.plain(dead) as proxy:
            dead.nodes[0].kill()
            self.assert_fails(dendro("ring", "status", "--url", proxy.url), 1, "got no answer from a node")
            self.assertIn(self.node.address, output_of("ring", "status", "--url", f"{proxy.url},{self.url}/"))


class ShippedTest(unittest.TestCase):
    """nginx adds the TLS for three nodes with access control."""

    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.cluster = cls.enterClassContext(Cluster())
        cls.keys = Keys(cls.folder / "keys")
        for node in cls.cluster.nodes:
            node.stop()
        for node in cls.cluster.nodes:
            node.launch("--secret-file", cls.keys.folder / "secret", "--behind-proxy")
        cls.cluster.restart()
        cls.proxy = cls.enterClassContext(Nginx.shipped(cls.cluster, cls.keys))

    def setUp(self):
        self.wire = self.enterContext(self.proxy.connect())

    def run_under_prefix(self, *arguments, stdin=b""):
        return output_of(*arguments, "--url", self.proxy.url + "/dendro", "--ca-file", self.keys.authority,
                         "--token", self.keys.secret, stdin=stdin)

    def test_indexes_and_large_heads_pass_both_ways(self):
        headers = {"X-Riak-Index-age_int": "42", "X-Riak-Index-a.b_bin": "x", "X-Riak-Meta-Long": "m" * 40_000,
                   "Link": '</buckets/b/keys/other>; riaktag="t"'}
        for prefix in ("", "/dendro"):
            path = f"{prefix}/buckets/heads{len(prefix)}"
            self.assertEqual(self.wire.put(f"{path}/keys/k", "v", headers).status, 204)
            found = self.wire.get(f"{path}/keys/k").headers
            for name, value in headers.items():
                self.assertIn(value, found[name])
            self.assertEqual(self.wire.get(f"{path}/index/age_int/42").json()["keys"], ["k"])

    def test_every_key_stays_itself(self):
        for key in AWKWARD_KEYS:
            self.run_under_prefix("put", "awkward", key, key)
        for key in AWKWARD_KEYS:
            self.assertEqual(self.wire.get(f"/buckets/awkward/keys/{quote(key, safe='')}").text, key)

    def test_a_new_key_is_found_at_its_location(self):
        for prefix in ("", "/dendro"):
            location = self.wire.request("POST", f"{prefix}/buckets/a%2Fb/keys", "v",
                                         {"Content-Type": "text/plain"}).headers["Location"]
            self.assertRegex(location, f"^{prefix}/buckets/a%2Fb/keys/")
            self.assertEqual(self.wire.get(location).text, "v")

    def test_large_and_chunked_bodies_pass(self):
        value = random.Random(0).randbytes(16 << 20)
        self.assertEqual(self.wire.put("/dendro/buckets/large/keys/k", value).status, 204)
        self.assertTrue(self.wire.get("/dendro/buckets/large/keys/k").body == value)
        reply = self.wire.request("POST", "/sensors/posted/readings", iter(noisy_table(40_000, 2).splitlines(True)))
        self.assertEqual(reply.json()["stored"], 80_000)

    def test_the_guard_tells_the_proxys_own_origin_from_others(self):
        for origin, status in ((self.proxy.url, 204), ("https://elsewhere.test", 403)):
            self.assertEqual(self.wire.put("/dendro/buckets/b/keys/guarded", "v", {"Origin": origin}).status, status)

    def test_the_commands_work_under_the_prefix(self):
        backup = self.folder / "backup"
        for command, stdin, expected in (
                ("ring status", b"", self.cluster.nodes[2].address),
                ("ring rebalance", b"", "balanced"),
                ("ring locate b k", b"", "artition"),
                ("role set reader --cluster --rights read", b"", ""),
                ("token create --role reader --label watcher", b"", ""),
                ("token list", b"", "watcher"),
                ("type create typed n_val=2", b"", ""),
                ("put people ann - --index age_int=42", b"hello", ""),
                ("get people ann", b"", "hello"),
                ("keys people", b"", "ann"),
                ("index people age_int 42", b"", "ann"),
                ("ingest - --company acme", noisy_table(10, 1), "10"),
                ("series --company acme", b"", "c0"),
                ("query --company acme", b"", "s,c0,2023"),
                ("table define things -", b'{"fields": {"n": "integer"}}', ""),
                ("import things -", b"id,n\na,7\n", "created"),
                ("record get things a", b"", "7"),
                ("export things", b"", "a,7"),
                (f"backup {backup} --bucket people", b"", "people"),
                ("bucket drop people", b"", "1 key"),
                (f"restore {backup}", b"", "Restored 1"),
                ("delete people ann", b"", "")):
            self.assertIn(expected, self.run_under_prefix(*command.split(), stdin=stdin), command)

    def test_requests_go_on_while_a_node_is_down(self):
        with Cluster() as cluster, Nginx.shipped(cluster, self.keys) as proxy, proxy.connect() as wire:
            cluster.nodes[0].kill()
            self.assertEqual([wire.put(f"/buckets/b/keys/{n}", "v").status for n in range(6)], [204] * 6)


class CertificateTest(unittest.TestCase):
    def test_a_certificate_lasts_no_more_than_the_days_asked_and_is_valid_at_once(self):
        for days in (1, 825):
            with self.subTest(days), tempfile.TemporaryDirectory() as folder:
                output_of("credentials", f"{folder}/keys", HOST, "--days", days)
                dates = subprocess.check_output(
                    ["openssl", "x509", "-noout", "-dates", "-in", f"{folder}/keys/{HOST}/node.pem"], text=True)
                first, last = (ssl.cert_time_to_seconds(line.partition("=")[2]) for line in dates.splitlines())
                self.assertEqual(last - first + 1, days * 86_400)
                self.assertLessEqual(first, time.time() - 3600)
                self.assertGreater(last, time.time() + days * 86_400 * 0.9)
