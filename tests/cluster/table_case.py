"""What the tests of tables share."""
import json
from collections.abc import Mapping
from typing import Any

from harness import Reply, SharedClusterTest


class TableTest(SharedClusterTest):
    """Each test has a table of its own, `self.name`."""

    def call(self, method: str, path: str = "", body: Any = None, node: int = 0, table: str = "",
             headers: Mapping[str, str] | None = None) -> Reply:
        text = body if body is None or isinstance(body, bytes) else json.dumps(body)
        return self.cluster.nodes[node].request(method, f"/tables/{table or self.name}{path}", text, headers)

    def must(self, method: str, path: str = "", body: Any = None, **options: Any) -> Any:
        reply = self.call(method, path, body, **options)
        self.assertLess(reply.status, 300, reply.text)
        return reply.json() if reply.body else None

    def refused(self, status: int, text: str, method: str, path: str = "", body: Any = None, **options: Any) -> None:
        reply = self.call(method, path, body, **options)
        self.assertEqual(reply.status, status, reply.text)
        self.assertIn(text, reply.text)

    def define(self, fields: Mapping[str, Any], table: str = "", **settings: Any) -> Any:
        return self.must("PUT", "", {"fields": fields, **settings}, table=table)

    def record(self, key: str, query: str = "", **options: Any) -> dict[str, Any]:
        """Its fields alone."""
        return plain(self.must("GET", f"/records/{key}{query}", **{"node": 1, **options}))

    def find(self, **query: Any) -> list[Any]:
        """All pages."""
        records: list[Any] = []
        while True:
            page = self.must("POST", "/query", query, node=len(records) % 3)
            records += page["records"]
            if "continuation" not in page:
                return records
            query["continuation"] = page["continuation"]


def plain(record: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if not name.startswith("_") and name != "id"}
