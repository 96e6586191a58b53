"""Queries of tables, held to a plain model; rights to groups of fields; and measuring points."""
import json
import operator
import random

from harness import SharedClusterTest, bearer, counts_in
from table_case import TableTest, plain

WORDS = ["", "a", "a\0", "ab", "Ab ba", "b", "Ørn", "ørn sø"]
CHOICES = {"word": WORDS, "plan": WORDS, "n": [-2**63, -257, -1, 0, 1, 256, 2**62], "x": [-1e300, -0.5, 0.0, 2.5],
           "on": [False, True], "tags": WORDS, "log": WORDS}
TYPES = {"word": "string", "plan": "string", "n": "integer", "x": "float", "on": "boolean", "tags": "set",
         "log": "list"}
BOUNDS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}


def random_record(dice):
    record = {}
    for name, choices in CHOICES.items():
        many = dice.choices(choices, k=dice.randrange(4))
        if dice.random() < 0.8:
            record[name] = sorted(set(many)) if name == "tags" else many if name == "log" else dice.choice(choices)
    return record


def random_condition(dice, name):
    choices = CHOICES.get(name) or [f"r{n}" for n in range(0, 300, 7)]
    some = dice.sample(choices, dice.randrange(3))
    kinds = [dice.choice(choices), some, some + [None], None, {"any": some}, {"all": some[:2] or choices[:1]},
             {bound: dice.choice(choices) for bound in dice.sample(list(BOUNDS), dice.randint(1, 2))}]
    if isinstance(choices[0], str):
        kinds += [{"prefix": dice.choice(choices)[:dice.randrange(3)]}, {"text": dice.choice(["B", "ØRN", "ba AB"])}]
    condition = dice.choice(kinds)
    return {"not": condition} if dice.random() < 0.15 else condition


def meets(value, condition):
    terms = value if isinstance(value, list) else [] if value is None else [value]
    if not isinstance(condition, dict):
        wanted = condition if isinstance(condition, list) else [condition]
        return None in wanted if value is None else any(term in wanted for term in terms)
    (kind, operand), *_ = condition.items()
    if kind in BOUNDS:
        return any(all(BOUNDS[bound](term, limit) for bound, limit in condition.items()) for term in terms)
    return {"any": lambda: meets(value, operand), "not": lambda: not meets(value, operand),
            "all": lambda: all(each in terms for each in operand),
            "prefix": lambda: any(term.startswith(operand) for term in terms),
            "text": lambda: all(any(word in term.lower() for term in terms) for word in operand.lower().split())
            }[kind]()


