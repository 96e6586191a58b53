"""Records what a release leaves on the disk, for tests/cluster/test_released_data.py.

    python3 -m tests.data BINARY NAME

It writes the folder tests/data/NAME:

    folder.tar.xz   a data folder, as kill -9 left it
    folder.jsonl    requests to a node that has started on it, with that release's answers
    backup          a backup of the same data
    backup.jsonl    requests to a new cluster into which it has been restored, likewise
"""
from __future__ import annotations

import argparse
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.cluster.harness import Node
from tests.data import contents, exchanges
from tests.data.exchanges import Exchange
from tests.data.guarded_node import serving
from tests.upgrade.releases import Release


def pack(folder: Path, archive: Path) -> None:
    """Leaves out owners, times, and LevelDB's log of events, which names paths."""
    def anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid = entry.gid = entry.mtime = 0
        entry.uname = entry.gname = ""
        return None if Path(entry.name).name.startswith("LOG") else entry

    with tarfile.open(archive, "w:xz") as tar:
        tar.add(folder, "data", filter=anonymous)


def answered(questions: list[Exchange], node: Node) -> list[Exchange]:
    return [replace(question, answer=question.ask(node)) for question in questions]


def record(release: Release, scratch: Path, output: Path) -> None:
    folder = scratch / "original"
    with serving(folder, release) as node:
        contents.write_first_part(node)
    with serving(folder, release) as node:
        token = contents.write_second_part(node)
        reads = answered(contents.reads_of_folder(node, token), node)
        changes = contents.changes_of_folder(node)
        node.run("backup", output / "backup", "--overwrite")
        node.kill()
    assert any(file.stat().st_size > 0 for file in folder.glob("*.tails")), "the journal is empty"
    pack(folder, output / "folder.tar.xz")

    with serving(folder, release) as node:
        for before, after in zip(reads, answered(reads, node)):
            assert before == after, f"the release answers otherwise after its crash:\n{before}\n{after}"
        exchanges.save(output / "folder.jsonl", reads + answered(changes, node))
    with serving(scratch / "restored", release) as node:
        node.run("restore", output / "backup")
        unstamped = [replace(read, with_stamps=False) for read in contents.reads_of_data()]
        exchanges.save(output / "backup.jsonl", answered(unstamped, node))


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.data", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", type=Path)
    parser.add_argument("name")
    arguments = parser.parse_args()
    output = Path(__file__).parent / arguments.name
    output.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="dendro-") as scratch:
        record(Release(arguments.name, arguments.binary.resolve()), Path(scratch), output)


if __name__ == "__main__":
    main()
