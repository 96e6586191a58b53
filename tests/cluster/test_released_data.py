"""The data folders and backups of earlier releases, in tests/data, and those of releases to come."""
import sys
import tarfile
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

import plyvel

from harness import DENDRO, ROOT

sys.path.append(str(ROOT))
from tests.data import exchanges  # noqa: E402
from tests.data.guarded_node import GuardedNode, serving  # noqa: E402
from tests.upgrade.releases import Release  # noqa: E402

CURRENT = Release("current", DENDRO)
RELEASES = sorted(file.parent for file in (ROOT / "tests" / "data").glob("*/folder.tar.xz"))


def contents_of(folder):
    """The rows and the journal. LevelDB rearranges its files whenever it opens them."""
    with closing(plyvel.DB(str(folder / "db"))) as database:
        return dict(database), {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


def as_of_now(release, exchange):
    """The recorded answer, with the changes that the changelog names."""
    answer = exchange.answer
    if release.name != "c79afbc" or (exchange.method, exchange.path) != ("POST", "/sensors/acme/readings?time_unit=s"):
        return answer
    problems = answer["body"]["problems"]
    kind = {"count": len(problems), "lines": [each["line"] for each in problems], "message": problems[0]["message"]}
    return answer | {"body": answer["body"] | {"erased": 0, "kinds": [kind]}}


class ReleasedDataTest(unittest.TestCase):
    maxDiff = None

    def setUp(self):
        self.assertTrue(RELEASES)

    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="dendro-")))

    def unpack(self, release):
        scratch = self.scratch()
        with tarfile.open(release / "folder.tar.xz") as tar:
            tar.extractall(scratch)
        return scratch / "data"

    def assert_answers(self, node, file):
        recorded = exchanges.load(file)
        self.assertTrue(recorded)
        for exchange in recorded:
            with self.subTest(f"{exchange.method} {exchange.path}"):
                self.assertEqual(exchange.ask(node), as_of_now(file.parent, exchange))

    def test_a_folder_answers_as_under_its_own_release(self):
        for release in RELEASES:
            with self.subTest(release.name), serving(self.unpack(release), CURRENT) as node:
                self.assert_answers(node, release / "folder.jsonl")

    def test_a_folder_answers_the_same_after_a_second_start(self):
        for release in RELEASES:
            with self.subTest(release.name), serving(self.unpack(release), CURRENT) as node:
                node.kill()
                node.start()
                self.assert_answers(node, release / "folder.jsonl")

    def test_a_backup_restores_as_under_its_own_release(self):
        for release in RELEASES:
            with self.subTest(release.name), serving(self.scratch() / "new", CURRENT) as node:
                node.run("restore", release / "backup")
                self.assert_answers(node, release / "backup.jsonl")

    def test_a_folder_of_a_later_format_is_refused_and_left_as_it_is(self):
        folder = self.unpack(RELEASES[0])
        with closing(plyvel.DB(str(folder / "db"))) as database:
            database.put(b"mformat", b"99")
        before = contents_of(folder)
        node = GuardedNode(folder, CURRENT)
        self.addCleanup(node.kill)
        for flags in ((), ("--accept-loss",)):
            with self.subTest(flags):
                node.log.unlink(missing_ok=True)
                node.launch(*flags)
                self.assertEqual(node.exit_status(), 1)
                self.assertRegex(node.log.read_text(), "the data folder has format 99.*newer release")
                self.assertTrue(contents_of(folder) == before)

    def test_a_backup_of_a_later_format_is_refused_and_nothing_is_restored(self):
        backup = (RELEASES[0] / "backup").read_bytes()
        later = backup[:8] + (99).to_bytes(4, "big") + backup[12:]
        refusal = "the backup has format 99.*newer release"
        with serving(self.scratch() / "new", CURRENT) as node:
            for command in (("backup", "--inspect", "-"), ("restore", "-", *node.reach)):
                result = CURRENT.command(*command, stdin=later)
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr.decode(), refusal)
            reply = node.request("POST", "/restore", later)
            self.assertEqual(reply.status, 400)
            self.assertRegex(reply.text, refusal)
            self.assertEqual(node.get("/buckets?buckets=true").json(), {"buckets": []})
            self.assertEqual(node.get("/companies").json(), [])