class QueryTest(TableTest):
    def test_queries_answer_as_a_plain_model_does(self):
        dice = random.Random(1)
        fields = {name: {"type": kind, "index": True} for name, kind in TYPES.items()}
        fields["plan"]["default"] = "ab"
        fields["on"]["index"] = False
        self.define(fields)
        model = {}
        used = set()
        for turn in range(400):
            if turn % 100 == 0:
                rows = {f"r{dice.randrange(300)}": random_record(dice) for _ in range(150)}
                lines = "".join(json.dumps({"id": key, **row}) + "\n" for key, row in rows.items())
                self.must("POST", "/import?replace=true", lines.encode())
                model.update({key: {"id": key, "plan": "ab", **row} for key, row in rows.items()})
            match = {name: random_condition(dice, name) for name in dice.sample([*TYPES, "id"], dice.randrange(3))}
            expected = [row for row in model.values() if all(meets(row.get(name), it) for name, it in match.items())]
            expected.sort(key=lambda row: row["id"])
            sort = [dice.choice(["", "", "-"]) + name
                    for name in dice.sample(["word", "plan", "n", "x", "id"], turn % 3)]
            for key in reversed(sort):
                name = key.lstrip("-")
                expected.sort(key=lambda row: (name in row, row.get(name)), reverse=key != name)
            with self.subTest(match=match, sort=sort):
                found = self.find(match=match, sort=sort, limit=dice.choice([7, 50, 1000]))
                found = [{"id": row["id"], **plain(row)} for row in found]
                self.assertEqual(found if sort else sorted(found, key=lambda row: row["id"]), expected)
                counted = self.must("POST", "/query", {"match": match, "count": True, "explain": True})
                self.assertEqual(counted["count"], len(expected))
                used.add(counted["index"])
            if turn % 40 == 39 and len(expected) < 60:
                self.assertEqual(self.must("POST", "/delete", {"match": match})["deleted"], len(expected))
                model = {key: row for key, row in model.items() if row not in expected}
        self.assertEqual(used, {None, *TYPES} - {"on"})

    def test_an_update_by_match_reaches_each_record_once(self):
        self.define({"n": {"type": "integer", "index": True}, "times": "counter"})
        self.must("POST", "/import", ("id,n\n" + "".join(f"{n},{n}\n" for n in range(5000))).encode())
        change = {"match": {"n": {"gte": 100}}, "set": {"n": 9999, "times": {"increment": 1}}}
        self.assertEqual(counts_in(self.must("POST", "/update", change)), {"updated": 4900, "older": 0})
        self.assertEqual(self.must("POST", "/query", {"match": {"times": 1, "n": 9999}, "count": True})["count"], 4900)
        self.refused(400, "an empty match is every record", "POST", "/delete", {})

    def test_references_are_expanded_and_mistakes_named(self):
        self.define({"name": "string"}, table="places")
        self.must("PUT", "/records/p", {"name": "Pier"}, table="places")
        self.define({"at": {"type": "string", "references": "places"},
                     "seen": {"type": "list", "references": "places"}})
        self.must("PUT", "/records/k", {"at": "p", "seen": ["gone", "p"]})
        [record] = self.find(expand=["at", "seen"])
        self.assertEqual((record["at"]["name"], record["seen"]), ("Pier", [None, record["at"]]))
        self.assertEqual(self.record("k", "?expand=at&fields=id"), {"at": record["at"]})
        self.assertEqual(self.find(expand="at", fields=["id"]), [{"id": "k", "at": record["at"]}])
        for query, text in [({"match": {"att": 1}}, "no such field"), ({"match": {"at": 1}}, "of the type string"),
                            ({"match": {"at": {"like": "a"}}}, "a match is"), ({"sort": "seen"}, "have no order"),
                            ({"filter": {}}, '"filter" is unknown'), ({"limit": 0}, "from 1 to 10000"),
                            ({"continuation": "AAAA"}, "not one that a query gave"), ({"as_of": "-1d"}, "no history")]:
            self.refused(400, text, "POST", "/query", query)


