"""Writes every kind of value into a node, and says which requests show it all.

Whatever can expire does so a century after it was written.
"""
from __future__ import annotations

import json
import random
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from tests.cluster.harness import Node, Reply, bearer
from tests.data.exchanges import Exchange

CENTURY = "36500d"
JSON = {"Content-Type": "application/json"}
MIDNIGHT = 1_705_276_800  # Of 2024-01-15.
DAY = 86_400

DATATYPES: dict[str, list[object]] = {
    "counter": [5, {"decrement": 2}, {"increment": 10**30}],
    "set": [{"add_all": ["a", "b", "c"]}, {"remove": "b"}],
    "gset": [{"add": "x"}, {"add_all": ["y", "z"]}],
    "hll": [{"add_all": [str(number) for number in range(100)]}],
    "list": [{"push_back": ["b", "c", "d"]}, {"push_front": "a"}, {"pop_back": 1}],
    "map": [{"update": {"n_counter": 3, "name_register": "Ann", "on_flag": "enable", "old_flag": "enable",
                        "tags_set": {"add": "t"}, "seen_gset": {"add": "g"}, "in_map": {"update": {"n_counter": 1}}}},
            {"remove": ["old_flag"]}],
}
SITES = {"id": "code", "ttl": CENTURY, "keep_deletes": CENTURY, "fields": {
    "code": {"type": "integer"}, "city": {"type": "string", "required": True}}}
DEVICES: dict[str, Any] = {"id": "serial", "history": {"versions": 10}, "keep_deletes": CENTURY, "fields": {
    "state": {"type": "string", "enum": ["stock", "deployed"], "default": "stock", "index": True},
    "sim": {"type": "string", "alias": True, "pattern": "[0-9]+"},
    "site": {"type": "integer", "references": "sites", "min": 1, "max": 99},
    "gain": {"type": "float", "group": "billing"},
    "active": {"type": "boolean"},
    "checked": {"type": "time"},
    "extra": {"type": "json"},
    "tags": {"type": "set", "index": True},
    "log": {"type": "list"},
    "visits": {"type": "counter"}}}
PAGED_QUERY = {"match": {"state": ["stock", "deployed"]}, "limit": 1}


def send(node: Node, method: str, path: str, body: object = None, headers: dict[str, str] | None = None) -> Reply:
    """Text goes as it is, and anything else as JSON. The request must succeed."""
    if isinstance(body, str):
        reply = node.request(method, path, body.encode(), {"Content-Type": "text/plain", **(headers or {})})
    else:
        reply = node.request(method, path, None if body is None else json.dumps(body), JSON)
    assert reply.status < 300, f"{method} {path}: {reply.status} {reply.text}"
    return reply


def datatype_path(datatype: str, key: str = "small") -> str:
    return f"/types/{datatype}s/buckets/values/datatypes/{key}"


def write_objects(node: Node) -> None:
    node.set_props("/buckets/carts", allow_mult=True, n_val=2, r="one")
    node.set_props("/types/sessions", ttl=CENTURY, last_write_wins=True, allow_mult=False)
    node.set_props("/types/sessions/buckets/web", w="all")
    node.set_props("/types/cache", backend="memory", memory_limit="1MiB")
    for age, name in enumerate(("ann", "bob", "cy", "d%C3%A9e%00", "gone")):
        send(node, "PUT", f"/buckets/people/keys/{name}", f"about {name}", {
            "X-Riak-Meta-Owner": "me", "X-Riak-Index-age_int": str(10 * age - 10),
            "X-Riak-Index-city_bin": "Oslo, Bergen", "Link": '</buckets/people/keys/ann>; riaktag="friend"'})
    send(node, "DELETE", "/buckets/people/keys/gone")
    send(node, "PUT", "/buckets/files/keys/large", "".join(f"line {line % 7}\n" for line in range(90_000)))
    send(node, "POST", "/buckets/files/batch", {"put": [{"key": "binary", "value_base64": "AP8AgA=="}]})
    send(node, "PUT", "/buckets/carts/keys/both", "first", {"X-Riak-Index-item_bin": "apple"})
    send(node, "PUT", "/types/sessions/buckets/web/keys/lasting", "for a century")
    send(node, "POST", "/buckets/carts/counters/visits", "7")


def write_datatypes(node: Node) -> None:
    for datatype, operations in DATATYPES.items():
        node.set_props(f"/types/{datatype}s", datatype=datatype)
        for operation in operations:
            send(node, "POST", datatype_path(datatype), operation)
    long_texts = [f"{number:03}" + "." * 200 for number in range(200)]  # Enough to be stored as parts.
    send(node, "POST", datatype_path("set", "large"), {"add_all": long_texts})
    send(node, "POST", datatype_path("set", "large"), {"remove": long_texts[7]})
    send(node, "POST", datatype_path("list", "large"), {"push_back": long_texts})


