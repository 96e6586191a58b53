"""Requests with the answers that a release gave, in a form that does not depend on the machine or the day."""
from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from tests.cluster.harness import Node

HEADERS = ("content-type", "etag", "last-modified", "link", "x-riak-")
# What a write makes up anew each time.
STAMPS = {"etag", "last-modified", "x-riak-vclock", "context", "vtag", "modified", "continuation"}
CIRCUMSTANCES = {"kept_from", "claimant", "operation", "undo_until"}  # These follow the date, and the node's port.
LONGEST_BODY = 4000


@dataclass
class Exchange:
    method: str
    path: str
    body: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    with_stamps: bool = True  # False once the data has been written again.
    answer: Any = None

    def ask(self, node: Node) -> Any:
        reply = node.request(self.method, self.path, self.body and self.body.encode(), self.headers)
        headers = {name.lower(): value for name, value in reply.headers.items() if name.lower().startswith(HEADERS)}
        body: Any = reply.body.decode(errors="backslashreplace")
        if len(reply.body) > LONGEST_BODY:
            body = f"{len(reply.body)} bytes with the SHA-256 {hashlib.sha256(reply.body).hexdigest()}"
        elif reply.body and headers.get("content-type", "").startswith("application/json"):
            body = reply.json()
        answer = {"status": reply.status, "headers": headers, "body": body}
        return _without(answer, CIRCUMSTANCES if self.with_stamps else CIRCUMSTANCES | STAMPS)


def _without(value: Any, names: set[str]) -> Any:
    if isinstance(value, list):
        return [_without(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {name: _without(member, names) for name, member in value.items() if name not in names}
    if "siblings" in kept:  # Their order follows from their stamps.
        kept["siblings"].sort(key=lambda sibling: json.dumps(sibling, sort_keys=True))
    return kept


def save(path: Path, exchanges: list[Exchange]) -> None:
    path.write_text("".join(json.dumps(asdict(exchange)) + "\n" for exchange in exchanges))


def load(path: Path) -> list[Exchange]:
    return [Exchange(**json.loads(line)) for line in path.read_text().splitlines()]
