"""Operations, their dry runs, their undo and their purge."""
import contextlib
import os
import time

from harness import Cluster, bearer, wait_until
from mistakes.mistake_case import ALL, DAY, MistakeTest, hourly

THREE_DAYS = dict.fromkeys(range(-24, 48), 1)


class UndoTest(MistakeTest):
    def test_an_erase_is_counted_undone_and_done_again(self):
        self.ingest(THREE_DAYS)
        dry = self.sensors("erase", "--serial", "A", *DAY, "--dry-run")
        self.assertEqual((dry["erased"], dry["operation"], self.held()), (24, None, THREE_DAYS))
        erase = self.sensors("erase", "--serial", "A", *DAY)
        self.assertEqual((erase["erased"], len(self.held())), (24, 48))
        self.assertEqual((self.undo(erase, "--dry-run")["restored"], len(self.held())), (24, 48))
        undo = self.undo(erase)
        self.assertEqual((undo["restored"], self.held()), (24, THREE_DAYS))
        self.assertEqual(self.sensors("series")[0]["unit"], "kPa")
        self.assertEqual((self.undo(erase)["restored"], self.held()), (0, THREE_DAYS))
        self.assertEqual((self.undo(undo)["erased"], len(self.held())), (24, 48))
        self.undo(erase)
        self.assertEqual(self.held(), THREE_DAYS)

    def test_an_ingest_loses_only_what_no_other_write_stored(self):
        self.ingest({0: 1})
        wrong = self.ingest({0: 1, 1: 2, 2: 3, 3: 4, 4: 5})
        self.ingest({2: 3})
        self.ingest({3: 9}, "--replace")
        line = f"A c=5 {(1_705_363_200 + 4 * 3600) * 10**9}"
        self.assertEqual(self.node.request("POST", f"/write?db={self.name}", line).status, 204)
        undo = self.undo(wrong)
        self.assertEqual(self.held(), {0: 1, 2: 3, 3: 9, 4: 5})
        self.assertEqual((undo["erased"], undo["left"]), (1, 3))

    def test_a_replace_gives_back_what_it_replaced_and_erased(self):
        self.ingest(THREE_DAYS)
        self.assertEqual(self.ingest({1: 5, 2: 6}, "--replace", *DAY, "--dry-run")["erased"], 24)
        self.assertEqual(self.held(), THREE_DAYS)
        for way in (lambda: self.ingest({1: 5, 2: 6}, "--replace", *DAY), lambda: self.node.request(
                "POST", f"/sensors/{self.name}/readings?replace=true&from=2024-01-16&to=2024-01-17",
                hourly({1: 5, 2: 6})).json()):
            replace = way()
            self.assertEqual((replace["erased"], len(self.held())), (24, 50))
            self.undo(replace)
            self.assertEqual(self.held(), THREE_DAYS)

    def test_a_dropped_company_returns_with_its_settings_and_tokens(self):
        self.cluster.run("company", "set", self.name, "--timezone", "Asia/Kolkata")
        self.ingest(THREE_DAYS)
        logger, revoked = self.token("write"), self.token("write")
        self.cluster.run("token", "revoke", revoked.split("_")[1])
        self.assertEqual(self.outcome("company", "drop", self.name, "--dry-run")["erased"], 72)
        drop = self.outcome("company", "drop", self.name)
        self.assertEqual((drop["erased"], self.held()), (72, {}))
        self.assertEqual(self.node.get("/whoami", bearer(logger)).status, 401)
        self.undo(drop)
        self.assertEqual(self.held(), THREE_DAYS)
        self.assertEqual(self.node.get(f"/companies/{self.name}/timezone", bearer(logger)).json()["timezone"],
                         "Asia/Kolkata")
        self.assertEqual(self.node.get("/whoami", bearer(revoked)).status, 401)

    def test_a_new_company_of_an_old_name_sees_nothing_of_the_old(self):
        first = self.ingest(THREE_DAYS)
        drop = self.outcome("company", "drop", self.name)
        self.ingest({0: 7})
        owner = self.token("admin")
        self.assertFalse({first["operation"], drop["operation"]} & {entry["id"] for entry in self.audit(owner)})
        self.assertEqual([self.undo_as(owner, done).status for done in (first, drop)], [404, 404])
        self.assertEqual(self.cluster.command("undo", drop["operation"]).returncode, 1)
        self.assertEqual(self.held(), {0: 7})

    def test_a_retention_that_was_too_short_loses_nothing(self):
        start = int(time.time()) // 3600 * 3600 - 30 * 86400
        month = dict.fromkeys(range(0, 700, 10), 1)
        self.ingest(month, start=start)
        slip = self.outcome("company", "set", self.name, "--retention", "5d")
        self.assertEqual(slip["erased"] + len(self.held(start=start)), len(month))
        self.assertGreater(slip["erased"], 50)
        time.sleep(3)
        self.cluster.run("company", "set", self.name, "--retention", "5y")
        self.assertEqual(self.held(start=start), month)
        self.undo(self.outcome("company", "set", self.name, "--retention", "5d"))
        self.assertEqual(self.held(start=start), month)
        meant = self.outcome("company", "set", self.name, "--retention", "5d")
        self.outcome("purge", meant["operation"])
        self.cluster.run("company", "set", self.name, "--retention", "off")
        self.assertEqual(len(self.held(start=start)), len(month) - meant["erased"])

    def test_a_dropped_bucket_returns_but_for_what_was_written_since(self):
        keys = f"/buckets/{self.name}/keys"
        for key in "ab":
            self.node.put(f"{keys}/{key}", "old", {"X-Riak-Index-kind_bin": "x"})
        self.assertEqual(self.node.request("DELETE", f"{keys}/a?dry_run=true").status, 400)
        drop = self.outcome("bucket", "drop", self.name)
        self.assertEqual((drop["erased"], self.node.get(f"{keys}/a").status), (2, 404))
        self.node.put(f"{keys}/b", "new")
        undo = self.undo(drop)
        self.assertEqual((undo["restored"], undo["left"]), (1, 1))
        self.assertEqual([self.node.get(f"{keys}/{key}").text for key in "ab"], ["old", "new"])
        self.assertEqual(self.node.get(f"/buckets/{self.name}/index/kind_bin/x").json()["keys"], ["a"])

    def test_what_is_done_to_a_table_is_undone(self):
        def rows():
            found = self.node.send_json("POST", f"/tables/{self.name}/query", {}).json()["records"]
            return {record["id"]: record["n"] for record in found}
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "integer"}}')
        self.outcome("import", self.name, "-", stdin="id,n\na,1\nb,2\n")
        before = {"a": 1, "b": 2}
        for arguments, erased, after in (
                (("import", self.name, "-", "--snapshot"), 2, {"a": 5, "c": 6}),
                (("record", "find", self.name, '{"match": {"n": 2}}', "--set", '{"n": 3}'), 1, {"a": 1, "b": 3}),
                (("record", "find", self.name, '{"match": {"n": 2}}', "--delete"), 1, {"a": 1})):
            with self.subTest(arguments):
                self.assertEqual(self.outcome(*arguments, "--dry-run", stdin="id,n\na,5\nc,6\n")["erased"], erased)
                self.assertEqual(rows(), before)
                done = self.outcome(*arguments, stdin="id,n\na,5\nc,6\n")
                self.assertEqual((done["erased"], rows()), (erased, after))
                self.undo(done)
                self.assertEqual(rows(), before)
        drop = self.outcome("table", "drop", self.name)
        self.assertEqual((drop["erased"], self.node.get(f"/tables/{self.name}").status), (2, 404))
        self.undo(drop)
        self.assertEqual(rows(), before)

    def test_a_restore_is_undone(self):
        key = f"/buckets/{self.name}/keys/k"
        self.ingest({0: 1, 1: 1})
        self.node.put(key, "old")
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup, "--company", self.name, "--bucket", self.name)
        self.ingest({0: 2}, "--replace", *DAY)
        self.node.put(key, "new")
        self.assertEqual(self.outcome("restore", backup, "--dry-run")["erased"], 2)
        self.assertEqual((self.held(), self.node.get(key).text), ({0: 2}, "new"))
        restore = self.outcome("restore", backup)
        self.assertEqual((self.held(), self.node.get(key).text), ({0: 1, 1: 1}, "old"))
        self.undo(restore)
        self.assertEqual((self.held(), self.node.get(key).text), ({0: 2}, "new"))

    def test_the_undo_of_a_restore_frees_a_new_name_and_gives_a_bucket_its_properties_back(self):
        self.ingest({0: 1})
        self.cluster.run("company", "set", self.name, "--timezone", "Europe/Oslo")
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "integer"}}')
        self.outcome("import", self.name, "-", stdin="id,n\na,1\n")
        self.node.set_props(f"/buckets/{self.name}", ttl="1h")
        self.node.put(f"/buckets/{self.name}/keys/k", "v")
        backup = self.cluster.folder / f"{self.name}.backup"
        self.cluster.run("backup", backup, "--company", self.name, "--bucket", self.name, "--table", self.name)
        copy = f"{self.name}2"
        for flag, path in (("--company", f"/sensors/{copy}/readings"), ("--table", f"/tables/{copy}/records/a"),
                           ("--bucket", f"/buckets/{copy}/keys/k")):
            with self.subTest(flag):
                done = self.outcome("restore", backup, flag, self.name, "--as", copy)
                for status in (404, 200, 404):
                    undone, done = done, self.undo(done)
                    self.assertEqual(self.node.get(path).status, status)
                self.assertEqual(self.undo(undone)["erased"], 0)
                self.cluster.run("restore", backup, flag, self.name, "--as", copy)
        self.node.set_props(f"/buckets/{self.name}", ttl="9h")
        before = self.node.get(f"/buckets/{self.name}/props").json()
        self.undo(self.outcome("restore", backup, "--bucket", self.name))
        self.assertEqual(self.node.get(f"/buckets/{self.name}/props").json(), before)

    def test_what_a_retention_hides_is_counted_when_it_is_destroyed(self):
        self.ingest(THREE_DAYS)
        retention = self.outcome("company", "set", self.name, "--retention", "2d")
        self.assertEqual(self.outcome("company", "drop", self.name, "--dry-run")["erased"], 72)
        self.assertEqual(self.sensors("erase", "--serial", "A", *DAY, "--purge")["erased"], 24)
        self.assertEqual((self.undo(retention)["restored"], len(self.held())), (48, 48))

    def test_a_key_that_has_expired_since_its_drop_is_not_counted_as_put_back(self):
        self.node.set_props(f"/buckets/{self.name}", ttl="1s")
        self.node.put(f"/buckets/{self.name}/keys/k", "v")
        drop = self.outcome("bucket", "drop", self.name)
        wait_until(lambda: self.undo(drop, "--dry-run")["restored"] == 0, "it has expired")

    def test_a_purge_takes_the_history_of_a_deleted_record_and_leaves_no_byte_in_the_files(self):
        secrets = [os.urandom(16).hex() for _ in range(3)]

        def in_files():
            contents = []
            for path in self.cluster.folder.rglob("*"):
                with contextlib.suppress(OSError):  # A folder, or a file that has just been deleted.
                    contents.append(path.read_bytes())
            return [any(secret.encode() in content for content in contents) for secret in secrets]
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "string"}, "history": {"days": 9}}')
        self.outcome("import", self.name, "-", stdin=f"id,n\na,{secrets[0]}\nb,{secrets[1]}\n")
        self.node.put(f"/buckets/{self.name}/keys/k", secrets[2])
        self.cluster.run("record", "delete", self.name, "a")
        purge = ("record", "find", self.name, '{"match": {"id": "a"}}', "--delete", "--purge")
        self.assertEqual((self.outcome(*purge, "--dry-run")["erased"], in_files()), (1, [True] * 3))
        self.assertEqual(self.outcome(*purge)["erased"], 1)
        self.assertNotIn(secrets[0], self.node.get(f"/tables/{self.name}/records/a/history").text)
        self.outcome("bucket", "drop", self.name, "--purge")
        wait_until(lambda: in_files() == [False, True, False], "the files are rewritten")

    def test_only_a_terminal_is_asked(self):
        self.ingest(THREE_DAYS)
        for count, arguments in (
                (24, ("erase", "--company", self.name, "--serial", "A", *DAY)),
                (24, ("ingest", "--company", self.name, self.file(hourly({1: 2})), "--replace", *DAY)),
                (72, ("company", "set", self.name, "--retention", "5d")), (72, ("company", "drop", self.name))):
            status, shown = self.on_terminal("", *arguments)
            self.assertEqual((status, self.held()), (1, THREE_DAYS), shown)
            self.assertRegex(shown, rf"{count} readings .*Go on\?")
        status, shown = self.on_terminal("y", "erase", "--company", self.name, "--serial", "A", *DAY)
        self.assertEqual((status, len(self.held()), "dendro undo" in shown), (0, 48, True))
        status, shown = self.on_terminal("", "erase", "--company", self.name, *ALL, "--yes")
        self.assertEqual((status, self.held(), "Go on" in shown), (0, {}, False))

    def test_an_undo_takes_the_rights_that_the_operation_took(self):
        self.ingest(THREE_DAYS)
        erase = self.sensors("erase", *ALL)
        stranger = self.cluster.token("--company", "other", "--rights", "admin")
        self.assertEqual(self.undo_as(stranger, erase).status, 404)
        self.assertEqual([self.undo_as(self.token(rights), erase).status for rights in ("read", "write")], [403, 403])
        self.assertEqual(self.undo_as(self.token("read,write"), erase).status, 200)
        shortened = self.outcome("company", "set", self.name, "--retention", "5d")
        self.assertEqual(self.undo_as(self.token("read,write"), shortened).status, 403)

    def test_a_token_that_only_writes_adds_and_learns_nothing(self):
        self.ingest({0: 4242})
        writer = bearer(self.token("write"))
        readings = f"/sensors/{self.name}/readings"
        conflict = self.node.request("POST", readings, hourly({0: 1, 1: 1}), writer)
        self.assertEqual((conflict.json()["conflicts"], "4242" in conflict.text), (1, False))
        for query in "replace=true", "replace=true&from=0&to=now":
            self.assertEqual(self.node.request("POST", f"{readings}?{query}", hourly({0: 1}), writer).status, 403)
        self.assertEqual(self.held(), {0: 4242, 1: 1})
        key = f"/buckets/{self.name}/keys/k"
        self.assertEqual(self.node.put(key, "first", writer).status, 204)
        self.assertEqual(self.node.put(key, "second", writer).status, 403)
        self.assertEqual(self.node.request("DELETE", key, None, writer).status, 403)
        self.assertEqual(self.node.get(key).text, "first")
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "integer", "m": "integer"}}')
        record = f"/tables/{self.name}/records/k"
        statuses = [self.node.request(method, record, body, writer).status for method, body in (
            ("PUT", '{"n": 1}'), ("PATCH", '{"m": 1}'), ("PATCH", '{"n": 2}'), ("PUT", "{}"), ("DELETE", None))]
        self.assertEqual([status if status > 299 else 200 for status in statuses], [200, 200, 403, 403, 403])
        self.assertEqual(self.node.get(record).json()["n"], 1)

    def test_a_purge_is_the_administrators_and_reaches_earlier_operations(self):
        self.ingest(THREE_DAYS)
        earlier = self.sensors("erase", *ALL)
        wait_until(lambda: self.outcome("usage", "--company", self.name)[0]["undo_bytes"] > 0, "usage shows the undo")
        purge = f"/sensors/{self.name}/readings?serial=A&from=2024-01-16&to=2024-01-17&purge=true"
        self.assertEqual(self.node.request("DELETE", purge, None, bearer(self.token("admin"))).status, 403)
        purged = self.sensors("erase", "--serial", "A", *DAY, "--purge")
        self.assertEqual(self.cluster.command("undo", purged["operation"]).returncode, 1)
        self.undo(earlier)
        self.assertEqual(sorted(self.held()), [*range(-24, 0), *range(24, 48)])
        drop = self.outcome("company", "drop", self.name)
        self.assertEqual(self.cluster.command("erase", "--company", self.name, *ALL, "--purge").returncode, 1)
        self.assertEqual(self.outcome("company", "drop", self.name, "--purge")["erased"], 48)
        self.assertEqual((self.cluster.command("undo", drop["operation"]).returncode, self.held()), (1, {}))


class UndoUnderFaultsTest(MistakeTest):
    secure = False

    def test_an_undo_works_with_a_node_down_and_after_a_rebalance(self):
        self.ingest(THREE_DAYS)
        replace = self.ingest({1: 5}, "--replace", *DAY)
        self.cluster.join()
        self.cluster.run("ring", "rebalance")
        self.cluster.nodes[2].kill()
        self.undo(replace)
        self.cluster.restart()
        self.cluster.nodes[0].kill()
        self.assertEqual(self.held(), THREE_DAYS)
        self.cluster.restart()

    def test_an_operation_can_be_undone_for_as_long_as_is_set(self):
        with Cluster(1) as self.cluster:
            self.assertEqual(self.outcome("settings"), {"undo_for": "7d"})
            self.ingest(THREE_DAYS)
            self.outcome("settings", "--undo-for", "1s")
            erase = self.sensors("erase", *ALL)
            time.sleep(1.1)
            self.assertIn(b"could be undone only until", self.cluster.command("undo", erase["operation"]).stderr)