def write_readings(node: Node) -> None:
    chance = random.Random(1)
    # By channel: the unit, the interval and the values, each of which packs in another way.
    channels = {
        "tilt": ("deg", 5, [round(step / 100 + chance.random() / 10, 2) for step in range(1500)]),
        "noise": ("dB", 3600, [chance.random() for _ in range(60)]),
        "mode": ("", 60, [chance.choice((0.1, 1e9, -7 / 3)) for _ in range(200)]),
        "raw": ("V", 60, [chance.randrange(4096) / 2**30 for _ in range(200)]),
    }
    header = "serial,channel,time,value,flags,unit\n"
    readings = "/sensors/acme/readings"
    send(node, "PUT", f"/companies/acme?timezone=Europe/Oslo&retention={CENTURY}")
    send(node, "POST", readings, header + "".join(
        f"Pier-3,{channel},{MIDNIGHT + step * interval},{value!r},{step % 50 // 49 * 4},{unit}\n"
        for channel, (unit, interval, values) in channels.items() for step, value in enumerate(values)))
    send(node, "POST", readings, header + "Pier-3,tilt,2024-01-15T00:00:02.000000001Z,-0.0,4294967295,deg\n")
    send(node, "POST", readings, header + f"Pier-3,tilt,{MIDNIGHT + 8000},0.5,0,rad\n")
    send(node, "POST", readings + "?replace=true", header + f"Pier-3,tilt,{MIDNIGHT + 10},99.5,1,deg\n")
    send(node, "DELETE", readings + "?serial=Pier-3&channel=tilt&from=2024-01-15T00:01:00Z&to=2024-01-15T00:02:00Z")
    send(node, "DELETE", readings + "?serial=Pier-3&channel=noise&from=2024-01-16T00:00:00Z&to=2024-01-17T00:00:00Z")


def write_live_readings(node: Node, seconds: range) -> None:
    for second in seconds:
        lines = (f"pump,site={site} flow={second / 4},on=true {MIDNIGHT + second}\n" for site in "ab")
        send(node, "POST", "/write?db=live&precision=s", "".join(lines))


def change_record(node: Node, method: str, record: str, day: int, fields: object = None) -> None:
    send(node, method, f"/tables/devices/records/{record}?time=2024-02-{day:02}&source=day{day}", fields)


def write_tables(node: Node) -> None:
    send(node, "PUT", "/tables/sites", SITES)
    send(node, "PUT", "/tables/devices", {**DEVICES, "fields": {**DEVICES["fields"], "dropped": {"type": "string"}}})
    send(node, "PUT", "/tables/sites/records/7", {"city": "Oslo"})
    change_record(node, "PUT", "A", 1, {
        "state": "deployed", "sim": "4701", "site": 7, "gain": -0.1, "active": True, "dropped": "soon",
        "checked": "2024-01-15T08:00:00.000000001Z", "extra": {"deep": [1, None, 12345678901234567890123]},
        "tags": ["rail", "tilt"], "log": ["made"], "visits": 40})
    change_record(node, "PUT", "B", 1, {"sim": "4702", "tags": ["tilt"]})
    change_record(node, "PUT", "C", 1, {"sim": "4703"})
    change_record(node, "PATCH", "A", 2, {"tags": {"add": "wet", "remove": "rail"}, "log": {"append": "sold"},
                                          "visits": {"increment": 2}, "active": None})
    change_record(node, "DELETE", "C", 3)
    send(node, "PUT", "/tables/devices?drop_fields=true", DEVICES)


def write_first_part(node: Node) -> None:
    """What the node's next start moves into LevelDB's tables and into chunks."""
    write_objects(node)
    write_datatypes(node)
    write_readings(node)
    write_live_readings(node, range(10))
    write_tables(node)


def write_second_part(node: Node) -> str:
    """What is left in LevelDB's log and in the journal. Returns a token."""
    send(node, "PUT", "/buckets/carts/keys/both", "second", {"X-Riak-Index-item_bin": "pear"})
    send(node, "POST", datatype_path("counter"), 1)
    change_record(node, "PATCH", "A", 4, {"visits": {"increment": 3}, "log": {"remove": "made"}})
    write_live_readings(node, range(10, 20))
    for step in range(3):
        row = f"Pier-3,tilt,{MIDNIGHT + 3 * DAY + 5 * step},{step}.5,{step},deg\n"
        send(node, "POST", "/sensors/acme/readings", "serial,channel,time,value,flags,unit\n" + row)
    send(node, "PUT", "/roles/support", {"grants": [{"company": "acme", "rights": ["read"]}]})
    grants = [{"table": "devices", "groups": ["billing"], "rights": ["read"]}, {"bucket": "peo*", "rights": ["read"]}]
    token = {"roles": ["support"], "grants": grants, "label": "help desk", "expires_in": CENTURY, "rate": 1000}
    return str(send(node, "POST", "/tokens", token).json()["token"])


