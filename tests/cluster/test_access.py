"""Tokens and roles, on three nodes with TLS."""
import base64
import json
import re
import stat
import subprocess
import time

from influxdb import InfluxDBClient

from harness import HOST, SharedClusterTest, bearer, dendro, wait_until

CSV = "serial,channel,time,value\nhidden-serial,c,2024-01-01T00:00:00Z,4242.5\n"
LINE = "intruder c=1 1704067200000000000"
NOBODY = {"Authorization": ""}
JSON = {"Content-Type": "application/json"}
HEADER_KEY = "victim-hidden~2Dserial-c-2024-01-01"

# The routes that need no token. One that is added here must show nothing of any customer.
PUBLIC = {"GET /", "GET /ping", "GET /health", "GET /openapi.json", "GET /ui", "GET /ui/{file}"}
# These need the rights to read and to write.
REMOVING = re.compile(r"^DELETE .*/(keys|riak|marks|profiles)/|^PUT .*/profiles/|^POST .*/(update|delete)$")
# For each route whose handler makes the check: a query and a body that aim at the victim, and the status that is due.
AIMED = {
    "POST /write": ("?db=victim", LINE, 403),
    "POST /api/v2/write": ("?bucket=victim", LINE, 403),
    "POST /api/v3/write_lp": ("?db=victim", LINE, 403),
    "GET /sensors/{company}/profiles": ("", None, 403),
    "GET /sensors/*/latest": ("", None, 200),
    "GET /query": ("?db=victim&q=SELECT+*+FROM+c", None, 400),
    "POST /query": ("?db=victim", "q=SELECT+*+FROM+c", 400),
    "GET /companies": ("", None, 200),
    "GET /companies/{company}/timezone": ("", None, 403),
    "GET /tables": ("", None, 200),
    "GET /usage": ("", None, 200),
    "GET /audit": ("?company=victim", None, 403),
    "POST /operations": ("?action=erase", None, 200),
    "POST /operations/{id}/undo": ("", None, 404),
    "GET /whoami": ("", None, 200),
    "GET /stats": ("", None, 200),
    "GET /types": ("", None, 200),
    "GET /types/{type}/props": ("", None, 200),
    "GET /buckets": ("?buckets=true", None, 200),
    "GET /types/{type}/buckets": ("?buckets=stream", None, 200),
    "GET /riak": ("?buckets=true", None, 200),
    "POST /buckets/{bucket}/batch": ("", '{"get": ["hidden-key"]}', 403),
    "POST /types/{type}/buckets/{bucket}/batch": ("", '{"delete": ["hidden-key"]}', 403),
}


