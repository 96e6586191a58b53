"""Compares Dendro's replies with those of a recorded Riak, apart from what differs in every run."""
import email
import email.message
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

OPAQUE_HEADERS = ("x-riak-vclock", "etag", "last-modified")
LITERAL_HEADERS = ("content-encoding", "link", "x-riak-deleted", "location")


class Message:
    """A reply. Header names are in lower case."""

    def __init__(self, status: int, headers: Iterable[tuple[str, str]], body: str) -> None:
        self.status = status
        self.headers = {name.lower(): value for name, value in headers}
        self.body = body
        self.type = self.headers.get("content-type", "")

    def parts(self) -> list[Any]:
        assert self.body.startswith("\r\n--") and self.body.endswith("--\r\n"), "clients need both line ends"
        payload = email.message_from_string(f"Content-Type: {self.type}\r\n\r\n{self.body}").get_payload()
        return payload if isinstance(payload, list) else []

    def objects(self) -> list[Any]:
        """Its JSON, which in a stream is several objects."""
        if self.type.startswith("multipart"):
            return [json.loads(part.get_payload()) for part in self.parts()]
        found, position, text = [], 0, self.body.strip()
        while position < len(text):
            value, position = json.JSONDecoder().raw_decode(text, position)
            found.append(value)
        return found


class Tokens(dict[str, str]):
    """What Dendro sent in place of each of Riak's contexts, tags, dates, continuations and generated keys."""

    def learn(self, theirs: Message, ours: Message) -> None:
        for name in OPAQUE_HEADERS:
            if name in theirs.headers and name in ours.headers:
                self[theirs.headers[name].strip('"')] = ours.headers[name].strip('"')
        if theirs.status == ours.status == 201:
            self[theirs.headers["location"].rpartition("/")[2]] = ours.headers["location"].rpartition("/")[2]
        if theirs.status == ours.status == 300 and theirs.type.startswith("multipart") and theirs.body:
            tags = {part.get_payload(): part["Etag"] for part in ours.parts()}
            self.update({part["Etag"]: tags.get(part.get_payload(), "") for part in theirs.parts()})
        for name in ("context", "continuation"):
            recorded, sent = (re.search(f'"{name}":"([^"]*)"', side.body) for side in (theirs, ours))
            if recorded and sent:
                self[recorded[1]] = sent[1]

    def translate(self, text: str, in_url: bool = False) -> str:
        for theirs in sorted(self, key=len, reverse=True):
            text = text.replace(theirs, quote(self[theirs], safe="") if in_url else self[theirs])
        return text


def _part_summary(part: email.message.Message) -> tuple[list[tuple[str, str]], Any]:
    headers = [(name.lower(), "" if name.lower() in OPAQUE_HEADERS else value) for name, value in part.items()]
    return sorted(headers), part.get_payload()


def _joined(objects: list[Any], ordered: bool) -> Any:
    """The objects of a stream as one, whose lists are sorted unless their order is promised."""
    if len(objects) == 1 and not isinstance(objects[0], dict):
        return objects[0]
    whole: dict[str, Any] = {}
    for each in objects:
        for name, value in each.items():
            if name in ("keys", "buckets", "results"):
                whole.setdefault(name, []).extend(value)
                if not ordered:
                    whole[name].sort(key=str)
            else:
                whole[name] = "" if name in ("context", "continuation") else value
    return whole


def _differences_in_json(theirs: Any, ours: Any) -> set[str]:
    if not isinstance(theirs, dict) or not isinstance(ours, dict):
        return set() if theirs == ours else {"body"}
    found = set()
    if "props" in theirs and "props" in ours:  # Dendro may show more of them.
        wanted, shown = theirs.pop("props"), ours.pop("props")
        found = {name for name in wanted if name not in shown or (shown[name] != wanted[name] and name != "claimant")}
    return found | {name for name in theirs.keys() | ours.keys() if theirs.get(name) != ours.get(name)}


def _differences_in_body(theirs: Message, ours: Message, path: str, tokens: Tokens) -> set[str]:
    if theirs.status == 300 and theirs.type.startswith("multipart"):
        same = sorted(map(_part_summary, theirs.parts())) == sorted(map(_part_summary, ours.parts()))
    elif theirs.status == 300:
        same = re.sub(r"\w{11,}", "", theirs.body) == re.sub(r"\w{11,}", "", ours.body)
    elif theirs.type.startswith(("application/json", "multipart")):
        ordered = "max_results" in path or "pagination_sort" in path
        expected = json.loads(tokens.translate(json.dumps(theirs.objects())))
        return _differences_in_json(_joined(expected, ordered), _joined(ours.objects(), ordered))
    elif theirs.status >= 400:
        same = ours.body.startswith(theirs.body.rstrip("\n"))  # Dendro may say more.
    else:
        same = theirs.body == ours.body
    return set() if same else {"body"}


def differences(theirs: Message, ours: Message, path: str, tokens: Tokens) -> set[str]:
    """The status alone, or else the names of the headers and of the JSON members that differ, and "body"."""
    if theirs.status != ours.status:
        return {str(ours.status)}
    if theirs.status == 405:
        allowed = [set(side.headers["allow"].split(", ")) for side in (theirs, ours)]
        return set() if allowed[0] == allowed[1] else {"allow"}
    if theirs.status >= 400 and theirs.type == "text/html":
        return set()  # Clients ignore the body of a generic error.
    found = {name for name in OPAQUE_HEADERS if name in theirs.headers and name not in ours.headers}
    for name in theirs.headers.keys() | ours.headers.keys():
        if name in LITERAL_HEADERS or name.startswith(("x-riak-meta-", "x-riak-index-")):
            if tokens.translate(theirs.headers.get(name, "")) != ours.headers.get(name, ""):
                found.add(name)
    if theirs.body or theirs.status == 200:
        exact = theirs.status == 200 and "etag" in theirs.headers
        types = [side.type if exact else side.type.partition(";")[0] for side in (theirs, ours)]
        if theirs.type and types[0] != types[1]:
            return found | {"content-type"}
    if not theirs.body:
        return found | ({"body"} if ours.body else set())
    return found | _differences_in_body(theirs, ours, path, tokens)
