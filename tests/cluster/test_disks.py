"""Rotten and full disks."""
import os
import random
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from harness import Cluster, Node, dendro, free_ports, output_of, random_values, wait_until, wait_until_healthy
from sickness import Faults

SMALL = random_values(600, 2_000)  # Stored in heads, which a node reads when it starts.
LARGE = random_values(100, 40_000)  # Stored in parts, which only the scrub reads.


def largest_file(node, suffix):
    return max(node.folder.rglob("*" + suffix), key=lambda each: each.stat().st_size)


def rot(node, suffix=".ldb"):
    """Stops the node, and flips one byte in the middle of its largest table or log."""
    node.stop()
    if suffix == ".ldb":
        node.start()  # Turns the log into a table.
        node.stop()
    file = largest_file(node, suffix)
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 0x10
    file.write_bytes(content)


class RotTest(unittest.TestCase):
    def test_damage_is_mended_from_peers_with_no_client_read(self):
        for name, values, suffix in [("part", LARGE, ".ldb"), ("head", SMALL, ".ldb"), ("log", SMALL, ".log")]:
            with self.subTest(name), Cluster() as cluster:
                node, *others = cluster.nodes
                node.put_all(values)
                rot(node, suffix)
                node.launch()
                wait_until(lambda: "has got back" in node.log.read_text(), "the node is mended")
                for other in others:
                    other.stop()
                self.assertEqual(node.wrong_among(values, "?r=1"), [])

    def test_a_range_that_cannot_be_read_is_mended_from_peers(self):
        for name, values, running in [("part", LARGE, True), ("head", SMALL, False)]:
            with self.subTest(name), Cluster() as cluster:
                node, *others = cluster.nodes
                node.put_all(values)
                faults = Faults(node)
                faults.set(unreadable=largest_file(node, ".ldb"))
                if running:
                    self.assertEqual(node.wrong_among(values), [])
                else:
                    node.stop()
                    node.launch()
                wait_until(lambda: "has got back" in node.log.read_text(), "the node is mended")
                later = random_values(20, 100, "later")
                node.put_all(later)
                for other in others:
                    other.stop()
                self.assertEqual(node.wrong_among(values | later, "?r=1"), [])

    def test_a_damaged_log_of_live_readings_is_mended_from_peers(self):
        with Cluster() as cluster:
            node, *others = cluster.nodes
            for second in range(50):
                lines = "".join(f"m,s={series} v={second} {1_700_000_000 + second}\n" for series in range(20))
                self.assertEqual(node.request("POST", "/write?db=a&precision=s&w=all", lines).status, 204)
            expected = node.get("/sensors/a/readings").text
            rot(node, ".tails")
            node.launch()
            wait_until(lambda: "has got back" in node.log.read_text(), "the node is mended")
            for other in others:
                other.stop()
            self.assertEqual(node.get("/sensors/a/readings?r=1").text, expected)

    def test_a_lone_node_names_the_damage_and_drops_data_only_when_told(self):
        with Cluster(1) as cluster:
            [node] = cluster.nodes
            node.put_all(LARGE)
            cluster.run("backup", cluster.folder / "backup")
            rot(node)
            node.start()
            wait_until(lambda: "damaged" in cluster.run("ring", "status"), "the scrub finds it")
            [lost] = node.wrong_among(LARGE)
            self.assertGreaterEqual(node.get(lost).status, 500)
            node.stop()
            node.start("--accept-loss")
            self.assertEqual((node.wrong_among(LARGE), node.get(lost).status), ([lost], 404))
            cluster.run("restore", cluster.folder / "backup")
            self.assertEqual(node.wrong_among(LARGE), [])

    def test_a_lone_node_with_a_damaged_log_starts_only_when_told(self):
        with Cluster(1) as cluster:
            [node] = cluster.nodes
            node.put_all(SMALL)
            rot(node, ".log")
            for _ in range(2):
                result = dendro("serve", "--data", node.folder, "--listen", node.address, timeout=60)
                self.assertEqual(result.returncode, 1)
                self.assertIn(b"--accept-loss", result.stderr)
            node.start("--accept-loss")
            self.assertIn(len(node.wrong_among(SMALL)), range(1, 40))

    def test_a_flipped_length_in_the_last_block_of_the_log_is_damage(self):
        with Cluster(1) as cluster:
            [node] = cluster.nodes
            values = random_values(50, 100)
            node.put_all(values)
            node.kill()
            log = largest_file(node, ".log")
            content = bytearray(log.read_bytes())
            start = 0
            while b"bulk" not in content[:start]:  # A record has four bytes of checksum, two of length and one of type.
                start += 7 + int.from_bytes(content[start + 4:start + 6], "little")
            content[start + 5] ^= 0x40
            log.write_bytes(content)
            result = dendro("serve", "--data", node.folder, "--listen", node.address, timeout=60)
            self.assertEqual(result.returncode, 1)
            self.assertRegex(result.stderr.decode(), f"(?s){log.name}.*--accept-loss")
            content[start + 5] ^= 0x40
            log.write_bytes(content)
            node.start()
            self.assertEqual(node.wrong_among(values), [])


