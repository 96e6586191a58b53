"""Clients of every kind. Each is the only writer of its data, so it knows exactly what a read must show."""
from __future__ import annotations

import json
import re
import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from tests.cluster.harness import Node, Reply
from tests.upgrade.releases import Release, ReleaseNode

MIDNIGHT = 1_705_276_800


def ask(node: Node, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None,
        status: int | None = None) -> Reply:
    """Bytes and text go as they are, and anything else as JSON. Without `status`, any success will do."""
    plain = body is None or isinstance(body, (bytes, str))
    content_type = "text/plain" if plain else "application/json"
    reply = node.request(method, path, body if plain else json.dumps(body),
                         {"Content-Type": content_type, **(headers or {})})
    assert reply.status == status if status else reply.status < 300, (
        f"{method} {node.url}{path}: {reply.status} {reply.body[:500]!r}")
    return reply


def get_json(node: Node, path: str) -> Any:
    return ask(node, "GET", path).json()


def expect(what: str, found: object, wanted: object) -> None:
    assert found == wanted, f"{what}: found {found!r:.500}, and not {wanted!r:.500}"


def readings_in(csv: bytes) -> list[tuple[str, int, float]]:
    """Of a query with `epoch=s`: each reading's serial, time and value."""
    rows = (line.split(",") for line in csv.decode().splitlines()[1:])
    return [(serial, int(time), float(value)) for serial, _, time, value, _ in rows]


class Workload(ABC):
    def prepare(self, node: Node) -> None:
        """Makes the settings that it needs."""

    @abstractmethod
    def write(self, number: int, node: Node, cli: Release) -> None:
        """The numbers count from 0."""

    @abstractmethod
    def check(self, node: Node, cli: Release) -> None:
        """Fails unless the node shows the effect of all writes so far."""


class Objects(Workload):
    """Values of all sizes that are overwritten and deleted, with their listing and index."""

    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}

    def write(self, number: int, node: Node, cli: Release) -> None:
        key = f"{number % 23:02}"
        path = f"/buckets/objects/keys/{key}"
        if number % 5 == 4 and key in self._values:
            ask(node, "DELETE", path)
            del self._values[key]
            return
        value = random.Random(number).randbytes(300_000 if number % 16 == 3 else 1 + number % 100)
        if number % 3 == 0:
            cli.run("put", "objects", key, "--index", f"size_int={len(value)}", "--url", node.url, stdin=value)
        else:
            ask(node, "PUT", path, value, {"X-Riak-Index-size_int": str(len(value))})
        self._values[key] = value

    def check(self, node: Node, cli: Release) -> None:
        expect("keys whose values differ", node.wrong_among(
            {f"/buckets/objects/keys/{key}": value for key, value in self._values.items()}), [])
        expect("keys", cli.run("keys", "objects", "--url", node.url).decode().split(), sorted(self._values))
        by_size = sorted(self._values, key=lambda key: (len(self._values[key]), key))
        expect("index", get_json(node, "/buckets/objects/index/size_int/0/1000000")["keys"], by_size)


class Conditions(Workload):
    """Each write builds on the tag or the context that another node gave."""

    guarded = "/buckets/conditions/keys/guarded"
    shared = "/buckets/siblings/keys/shared"

    def __init__(self) -> None:
        self._condition = {"If-None-Match": "*"}
        self._context: dict[str, str] = {}
        self._last = ""

    def prepare(self, node: Node) -> None:
        node.set_props("/buckets/siblings", allow_mult=True)

    def write(self, number: int, node: Node, cli: Release) -> None:
        self._last = str(number)
        ask(node, "PUT", self.guarded, self._last, self._condition)
        ask(node, "PUT", self.guarded, "too late", self._condition, status=412)
        for side in "ab":
            ask(node, "PUT", self.shared, self._last + side, self._context)

    def check(self, node: Node, cli: Release) -> None:
        reply = ask(node, "GET", self.guarded)
        expect("the guarded value", reply.text, self._last)
        self._condition = {"If-Match": reply.headers["ETag"]}
        shared = json.loads(cli.run("get", "siblings", "shared", "--json", "--url", node.url))
        expect("siblings", sorted(each["value"] for each in shared["siblings"]), [self._last + "a", self._last + "b"])
        self._context = {"X-Riak-Vclock": shared["context"]}


