"""Five nodes are killed, frozen and cut apart, while clients add to shared sets and send readings.

DENDRO_STORM_WRITES is how many writes must be acknowledged before the storm ends.
"""
import contextlib
import ctypes
import http.client
import itertools
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
import unittest
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from harness import Cluster, Connection, wait_until

WRITES = int(os.environ.get("DENDRO_STORM_WRITES", 3000))
ADDS_PER_SET = 60
START = 1_446_595_200
CLONE_NEWNET = 0x40000000


def read_set(connection, number):
    """The union of the siblings, and the context. None if the read failed."""
    reply = connection.get(f"/buckets/sets/keys/{number}", {"Accept": "multipart/mixed, */*;q=0.5"})
    if reply.status == 503:
        return None
    assert reply.status in (200, 300, 404), f"{reply.status} {reply.text}"
    return set(re.findall(r"<(\d+)>", reply.text)), reply.headers["X-Riak-Vclock"]


class Client(threading.Thread):
    def __init__(self, storm, write):
        super().__init__()
        self.storm, self.write, self.failure = storm, write, None

    def run(self):
        connections = [Connection(node.port, timeout=0.5) for node in self.storm.nodes]
        try:
            while not self.storm.over:
                connection = random.choice(connections)
                try:
                    for _ in range(20):
                        if not self.write(connection):
                            break
                except (OSError, http.client.HTTPException):
                    connection.close()
        except Exception as failure:
            self.failure = failure
        for connection in connections:
            connection.close()


class Storm:
    def __init__(self, cluster):
        self.nodes = cluster.nodes
        self.over = False
        self.names = itertools.count()
        self.added = []  # (set, element)
        self.sets = {}
        self.readings = []

    def add_to_a_set(self, connection):
        number, element = len(self.added) // ADDS_PER_SET, str(next(self.names))
        known = set(self.sets.setdefault(number, set()))
        read = read_set(connection, number)
        if read is None:
            return False
        elements, context = read
        assert known <= elements, f"a read of set {number} missed {known - elements}"
        reply = connection.put(f"/buckets/sets/keys/{number}", "".join(f"<{each}>" for each in elements | {element}),
                               {"X-Riak-Vclock": context} if context else {})
        assert reply.status in (204, 503), f"{reply.status} {reply.text}"
        if reply.status == 204:
            self.sets[number].add(element)
            self.added.append((number, element))
        return reply.status == 204

    def send_a_reading(self, connection):
        name = next(self.names)
        row = f"S{name % 23},c,{(START + name) * 1000},{name}.5,0"
        reply = connection.request("POST", "/sensors/storm/readings", f"serial,channel,time,value,flags\n{row}\n")
        assert reply.status in (200, 503), f"{reply.status} {reply.text}"
        if reply.status == 200:
            self.readings.append(row)
        return reply.status == 200

    @contextlib.contextmanager
    def killed(self, victims):
        for node in victims:
            node.kill()
        yield
        for node in victims:
            node.start()

    @contextlib.contextmanager
    def frozen(self, victims):
        for node in victims:
            node.send(signal.SIGSTOP)
        yield
        for node in victims:
            node.send(signal.SIGCONT)

    @contextlib.contextmanager
    def cut_off(self, victims):
        """Clients still reach every node. Half of the time, so do the victims."""
        rest = [node for node in self.nodes if node not in victims]
        pairs = [*itertools.product(rest, victims), *itertools.product(victims, rest if random.random() < 0.5 else [])]
        rules = "".join(f"meta skgid {source.group} tcp dport {target.port} drop\n" for source, target in pairs)
        table = f"table ip storm {{\nchain out {{\ntype filter hook output priority 0\n{rules}}}\n}}\n"
        subprocess.run(["nft", "-f", "-"], input=table, text=True, check=True)
        yield
        subprocess.run(["nft", "delete", "table", "ip", "storm"], check=True)


class StormTest(unittest.TestCase):
    def test_no_acknowledged_write_is_lost(self):
        # A network namespace belongs to the thread that makes it, and to the threads and processes which that starts.
        with ThreadPoolExecutor(1) as thread:
            isolated = thread.submit(self.weather_a_storm).result()
        if not isolated:
            self.skipTest("passed with kills and freezes; partitions take root, nftables and a network namespace")

    def weather_a_storm(self):
        isolated = bool(shutil.which("nft")) and ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
        if isolated:
            subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        with Cluster(5, ("--threads", "2")) as cluster:
            # Two clients may both find a set absent, and neither may then overwrite the other.
            cluster.nodes[0].put("/buckets/sets/props", '{"props": {"allow_mult": true}}',
                                 {"Content-Type": "application/json"})
            for index, node in enumerate(cluster.nodes if isolated else []):
                node.stop()
                node.group = 61_000 + index
                node.start()
            storm = Storm(cluster)
            faults = self.rage(storm, [storm.killed, storm.frozen] + [storm.cut_off] * isolated)
            self.check_nothing_is_lost(storm)
        print(f"{len(storm.added):,} adds and {len(storm.readings):,} readings kept through {dict(faults)} ... ",
              end="", file=sys.stderr)
        return isolated

    def rage(self, storm, kinds):
        clients = [Client(storm, write) for write in [storm.add_to_a_set] * 5 + [storm.send_a_reading] * 3]
        faults = Counter()
        for client in clients:
            client.start()
        try:
            for fault in itertools.cycle(kinds):
                if len(storm.added) + len(storm.readings) >= WRITES and len(faults) == len(kinds):
                    return faults
                with fault(random.sample(storm.nodes, random.choice([1, 2]))):
                    time.sleep(random.uniform(1, 3.5))
                faults[fault.__name__] += 1
                goal = len(storm.added) + WRITES // 100
                wait_until(lambda: len(storm.added) > goal or any(each.failure for each in clients), "writes go on")
                self.assertEqual([each.failure for each in clients if each.failure], [])
        finally:
            storm.over = True
            for client in clients:
                client.join()

    def check_nothing_is_lost(self, storm):
        query = "/sensors/storm/readings?format=csv&epoch=ms"
        node = storm.nodes[0]
        wait_until(lambda: node.get("/buckets/sets/keys/0?r=all").status != 503, "the cluster has calmed")
        self.assertEqual(set(storm.readings) - set(node.get(query).text.splitlines()), set())
        with node.connect() as connection:
            for number, elements in storm.sets.items():
                self.assertEqual(elements - read_set(connection, number)[0], set(), f"lost from set {number}")