class FullDiskTest(unittest.TestCase):
    def node_on_disk_of(self, size, *flags):
        """Without flags, it founds a cluster."""
        disk = Path(self.enterContext(tempfile.TemporaryDirectory())) / "disk"
        disk.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "dendro", disk]
        if os.geteuid() != 0 or subprocess.run(mount, capture_output=True).returncode != 0:
            self.skipTest("mounting a small disk takes root")
        self.addCleanup(subprocess.run, ["umount", disk], check=True)
        node = Node(disk / "node", free_ports())
        node.log = disk.with_suffix(".log")
        if not flags:
            output_of("init", "--data", node.folder)
        self.addCleanup(node.stop)
        node.start(*flags)
        return node

    def test_disks_that_are_full_of_readings_give_the_space_back_when_companies_are_dropped(self):
        first = self.node_on_disk_of("128m")
        nodes = [first, *(self.node_on_disk_of("128m", "--join", first.address) for _ in range(2))]
        output_of("ring", "rebalance", "--url", first.url)
        noise = random.Random(1)
        rows = "".join(f"@,{step % 4},{1_446_595_200 + 20 * step},{noise.random()!r}\n" for step in range(200_000))

        def load(number):
            body = "serial,channel,time,value\n" + rows.replace("@", f"S{number}")
            return nodes[number % 3].request("POST", f"/sensors/c{number % 3}/readings", body)

        refusal = next(reply for reply in map(load, range(200)) if reply.status != 200)
        self.assertEqual(refusal.status, 503)
        self.assertRegex(refusal.text, "full|No space")
        erase = dendro("erase", "--company", "c1", "--serial", "*", "--from", "0", "--to", "now", "--url", first.url)
        self.assertEqual((erase.returncode, b"--purge" in erase.stderr), (1, True), erase.stderr)
        output_of("company", "drop", "c0", "--url", first.url)
        self.assertEqual(first.get("/audit?company=c0").json()[0]["action"], "drop")
        for company in ("c0", "c1", "c2"):
            output_of("company", "drop", company, "--purge", "--url", first.url)
        wait_until(lambda: max(node.disk_bytes() for node in nodes) < 16 << 20, "the space is back")
        wait_until_healthy(nodes)
        self.assertEqual([load(number).status for number in range(3)], [200] * 3)

    def test_a_disk_that_is_too_small_for_its_compactions_can_be_emptied(self):
        node = self.node_on_disk_of("64m")
        with node.connect() as connection:
            for path, value in random_values(120, 1 << 20).items():
                reply = connection.put(path, value)
                self.assertNotIn("does not answer", reply.text)
                if reply.status != 204:
                    time.sleep(0.1)
        self.assertEqual(reply.status, 503)
        dendro("bucket", "drop", "bulk", "--url", node.url)  # Whatever it gets done, a purge must work after it.
        wait_until(lambda: dendro("bucket", "drop", "bulk", "--purge", "--url", node.url).returncode == 0, "it is gone")
        wait_until(lambda: node.disk_bytes() < 8 << 20, "the space is back")

    def test_a_node_that_starts_on_a_full_disk_takes_the_first_drop(self):
        node = self.node_on_disk_of("128m")
        with node.connect() as connection:
            statuses = (connection.put(path, value).status for path, value in random_values(130, 1 << 20).items())
            self.assertEqual(next(status for status in statuses if status != 204), 503)
        node.kill()
        node.start()
        output_of("bucket", "drop", "bulk", "--purge", "--url", node.url)
        wait_until(lambda: node.disk_bytes() < 16 << 20, "the space is back")

    def test_writes_are_refused_while_reads_go_on_and_resume_with_space(self):
        node = self.node_on_disk_of("64m")
        disk = node.folder.parent
        stored = dict(LARGE)
        node.put_all(stored)

        for left in (8 << 20, 0):
            with self.subTest(left=left):
                free = os.statvfs(disk)
                with (disk / "ballast").open("wb") as ballast:
                    os.posix_fallocate(ballast.fileno(), 0, free.f_bavail * free.f_frsize - left)
                for path, value in random_values(100, 100_000, f"left{left}").items():
                    reply = node.put(path, value)
                    if reply.status != 204:
                        break
                    stored[path] = value
                self.assertEqual((reply.status, reply.headers["Retry-After"]), (503, "1"))
                self.assertRegex(reply.text, "full|No space")
                self.assertEqual(node.wrong_among(stored), [])
                (disk / "ballast").unlink()
                wait_until(lambda: node.put(path, value).status == 204, "writes are taken again")
                stored[path] = value
        node.kill()
        node.start()
        self.assertEqual(node.wrong_among(stored), [])


class SpaceTest(unittest.TestCase):
    def test_erased_readings_give_their_space_back_on_an_idle_node(self):
        rows = "".join(f"S,c,{1_446_595_200 + 20 * step},{step * 0.7311 % 1!r}\n" for step in range(300_000))
        with Cluster(1) as cluster:
            node = cluster.nodes[0]
            cluster.run("ingest", "-", "--company", "acme", stdin=f"serial,channel,time,value\n{rows}".encode())
            full = node.disk_bytes()
            cluster.run("company", "drop", "acme", "--purge")
            wait_until(lambda: node.disk_bytes() < full / 4, "the space is back")