class Datatypes(Workload):
    """A map with a counter and a set, and a list. Their members are long, so that both come to have parts."""

    map = "/types/maps/buckets/b/datatypes/k"
    queue = "/types/lists/buckets/b/datatypes/k"

    def __init__(self) -> None:
        self._count = 0
        self._members: list[str] = []

    def prepare(self, node: Node) -> None:
        node.set_props("/types/maps", datatype="map")
        node.set_props("/types/lists", datatype="list")

    def write(self, number: int, node: Node, cli: Release) -> None:
        member = f"{number:06}" + "." * 500
        ask(node, "POST", self.map, {"update": {"n_counter": 1, "all_set": {"add": member}}})
        ask(node, "POST", self.queue, {"push_back": member})
        self._count += 1
        self._members.append(member)
        if number % 3 == 2:
            oldest = self._members.pop(0)
            ask(node, "POST", self.map, {"update": {"all_set": {"remove": oldest}}})
            expect("the popped item", ask(node, "POST", self.queue, {"pop_front": 1}).json()["popped"], [oldest])

    def check(self, node: Node, cli: Release) -> None:
        expect("the map", get_json(node, self.map)["value"], {"n_counter": self._count, "all_set": self._members})
        expect("the list", get_json(node, self.queue)["value"], self._members)


class LiveReadings(Workload):
    """They are in the nodes' journals when those stop."""

    serials = [f"pump{index}" for index in range(5)]

    def __init__(self) -> None:
        self._count = 0

    def write(self, number: int, node: Node, cli: Release) -> None:
        lines = "".join(f"{serial} flow={number / 4} {MIDNIGHT + number}\n" for serial in self.serials)
        ask(node, "POST", "/write?db=live&precision=s", lines)
        self._count = number + 1

    def check(self, node: Node, cli: Release) -> None:
        found = readings_in(ask(node, "GET", "/sensors/live/readings?format=csv&epoch=s").body)
        expect("live readings", found,
               [(serial, MIDNIGHT + number, number / 4) for serial in self.serials for number in range(self._count)])


class BulkReadings(Workload):
    """Files that overlap and replace each other, and erases."""

    def __init__(self) -> None:
        self._values: dict[int, float] = {}

    def write(self, number: int, node: Node, cli: Release) -> None:
        chance = random.Random(number)
        first = MIDNIGHT + 60 * chance.randrange(3000)
        times = range(first, first + 60 * 1000, 60)
        if number % 5 == 4:
            cli.run("erase", "--company", "bulk", "--serial", "S", "--from", 1000 * times.start,
                    "--to", 1000 * times.stop, "--url", node.url)
            self._values = {time: value for time, value in self._values.items() if time not in times}
            return
        values = {time: chance.randrange(10_000) / 8 for time in times}
        csv = "serial,channel,time,value\n" + "".join(f"S,c,{time},{value}\n" for time, value in values.items())
        if number % 3 == 2:
            ask(node, "POST", "/sensors/bulk/readings?replace=true", csv)
        else:
            cli.run("ingest", "-", "--company", "bulk", "--replace", "--url", node.url, stdin=csv.encode())
        self._values.update(values)

    def check(self, node: Node, cli: Release) -> None:
        found = readings_in(cli.run("query", "--company", "bulk", "--epoch", "s", "--url", node.url))
        expect("readings", found, [("S", time, value) for time, value in sorted(self._values.items())])
        [series] = get_json(node, "/sensors/bulk/readings?every=1d&stats=count,sum")["series"]
        expect("the days' counts and sums", [sum(row[column] for row in series["rows"]) for column in (1, 2)],
               [len(self._values), sum(self._values.values())])


