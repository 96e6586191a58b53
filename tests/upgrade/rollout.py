"""The operator's part: a cluster of the old release becomes one of the new, a node at a time."""
from __future__ import annotations

import re
import time
from pathlib import Path

from tests.cluster.harness import wait_until
from tests.upgrade.balancer import Balancer
from tests.upgrade.releases import Release, ReleaseNode
from tests.upgrade.traffic import Traffic
from tests.upgrade.workloads import all_workloads, expect

LEVEL_WATCH_SECONDS = 3  # A cluster tries to raise its level every second.


class Rollout:
    def __init__(self, old: Release, new: Release, folder: Path) -> None:
        self.nodes: list[ReleaseNode] = []  # All that it has started.
        self._old, self._new = old, new
        self._folder = folder
        self._members: list[ReleaseNode] = []
        self._balancer = Balancer()
        self._workloads = all_workloads()
        self._traffic = Traffic(self._workloads, self._balancer, [old, new])

    def run(self) -> None:
        newest_level = self._level_of_new_release()
        first = self._found_old_cluster()
        old_level = first.level()
        removed = self._lose_a_member()
        for workload in self._workloads:
            workload.prepare(first)
        with self._traffic:
            self._traffic.await_round()
            self._upgrade_all(old_level, newest_level)
            wait_until(lambda: all(node.level() == newest_level for node in self._members),
                       f"every node is at level {newest_level}")
            self._passed(f"the cluster is at level {newest_level}")
            if newest_level > old_level:
                self._check_that_old_release_is_refused()
            self._expect_refusal(removed, "no longer a member")
        for node in self._members:
            for workload in self._workloads:
                workload.check(node, self._new)
        for node in self._members:
            node.stop()
        print(f"No request failed in {sum(self._traffic.steps.values())} steps, and every node shows every write.")

    def _upgrade_all(self, old_level: int, newest_level: int) -> None:
        """Two nodes take turns as the last old one, so that at least once the node that leads is a new one."""
        first, second, third = self._members
        self._join(self._new)
        self._old.run("ring", "rebalance", "--url", first.url)
        self._passed("a new node has joined the old cluster")
        self._restart(first, self._new)
        self._restart(second, self._new)
        self._check_that_level_stays(old_level, newest_level)
        self._restart(first, self._old)
        self._restart(third, self._new)
        self._check_that_level_stays(old_level, newest_level)
        self._restart(first, self._new)

    def _passed(self, stage: str) -> None:
        self._traffic.await_round()
        print(stage, flush=True)

    def _node(self, release: Release) -> ReleaseNode:
        self.nodes.append(ReleaseNode(self._folder / f"node{len(self.nodes)}", release))
        return self.nodes[-1]

    def _found(self, release: Release) -> ReleaseNode:
        node = self._node(release)
        release.run("init", "--data", node.folder, "--partitions", 16)
        node.start()
        return node

    def _level_of_new_release(self) -> int:
        node = self._found(self._new)
        level = node.level()
        node.stop()
        return level

    def _found_old_cluster(self) -> ReleaseNode:
        first = self._found(self._old)
        self._members.append(first)
        self._balancer.add(first)
        for _ in range(3):
            self._join(self._old)
        self._old.run("ring", "rebalance", "--url", first.url)
        return first

    def _lose_a_member(self) -> ReleaseNode:
        """It is removed while it is down, so it learns of that only from a cluster that has been upgraded since."""
        lost, first = self._members.pop(), self._members[0]
        self._balancer.drain(lost)
        lost.stop()
        wait_until(lambda: self._old.command("ring", "remove", lost.address, "--url", first.url).returncode == 0,
                   f"{lost} counts as down")
        self._old.run("ring", "rebalance", "--url", first.url)
        return lost

    def _join(self, release: Release) -> None:
        node = self._node(release)
        node.start("--join", self._members[0].address)
        self._members.append(node)
        self._admit(node)

    def _take_out(self, node: ReleaseNode) -> None:
        self._balancer.drain(node)
        node.stop()
        self._traffic.await_round()

    def _admit(self, node: ReleaseNode) -> None:
        wait_until(lambda: node.get("/health?strict=true").status == 200, f"{node} is healthy")
        self._balancer.add(node)

    def _bring_back(self, node: ReleaseNode, release: Release) -> None:
        node.release = release
        node.start()
        self._admit(node)

    def _restart(self, node: ReleaseNode, release: Release) -> None:
        self._take_out(node)
        self._bring_back(node, release)
        self._passed(f"restarted {node}")

    def _check_that_level_stays(self, level: int, newest_level: int) -> None:
        time.sleep(LEVEL_WATCH_SECONDS)
        expect("the levels while an old node remains", {node.level() for node in self._members}, {level})
        status = self._new.run("ring", "status", "--url", self._members[0].url).decode()
        expect("whether `ring status` says that the level lags", "at format level" in status, level < newest_level)

    def _check_that_old_release_is_refused(self) -> None:
        member = self._members[-1]
        self._take_out(member)
        member.release = self._old
        self._expect_refusal(member, r"the data folder has format \d+")
        self._bring_back(member, self._new)
        newcomer = self._node(self._old)
        self._expect_refusal(newcomer, r"format level \d+.*upgrade it", "--join", member.address)
        expect("the members", sorted(node["address"] for node in member.get("/ring/status").json()["nodes"]),
               sorted(node.address for node in self._members))
        self._passed("the old release neither starts on an upgraded folder nor joins")

    @staticmethod
    def _expect_refusal(node: ReleaseNode, message: str, *flags: object) -> None:
        node.launch(*flags)
        expect(f"the exit status of {node}", node.exit_status(), 1)
        last_line = node.log.read_text().splitlines()[-1]
        assert re.search(message, last_line), f"{node} does not say why it stops: {last_line}"
