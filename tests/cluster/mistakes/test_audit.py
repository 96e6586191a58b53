"""The audit log, and what backups hold beside data."""
from harness import Cluster, bearer
from mistakes.mistake_case import ALL, DAY, MistakeTest, hourly


class AuditTest(MistakeTest):
    def test_it_names_the_token_and_the_count_to_those_who_may_read(self):
        self.ingest(dict.fromkeys(range(30), 1))
        own = self.token("read,write")
        erase = f"/sensors/{self.name}/readings?serial=A&from=2024-01-16&to=2024-01-17"
        done = self.node.request("DELETE", erase, None, bearer(own)).json()
        entries = self.audit(own)
        self.assertEqual({entry["target"] for entry in entries}, {self.name})
        newest = entries[0]
        self.assertEqual((newest["id"], newest["token"], newest["action"], newest["count"], newest["undo_until"]),
                         (done["operation"], own.split("_")[1], "erase", 24, done["undo_until"]))
        self.assertEqual([entry["count"] for entry in entries if entry["action"] == "ingest"], [30])
        self.assertEqual(self.sensors("audit", "--since", "-1h")[0], newest)
        self.assertEqual(self.sensors("audit", "--before", newest["id"]),
                         [entry for entry in entries[1:] if entry["kind"] == "company"])
        stranger = self.cluster.token("--company", "other", "--rights", "admin")
        self.assertNotIn(self.name, {entry["target"] for entry in self.audit(stranger)})
        self.assertEqual(self.node.get(f"/audit?company={self.name}", bearer(stranger)).status, 403)
        self.assertEqual(self.node.get("/audit", bearer(self.token("write"))).status, 403)

    def test_it_covers_tokens_roles_settings_definitions_and_the_ring(self):
        self.cluster.run("role", "set", self.name, "--company", "x", "--rights", "read")
        self.cluster.run("role", "delete", self.name)
        self.cluster.run("token", "revoke", self.token("read").split("_")[1])
        self.cluster.run("company", "set", self.name, "--timezone", "Europe/Oslo")
        self.cluster.run("bucket", "set", self.name, "allow_mult=true")
        self.cluster.run("quota", "set", "--company", self.name, "--series", "9")
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "integer"}}')
        self.assertLessEqual({"role set", "role delete", "token create", "token revoke", "company set", "bucket set",
                              "quota set", "table define", "ring rebalance"},
                             {entry["action"] for entry in self.audit()})

    def test_no_route_on_objects_reaches_it(self):
        self.ingest({0: 1})
        for name in "audit", "undo", "marks":
            for prefix in "", "$", "_", "%00":
                self.assertEqual(self.node.get(f"/types/{prefix}{name}/buckets?buckets=true").status // 100, 4)

    def test_a_backup_holds_access_marks_and_the_log_but_revives_no_revoked_token(self):
        self.ingest({0: 1, 1: 2, 24: 3})
        erase = self.sensors("erase", "--serial", "A", "--from", "2024-01-17", "--to", "now")
        self.sensors("mark", *ALL[:4], "--to", "2024-01-16T01:00Z", "--reason", "test run", "--invalid")
        self.cluster.run("role", "set", self.name, "--company", self.name, "--rights", "read")
        kept, revoked = self.cluster.token("--role", self.name), self.token("read")
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup)
        self.assertNotIn(kept.split("_")[2].encode(), backup.read_bytes())
        self.cluster.run("token", "revoke", revoked.split("_")[1])
        self.cluster.run("restore", backup)
        self.assertEqual(self.node.get("/whoami", bearer(revoked)).status, 401)
        with Cluster(1, secure=True) as fresh:
            fresh.run("restore", backup)
            node = fresh.nodes[0]
            rows = node.get(f"/sensors/{self.name}/readings", bearer(kept)).json()["series"][0]["rows"]
            self.assertEqual([value for _, value, _ in rows], [2])
            self.assertIn(erase["operation"], [entry["id"] for entry in node.get("/audit", bearer(kept)).json()])

    def test_a_copy_under_a_new_name_has_the_marks_and_no_tokens(self):
        self.node.request("POST", f"/sensors/{self.name}/readings", hourly({0: 1, 24: 2}))
        self.sensors("mark", "--serial", "A", *DAY, "--reason", "flooded", "--invalid")
        token = self.token("read")
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup, "--company", self.name)
        copy = ("restore", backup, "--company", self.name, "--as", "copy")
        self.assertEqual((self.outcome(*copy, "--dry-run")["readings"], self.held(company="copy")), (2, {}))
        self.cluster.run(*copy)
        self.assertEqual(self.held(company="copy"), {24: 2})
        self.assertEqual(self.node.get("/sensors/copy/series", bearer(token)).status, 403)

    def test_a_restore_brings_no_wider_mark_and_no_earlier_customers_log(self):
        first = self.ingest({0: 1, 24: 2})
        mark = self.sensors("mark", *ALL, "--reason", "flooded", "--invalid")
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup, "--company", self.name)
        self.sensors("unmark", mark["id"])
        self.cluster.run("restore", backup, "--serial", "A", *DAY)
        self.assertEqual(self.held(), {0: 1, 24: 2})
        self.cluster.run("company", "drop", self.name)
        successor = self.token("read")
        self.cluster.run("restore", backup)
        self.assertNotIn(first["operation"], [entry["id"] for entry in self.audit(successor)])