class FieldRightsTest(TableTest):
    secure = True

    def test_a_hidden_field_cannot_be_learnt_or_changed(self):
        self.define({"name": "string", "score": {"type": "integer", "group": "sales"},
                     "iban": {"type": "string", "group": "billing", "alias": True},
                     "boss": {"type": "string", "references": self.name}}, history={"versions": 5})
        self.must("PUT", "/records/k", {"name": "N", "iban": "hidden-value", "boss": "k"})
        sales = {"headers": bearer(self.cluster.token("--table", self.name, "--group", "sales", "--read-group",
                                                      "default", "--rights", "read,write"))}
        for method, path, body in [
                ("GET", "", None), ("GET", "/records/k?stamps=true&expand=boss", None), ("GET", "/import", None),
                ("GET", "/records/k/history", None), ("GET", "/export", None), ("GET", "/export?format=jsonl", None),
                ("POST", "/query", {"stamps": True, "expand": "boss"}), ("PUT", "/records/k", {"score": 1})]:
            reply = self.call(method, path, body, **sales)
            self.assertEqual(reply.status, 200, reply.body)
            self.assertNotRegex(reply.body, b"iban|hidden-value")
        for method, path, body in [
                ("POST", "/query", {"match": {"iban": {"prefix": "h"}}}), ("POST", "/query", {"sort": "iban"}),
                ("POST", "/query", {"fields": ["iban"]}), ("GET", "/export?fields=iban", None),
                ("GET", "/export?match=%7B%22iban%22:null%7D", None), ("GET", "/records/hidden-value?by=iban", None),
                ("POST", "/update", {"match": {"iban": "x"}, "set": {"score": 2}}), ("DELETE", "/records/k", None),
                ("PATCH", "/records/k", {"name": "M"}), ("PATCH", "/records/k", {"iban": None}),
                ("PATCH", "/records/k", {"_expires": "2020-01-01"}), ("POST", "/delete", {"match": {}})]:
            with self.subTest(path=path, body=body):
                self.assertEqual(self.call(method, path, body, **sales).status, 403)
        self.assertEqual(self.record("k"), {"name": "N", "score": 1, "iban": "hidden-value", "boss": "k"})

        blind = {"headers": bearer(self.cluster.token("--table", self.name, "--rights", "write"))}
        self.assertEqual(self.must("PATCH", "/records/k", {}, **blind), {"id": "k", "_passed_over": []})
        guesses = [self.call("POST", "/import", f"id,score\nk,{guess}\n".encode(), **blind) for guess in (1, 2)]
        self.assertEqual(counts_in(guesses[0].json()), counts_in(guesses[1].json()))
        self.must("PUT", "/records/tie?time=2020-01-01", {"score": 1})
        guesses = [self.call("PATCH", "/records/tie?time=2020-01-01", {"score": guess}, **blind) for guess in (1, 2)]
        self.assertEqual([(guess.status, guess.text) for guess in guesses], [(403, guesses[0].text)] * 2)


class MeasuringPointTest(SharedClusterTest):
    def query(self, labels, parameters=""):
        return self.node.request("POST", f"/sensors/{self.name}/query{parameters}", json.dumps({"labels": labels}))

    def test_a_label_is_one_series_across_its_loggers(self):
        rows = "".join(f"{serial},t,2024-06-0{day}T{hour:02}:00:00Z,{value}\n" for day in (1, 2) for hour in (6, 18)
                       for serial, value in (("A", 1), ("B", 3), ("B*", 100)))
        self.cluster.run("ingest", "-", "--company", self.name, stdin=b"serial,channel,time,value\n" + rows.encode())
        swap = "2024-06-01T12:00:00Z"
        labels = {"pier": [{"serial": "B", "channel": "t", "from": swap}, {"serial": "A", "channel": "t", "to": swap}],
                  "=odd": [{"serial": "B*", "channel": "t", "to": "2024-06-02"},
                           {"serial": "A", "channel": "t", "from": "2025-01-01"}]}
        self.assertEqual(self.query(labels, "?every=1d&format=csv").text,
                         "label,time,count,min,max,mean\npier,2024-06-01T00:00:00Z,2,1,3,2\n"
                         "pier,2024-06-02T00:00:00Z,2,3,3,3\n'=odd,2024-06-01T00:00:00Z,2,100,100,100\n")
        series = self.query(labels, "?to=2024-06-02T12:00:00Z").json()["series"]
        self.assertEqual([(each["label"], [row[1] for row in each["rows"]]) for each in series],
                         [("pier", [1, 3, 3]), ("=odd", [100, 100])])
        self.assertEqual([len(each["rows"]) for each in self.query(labels, "?points=2").json()["series"]], [2, 1])
        overlapping = self.query({"p": [{"serial": "A", "channel": "t"}, {"serial": "B", "channel": "t"}]})
        self.assertEqual((overlapping.status, "overlap" in overlapping.text), (400, True))
        self.assertEqual(self.query({"p": [{"serial": "C", "channel": "t"}]}).status, 404)
        partial = self.query({"p": [labels["pier"][1], {"serial": "typo", "channel": "t", "from": swap}]})
        self.assertEqual((partial.status, '"typo"' in partial.text), (404, True))
        self.cluster.run("company", "set", self.name, "--retention", "50y")
        expired = {"serial": "gone", "channel": "t", "to": "1960-01-01"}
        self.assertEqual(self.query({"p": [expired, labels["pier"][0]]}).status, 200)