class Tables(Workload):
    """Records with an index, an alias, a set and a counter, over HTTP and by import and export."""

    def __init__(self) -> None:
        self._records: dict[str, dict[str, Any]] = {}

    def prepare(self, node: Node) -> None:
        ask(node, "PUT", "/tables/things", {"history": {"versions": 3}, "fields": {
            "number": {"type": "integer", "index": True}, "sim": {"type": "string", "alias": True},
            "tags": {"type": "set"}, "visits": {"type": "counter"}, "note": {"type": "string"}}})

    def write(self, number: int, node: Node, cli: Release) -> None:
        id = f"r{number % 7}"
        path = f"/tables/things/records/{id}"
        if number % 5 == 4 and id in self._records:
            ask(node, "DELETE", path)
            del self._records[id]
            return
        ask(node, "PATCH", path + "?upsert=true",
            {"number": number, "sim": f"sim{number}", "tags": {"add": f"{number:06}"}, "visits": {"increment": 1}})
        cli.run("import", "things", "-", "--url", node.url, stdin=f"id,note\n{id},note{number}\n".encode())
        before = self._records.pop(id, {"tags": [], "visits": 0})
        self._records[id] = {"id": id, "number": number, "sim": f"sim{number}", "note": f"note{number}",
                             "tags": [*before["tags"], f"{number:06}"], "visits": before["visits"] + 1}

    def check(self, node: Node, cli: Release) -> None:
        def fields(record: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in record.items() if not name.startswith("_")}

        by_number = list(self._records.values())
        found = ask(node, "POST", "/tables/things/query", {"match": {"number": {"gte": 0}}, "sort": ["number"]})
        expect("the query", [fields(record) for record in found.json()["records"]], by_number)
        exported = cli.run("export", "things", "--format", "jsonl", "--url", node.url).splitlines()
        expect("the export", {record["id"]: fields(record) for record in map(json.loads, exported)}, self._records)
        named = get_json(node, f"/tables/things/records/{by_number[-1]['sim']}?by=sim")
        expect("the record of an alias", fields(named), by_number[-1])


class Settings(Workload):
    """Each change has a node propose the whole cluster document anew."""

    def __init__(self) -> None:
        self._last = 0

    def write(self, number: int, node: Node, cli: Release) -> None:
        self._last = 1000 + number
        cli.run("bucket", "set", "configured", f"ttl={self._last}", "--url", node.url)
        ask(node, "PUT", f"/companies/configured?retention={self._last}d")
        ask(node, "PUT", "/tables/configured", {"fields": {"n": {"type": "integer", "max": self._last}}})

    def check(self, node: Node, cli: Release) -> None:
        expect("the ttl", get_json(node, "/buckets/configured/props")["props"]["ttl"], self._last)
        retentions = {each["company"]: each["retention"] for each in get_json(node, "/companies")}
        expect("the retention", retentions["configured"], f"{self._last}d")
        expect("the field's rule", get_json(node, "/tables/configured")["fields"]["n"]["max"], self._last)
        assert node.address in cli.run("ring", "status", "--url", node.url).decode()


class Backups(Workload):
    """A backup of everything is taken through one node, and a bucket of it is restored through another."""

    path = "/buckets/saved/keys/k"

    def __init__(self) -> None:
        self._backup = b""
        self._last = ""

    def write(self, number: int, node: Node, cli: Release) -> None:
        self._last = str(number)
        ask(node, "PUT", self.path, self._last)
        self._backup = self._run(node, cli, "backup", "-")

    def check(self, node: Node, cli: Release) -> None:
        ask(node, "PUT", self.path, "a mistake")
        self._run(node, cli, "restore", "-", "--bucket", "saved", stdin=self._backup)
        expect("the restored value", ask(node, "GET", self.path).text, self._last)

    @staticmethod
    def _run(node: Node, cli: Release, *arguments: object, stdin: bytes = b"") -> bytes:
        """Once the level has risen, the old command refuses the cluster's backups, and the node's own is used."""
        outcome = cli.command(*arguments, "--url", node.url, stdin=stdin)
        if outcome.returncode == 0:
            return outcome.stdout
        assert isinstance(node, ReleaseNode) and node.release is not cli, outcome.stderr
        assert re.search(rb"the backup has format \d+", outcome.stderr), outcome.stderr
        return node.release.run(*arguments, "--url", node.url, stdin=stdin)


def all_workloads() -> list[Workload]:
    return [Objects(), Conditions(), Datatypes(), LiveReadings(), BulkReadings(), Tables(), Settings(), Backups()]