def post(path: str, body: object) -> Exchange:
    return Exchange("POST", path, json.dumps(body), JSON)


def reads_of_data() -> list[Exchange]:
    """Of all that a backup holds."""
    paths = [
        "/types", "/buckets?buckets=true", "/buckets/carts/props", "/types/sessions/buckets/web/props",
        "/types/cache/props", "/types/hlls/props", "/buckets/people/keys?keys=true&encoding=url",
        "/buckets/people/keys/ann", "/buckets/people/keys/d%C3%A9e%00", "/buckets/people/keys/gone",
        "/buckets/people/index/age_int/-10/20?return_terms=true", "/buckets/people/index/city_bin/Bergen",
        "/buckets/carts/index/item_bin/a/z?return_terms=true", "/buckets/files/keys/large",
        "/buckets/files/keys/binary", "/types/sessions/buckets/web/keys/lasting", "/buckets/carts/counters/visits",
        *map(datatype_path, DATATYPES),
        *(datatype_path(datatype, "large") + "?include_context=false" for datatype in ("set", "list")),
        "/companies", "/sensors/acme/series", "/sensors/acme/latest", "/sensors/live/series",
        "/sensors/acme/readings?format=csv", "/sensors/live/readings?format=csv",
        "/sensors/acme/readings?channel=tilt&to=2024-01-15T00:00:20Z",
        "/sensors/acme/readings?every=1d&stats=count,min,max&format=csv",
        "/tables", "/tables/devices", "/tables/sites", "/tables/sites/records/7",
        "/tables/devices/records/A?stamps=true", "/tables/devices/records/A/history", "/tables/devices/records/C",
        "/tables/devices/records/C?as_of=2024-02-02", "/tables/devices/records/4702?by=sim",
        "/tables/devices/records/4703?by=sim", "/tables/devices/export"]
    return [*(Exchange("GET", path) for path in paths), post("/buckets/carts/batch", {"get": ["both"]}),
            post("/tables/devices/query", {"match": {"tags": "tilt"}, "fields": ["site"], "expand": "site",
                                           "explain": True})]


def reads_of_folder(node: Node, token: str) -> list[Exchange]:
    """Also of what only a data folder keeps: tokens, and the meaning of continuations."""
    index = "/buckets/people/index/age_int/-10/99?max_results=2"
    index_page = send(node, "GET", index).json()
    table_page = send(node, "POST", "/tables/devices/query", PAGED_QUERY).json()
    as_token = ("/whoami", "/sensors/acme/latest", "/sensors/live/latest", "/tables/devices/records/A",
                "/buckets/people/keys/bob", "/buckets/files/keys/binary")
    return [*reads_of_data(), Exchange("GET", "/tokens"), Exchange("GET", "/roles"),
            *(Exchange("GET", path, headers=bearer(token)) for path in as_token),
            Exchange("GET", f"{index}&continuation={quote(index_page['continuation'])}"),
            post("/tables/devices/query", {**PAGED_QUERY, "continuation": table_page["continuation"]})]


def changes_of_folder(node: Node) -> list[Exchange]:
    """Writes that build on the stored state, or on a context from before, each with a read of its effect."""
    cart, members = "/buckets/carts/keys/both", datatype_path("set")
    clock = node.get(cart).headers["X-Riak-Vclock"]
    context = node.get(members).json()["context"]
    rows = "".join(f"Pier-3,tilt,{MIDNIGHT + second},1\n" for second in (10, 65, 3 * DAY))
    changes = [
        Exchange("PUT", cart, "merged", {"Content-Type": "text/plain", "X-Riak-Vclock": clock}), Exchange("GET", cart),
        post(members, {"add": "c"}), post(members, {"remove_all": ["a", "c"], "context": context}),
        Exchange("GET", members), post(datatype_path("counter") + "?returnbody=true", 1),
        Exchange("POST", "/sensors/acme/readings?time_unit=s", "serial,channel,time,value\n" + rows),
        Exchange("GET", "/sensors/acme/readings?channel=tilt&from=2024-01-15T00:00:55Z&to=2024-01-15T00:02:01Z"),
        Exchange("PUT", "/tables/devices/records/D?time=2024-02-05", '{"sim": "4701"}', JSON),
        Exchange("PUT", "/tables/devices/records/D?time=2024-02-05", '{"sim": "4703"}', JSON),
        Exchange("PATCH", "/tables/devices/records/A?time=2024-02-05", '{"visits": {"increment": 1}}', JSON),
        Exchange("PUT", "/tables/devices/records/C?time=2024-02-02", "{}", JSON),
        Exchange("GET", "/tables/devices/export")]
    return [replace(change, with_stamps=False) for change in changes]
