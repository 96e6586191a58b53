"""Upgrades a loaded cluster from an older binary to $DENDRO, or build/dendro, one node at a time.

It fails if any request fails, or if anything that was acknowledged is not read back.
"""
import argparse
import tempfile
from pathlib import Path

from tests.cluster.harness import DENDRO
from tests.upgrade.releases import Release
from tests.upgrade.rollout import Rollout


def main() -> None:
    parser = argparse.ArgumentParser("python3 -m tests.upgrade", description=__doc__)
    parser.add_argument("old_binary", type=Path)
    old = Release("old", parser.parse_args().old_binary.resolve())
    with tempfile.TemporaryDirectory(prefix="dendro-") as folder:
        rollout = Rollout(old, Release("new", DENDRO), Path(folder))
        try:
            rollout.run()
        except Exception:
            for node in rollout.nodes:
                if node.log.exists():
                    print(f"The log of {node} ends:", *node.log.read_text().splitlines()[-10:], sep="\n  ")
            raise
        finally:
            for node in rollout.nodes:
                if node.process is not None:
                    node.process.kill()
                    node.process.wait()


if __name__ == "__main__":
    main()
