from __future__ import annotations

import random
import threading

from tests.cluster.harness import wait_until
from tests.upgrade.balancer import Balancer
from tests.upgrade.releases import Release
from tests.upgrade.workloads import Workload

PAUSE_SECONDS = 0.05


class Traffic:
    """Runs each workload on a thread. A step writes through one node and checks through another, with any CLI."""

    def __init__(self, workloads: list[Workload], balancer: Balancer, clis: list[Release]) -> None:
        self.steps = {workload: 0 for workload in workloads}
        self._balancer = balancer
        self._clis = clis
        self._failures: list[str] = []
        self._stopping = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=[workload]) for workload in workloads]

    def __enter__(self) -> Traffic:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join()
        assert not self._failures, "\n".join(self._failures)

    def await_round(self) -> None:
        """Waits until each workload has written and read through every node that serves. Fails if one has failed."""
        goals = {workload: steps + 1 + len(self._balancer) for workload, steps in self.steps.items()}
        wait_until(lambda: self._failures or all(self.steps[workload] >= goal for workload, goal in goals.items()),
                   "each workload has used every node")
        assert not self._failures, "a client has failed"

    def _run(self, workload: Workload) -> None:
        chance = random.Random(type(workload).__name__)
        while not self._stopping.wait(PAUSE_SECONDS):
            number = self.steps[workload]
            with self._balancer.pair(number) as (writer, reader):
                try:
                    workload.write(number, writer, chance.choice(self._clis))
                    workload.check(reader, chance.choice(self._clis))
                except Exception as failure:
                    self._failures.append(f"{type(workload).__name__}, writing through {writer} and reading through "
                                          f"{reader}: {type(failure).__name__}: {failure}")
                    return
            self.steps[workload] += 1