class AccessTest(SharedClusterTest):
    secure = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        node = cls.cluster.nodes[0]
        assert node.request("POST", "/sensors/victim/readings", CSV).status == 200
        assert node.put("/buckets/victim/keys/hidden-key", "hidden-value").status == 204
        cls.routes = {f"{method.upper()} {pattern}": operation
                      for pattern, methods in node.get("/openapi.json").json()["paths"].items()
                      for method, operation in methods.items()}
        cls.absent_features = {route for route in cls.routes if cls.routes[route]["summary"] == "Not implemented"}

    def grant(self, name, rights):
        return self.cluster.token("--company", name, "--bucket", name, "--table", name, "--rights", rights)

    def call(self, route, headers, query="", body=None, **names):
        method, pattern = route.split()
        names = {"company": "victim", "bucket": "victim", "table": "victim", "type": "default", "file": "start.js",
                 **names}
        path = re.sub(r"{(\w+)}", lambda capture: names.get(capture[1], "hidden-key"), pattern)
        return self.node.request(method, path + query, body, {**JSON, **headers})

    def status(self, token, method, path, body=None, node=None):
        return (node or self.node).request(method, path, body, {"Content-Type": "text/plain", **bearer(token)}).status

    def check_the_victim_is_untouched(self):
        self.assertEqual(self.node.get("/buckets/victim/keys/hidden-key").text, "hidden-value")
        self.assertEqual([series["count"] for series in self.node.get("/sensors/victim/series").json()], [1])

    def test_every_route_but_the_public_ones_needs_a_valid_token(self):
        genuine = self.grant("victim", "admin")
        forged = genuine[:-1] + ("0" if genuine[-1] != "0" else "1")
        self.assertLessEqual(PUBLIC, set(self.routes))
        for route in self.routes:
            for headers in (NOBODY, bearer(forged), bearer(genuine[:20]), {"Authorization": genuine}):
                with self.subTest(route, headers=headers):
                    reply = self.call(route, headers)
                    due = 200 if route in PUBLIC else 501 if route in self.absent_features else 401
                    self.assertEqual(reply.status, due)
        self.check_the_victim_is_untouched()

    def test_no_route_gives_a_token_anything_of_another_customer(self):
        intruder = bearer(self.cluster.token(
            "--company", "victi", "--company", "victi*", "--company", "Victim", "--bucket", "victim-*", "--table",
            "victi", "--rights", "admin"))
        for route, operation in self.routes.items():
            if route in PUBLIC | self.absent_features:
                continue
            with self.subTest(route):
                by_handler = operation["x-right-on"] == "request"
                self.assertEqual(by_handler, route in AIMED, "say in AIMED how to try this route")
                query, body, status = AIMED.get(route, ("", None, 403))
                for bucket_type in ("default", "sensors") if "{type}" in route else ("default",):
                    reply = self.call(route, intruder, query, body, type=bucket_type)
                    self.assertIn(reply.status, (status,) if bucket_type == "default" else (403, 404, 405))
                    self.assertNotRegex(reply.text, "hidden-value|hidden-serial|4242" + '|"victim"' * (status == 200))
        self.check_the_victim_is_untouched()

    def test_each_route_needs_its_own_right_and_no_more(self):
        tokens = {right: bearer(self.grant(self.name, right)) for right in ("read", "write", "admin")}
        monitor = bearer(self.cluster.token("--cluster", "--rights", "read"))
        for number, (route, operation) in enumerate(self.routes.items()):
            own = {"company": self.name, "bucket": self.name, "table": self.name, "key": f"new{number}"}
            needed, subject = operation["x-right"], operation["x-right-on"]
            if needed == "none" or subject == "request":
                continue
            with self.subTest(route):
                if needed == "read":
                    self.assertRegex(route, "^GET |/query$", "a route that changes something needs more than read")
                allowed = subject == "cluster" and needed == "read"
                self.assertEqual(self.call(route, monitor, **own).status != 403, allowed)
                if route != "DELETE /companies/{company}":
                    for held, token in tokens.items():
                        enough = {"admin"} if REMOVING.search(route) else {needed, "admin"}
                        allowed = subject != "cluster" and held in enough
                        self.assertEqual(self.call(route, token, **own).status not in (401, 403), allowed, held)

    def test_no_spelling_of_a_path_gets_round_the_check(self):
        token = self.grant("own", "admin")
        self.assertEqual(self.node.get(f"/types/sensors/buckets/victim/keys/{HEADER_KEY}").status, 200)
        for path in [
            "/sensors/%76ictim/readings", "//sensors//victim//readings/", "/%73ensors/victim/readings",
            "/sensors/own/../victim/readings", "/sensors/own%2F..%2Fvictim/readings", "/sensors/own%00victim/readings",
            "/sensors/victim%00/readings", "/sensors/victim+/readings", "/sensors/*/readings", "/ui/../metrics",
            "/sensors/own/readings?company=victim", "/ping/../sensors/victim/readings", "/ui/..%2Fbackup",
            "https://localhost/sensors/victim/readings", "/sensors/victim/readings?/ping", "/backup?company=own",
            f"/types/sensors/buckets/victim/keys/{HEADER_KEY}", f"/types/%73ensors/buckets/victim/keys/{HEADER_KEY}",
            f"/types/sensors/buckets/own/keys/{HEADER_KEY}", f"/types/sensors/buckets/own/keys/../{HEADER_KEY}",
            "/types/default/buckets/victim/keys/hidden-key", "/buckets/own/keys/..%2F..%2Fvictim%2Fkeys%2Fhidden-key",
            "/buckets/own/keys/hidden-key?bucket=victim", "/riak/victim/hidden-key",
            "/ring/locate/own/k?type=sensors",
        ]:
            for method in ("GET", "HEAD"):
                with self.subTest(path, method=method):
                    self.assertIn(self.status(token, method, path), (400, 403, 404, 501))
        self.assertEqual(self.status(token, "POST", "/write?db=own&db=victim", LINE), 400)
        self.assertEqual(self.status(token, "POST", "/write?db=victim&db=own", LINE), 403)
        self.assertEqual(self.status(token, "POST", "/api/v2/write?db=own&bucket=victim", LINE), 403)
        self.check_the_victim_is_untouched()

    def test_a_token_that_only_writes_gets_nothing_back_and_one_that_only_reads_changes_nothing(self):
        writer, reader = (bearer(self.grant("victim", right)) for right in ("write", "read"))
        key = "/buckets/victim/keys/hidden-key"
        self.assertEqual(self.node.put(key + "?returnbody=true", "x", writer).status, 403)
        self.assertEqual(self.node.put("/riak/victim/hidden-key?returnbody=true", "x", writer).status, 403)
        erase = "/sensors/victim/readings?serial=*&from=2000-01-01&to=now&dry_run=true"
        self.assertEqual(self.node.request("DELETE", erase, None, writer).status, 403)
        for token, verb in ((writer, "get"), (reader, "delete")):
            batch = json.dumps({verb: ["hidden-key"]})
            self.assertEqual(self.call("POST /buckets/{bucket}/batch", token, body=batch).status, 403)
        self.assertEqual(self.node.get("/buckets?buckets=true", reader).json(), {"buckets": ["victim"]})
        self.assertEqual(self.node.get("/buckets?buckets=true", writer).status, 403)
        self.assertNotIn(self.node.address, self.node.get("/stats", reader).text)
        self.check_the_victim_is_untouched()

    def test_a_right_on_every_bucket_gives_no_readings(self):
        token = self.cluster.token("--bucket", "*", "--type", "*", "--rights", "admin")
        self.assertEqual(self.status(token, "GET", "/buckets/victim/keys/hidden-key"), 200)
        for path in (f"/victim/keys/{HEADER_KEY}", "/victim/keys?keys=true", "/victim/index/$bucket/_",
                     "?buckets=true"):
            self.assertIn(self.status(token, "GET", "/types/sensors/buckets" + path), (403, 404), path)

    def test_a_token_is_taken_in_each_form_that_clients_send(self):
        token = self.grant(self.name, "write")
        basic = base64.b64encode(f"anybody:{token}".encode()).decode()
        for header in (f"Bearer {token}", f"bearer  {token}", f"Token {token}", f"Basic {basic}"):
            reply = self.node.request("POST", f"/write?db={self.name}", LINE, {"Authorization": header})
            self.assertEqual(reply.status, 204, header)
        curl = ["curl", "-sS", "--fail", "--cacert", self.cluster.keys.authority, "-d", LINE]
        subprocess.run([*curl, f"{self.node.url}/write?db={self.name}&u=x&p={token}"], check=True)
        influx = InfluxDBClient(HOST, self.node.port, "x", token, self.name, True, str(self.cluster.keys.authority))
        self.addCleanup(influx.close)
        self.assertTrue(influx.write_points([LINE], protocol="line"))

    def test_a_revoked_token_fails_on_every_node_at_once(self):
        made = json.loads(self.cluster.run("token", "create", "--company", "victim", "--rights", "read", "--json"))
        links = [self.enterContext(node.connect()) for node in self.cluster.nodes]

        def statuses():
            return [link.get("/sensors/victim/series", bearer(made["token"])).status for link in links]

        self.assertEqual(statuses(), [200] * 3)
        self.assertIn(made["id"], self.cluster.run("token", "list"))
        self.cluster.run("token", "revoke", made["id"])
        self.assertEqual(statuses(), [401] * 3)
        self.assertNotIn(made["id"], self.cluster.run("token", "list"))
        self.assertIn(b"no token", self.cluster.command("token", "revoke", made["id"]).stderr)

    def test_a_node_that_was_down_learns_of_a_revocation(self):
        token = self.grant("victim", "read")
        absent = self.cluster.nodes[2]
        absent.stop()
        self.cluster.run("token", "revoke", token.split("_")[1])
        absent.start()
        wait_until(lambda: self.status(token, "GET", "/whoami", node=absent) == 401, "it has the new epoch")

    def test_a_role_changes_what_its_tokens_may_do(self):
        self.cluster.run("role", "set", self.name, "--company", "victim", "--rights", "read")
        token = self.cluster.token("--role", self.name)
        self.assertEqual(self.status(token, "GET", "/sensors/victim/series"), 200)
        self.assertEqual([each["company"] for each in self.node.get("/companies", bearer(token)).json()], ["victim"])
        self.cluster.run("role", "set", self.name, "--bucket", "vic*", "--rights", "read")
        self.assertEqual(self.status(token, "GET", "/sensors/victim/series"), 403)
        self.assertEqual(self.status(token, "GET", "/buckets/victim/keys/hidden-key"), 200)
        self.assertIn("read on bucket vic*", self.cluster.run("role", "list"))
        self.assertIn(b"still has this role", self.cluster.command("role", "delete", self.name).stderr)
        self.cluster.run("token", "revoke", token.split("_")[1])
        self.cluster.run("role", "delete", self.name)
        self.assertIn(b"there is no role", self.cluster.command("token", "create", "--role", self.name).stderr)

    def test_dropping_a_company_revokes_its_tokens(self):
        own = self.grant(self.name, "read,write")
        shared = self.cluster.token("--company", self.name, "--company", "victim", "--rights", "read")
        self.assertEqual(self.status(own, "POST", f"/write?db={self.name}", LINE), 204)
        self.cluster.run("company", "drop", self.name)
        self.assertEqual(self.status(own, "POST", f"/write?db={self.name}", LINE, self.cluster.nodes[1]), 401)
        self.assertEqual(self.status(shared, "GET", f"/sensors/{self.name}/series"), 403)
        self.assertEqual(self.status(shared, "GET", "/sensors/victim/series"), 200)

    def test_a_token_expires(self):
        token = self.cluster.token("--company", "victim", "--rights", "read", "--expires-in", "1s")
        wait_until(lambda: "expired" in self.node.get("/whoami", bearer(token)).text, "it has expired")

    def test_a_token_is_held_to_its_rate_and_others_are_not(self):
        limited = bearer(self.cluster.token("--company", self.name, "--rights", "write", "--rate", 5))
        other = bearer(self.grant(self.name, "write"))
        with self.node.connect() as link:
            begun = time.monotonic()
            replies = [link.get("/whoami", limited) for _ in range(100)]
            allowed = sum(reply.status == 200 for reply in replies)
            self.assertTrue(5 <= allowed <= 6 + 5 * (time.monotonic() - begun), allowed)
            self.assertEqual({(reply.status, reply.headers["Retry-After"]) for reply in replies},
                             {(200, None), (429, "1")})
            writes = {link.request("POST", f"/write?db={self.name}", LINE, limited).status for _ in range(50)}
            self.assertEqual(writes - {204}, {503})
            self.assertEqual({link.get("/whoami", other).status for _ in range(100)}, {200})
        wait_until(lambda: self.node.get("/whoami", limited).status == 200, "it may ask again")

    def test_a_request_for_a_token_that_could_mean_too_much_is_refused(self):
        grant = {"company": "a", "rights": ["read"]}
        for request, cause in [
            ({"grants": [grant], "expire": "1d"}, 'no member "expire"'),
            ({"grants": [{"table": "t", "rights": ["read"], "groups": []}]}, "is empty"),
            ({"grants": [{"table": "t", "rights": ["admin"], "groups": ["g"]}]}, "groups of fields"),
            ({"grants": [grant, {"rights": ["read"]}]}, "grant 2"),
            ({"grants": [{**grant, "bucket": "b"}]}, "one of"),
            ({"grants": [{"cluster": False, "rights": ["admin"]}]}, "one of"),
            ({"grants": [{"bucket": "a", "type": "sensors", "rights": ["read"]}]}, "reserved"),
            ({"grants": [{**grant, "rights": ["root"]}]}, "no right"),
            ({"grants": [grant], "rate": 0}, "rate"),
            ([], "JSON object"),
        ]:
            with self.subTest(cause):
                reply = self.node.request("POST", "/tokens", json.dumps(request), JSON)
                self.assertEqual(reply.status, 400)
                self.assertIn(cause, reply.text)
        self.assertIn("64 levels", self.node.request("POST", "/tokens", "[" * 60_000, JSON).text)
        self.assertEqual(self.cluster.command("token", "create", "--rights", "admin").returncode, 2)

    def test_a_command_says_what_it_lacks(self):
        reach = ["--url", self.node.url, "--ca-file", self.cluster.keys.authority]
        self.assertIn(b"DENDRO_TOKEN", dendro("ring", "status", *reach).stderr)
        denied = dendro("series", "--company", "victim", *reach, "--token", self.grant("own", "read"))
        self.assertEqual(denied.returncode, 1)
        self.assertIn(b'lacks the right "read" on that company', denied.stderr)

    def test_no_secret_reaches_a_log_a_disk_or_a_backup(self):
        token = self.grant(self.name, "read")
        self.node.get(f"/buckets/victim/keys/session-{token}?access_token={token}", bearer(token))
        self.node.request("POST", f"/write?db=victim&p={token}", LINE, NOBODY)
        backup = self.cluster.folder / "all.backup"
        self.cluster.run("backup", backup)
        self.assertNotIn(token, self.node.get("/tokens").text)
        files = [backup, *(path for node in self.cluster.nodes for path in (node.log, *node.folder.rglob("*")))]
        for path in filter(lambda path: path.is_file(), files):
            for secret in (token.rpartition("_")[2], self.cluster.keys.secret):
                self.assertNotIn(secret.encode(), path.read_bytes(), path)
        for path in (backup, self.node.folder, *self.node.folder.rglob("*"), *self.cluster.keys.folder.rglob("*")):
            if path.suffix != ".pem":
                self.assertEqual(stat.S_IMODE(path.stat().st_mode) & 0o077, 0, path)
