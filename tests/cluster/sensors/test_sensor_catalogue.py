"""`series` and `latest`, which come from the catalogues, and the search for silent loggers."""
import json
import time

from harness import SharedClusterTest, bearer, wait_until

DAY = 86400


class CatalogueTest(SharedClusterTest):
    secure = True

    def write(self, company, *readings):
        lines = "\n".join(f"{serial} t={value} {second}" for serial, second, value in readings)
        reply = self.node.request("POST", f"/write?db={company}&precision=s&allow_future=true", lines)
        self.assertEqual(reply.status, 204, reply.text)

    def check_against_the_readings(self):
        for node in self.cluster.nodes:
            def get(route):
                return node.get(f"/sensors/{self.name}/{route}?epoch=s").json()

            rows = {one["serial"]: one["rows"] for one in get("readings")["series"]}
            self.assertEqual({one["serial"]: (one["first"], one["last"], one["count"]) for one in get("series")},
                             {serial: (own[0][0], own[-1][0], len(own)) for serial, own in rows.items()})
            self.assertEqual({one["serial"]: [one["time"], one["value"]] for one in get("latest")},
                             {serial: own[-1][:2] for serial, own in rows.items()})
        return {serial: len(own) for serial, own in rows.items()}

    def test_they_stay_right_through_erases_undo_retention_and_repair(self):
        today = int(time.time()) // DAY * DAY
        self.write(self.name, *((serial, today - day * DAY + 7, day) for serial in "abc" for day in range(1, 41)))
        self.assertEqual(self.check_against_the_readings(), {"a": 40, "b": 40, "c": 40})

        def erase(serial, first, last):
            return json.loads(self.cluster.run("erase", "--company", self.name, "--json", "--serial", serial,
                                               "--from", today - first * DAY, "--to", today - last * DAY))["operation"]

        erased = [erase("a", 5, 0), erase("b", 40, 30), erase("c", 40, 0)]
        self.assertEqual(self.check_against_the_readings(), {"a": 35, "b": 30})
        for operation in erased:
            self.cluster.run("undo", operation)
        self.assertEqual(self.check_against_the_readings(), {"a": 40, "b": 40, "c": 40})

        away = self.cluster.nodes[2]
        away.kill()
        self.write(self.name, ("a", today, 0), ("b", today - 50 * DAY, 50), ("d", today - DAY, 1))
        erase("c", 2, 0)
        away.start()
        wait_until(lambda: away.get("/health").json()["status"] == "ok", "it is back")
        self.assertEqual(self.check_against_the_readings(), {"a": 41, "b": 41, "c": 38, "d": 1})
        for node in self.cluster.nodes:
            node.stop()
        self.cluster.restart()
        built = 'dendro_background_last_success_timestamp_seconds{task="catalogue"}'
        wait_until(lambda: all(built in node.get("/metrics").text for node in self.cluster.nodes),
                   "the catalogues are built")
        self.assertEqual(self.check_against_the_readings(), {"a": 41, "b": 41, "c": 38, "d": 1})
        self.cluster.run("company", "set", self.name, "--retention", "10d")
        self.assertLess(self.check_against_the_readings()["b"], 12)

    def test_silent_loggers_are_found_in_every_company_that_the_token_may_read(self):
        now = int(time.time())
        mine = [f"{self.name}-a", f"{self.name}-b"]
        for company in *mine, f"{self.name}x":
            self.write(company, ("busy", now - 60, 1), ("quiet", now - 3 * 3600, 2), ("ahead", now - 3 * DAY, 3),
                       ("ahead", now + 400 * DAY, 4), ("both", now - 60, 5), ("both", now + 400 * DAY, 6))
        reader = bearer(self.cluster.token("--company", mine[0], "--company", mine[1], "--rights", "read"))
        silent = self.node.get("/sensors/*/latest?older_than=2h", reader).json()
        self.assertEqual([(one["company"], one["serial"], one["value"]) for one in silent],
                         [(company, *last) for company in mine for last in (("ahead", 3), ("quiet", 2))])
        self.assertEqual(self.node.get("/sensors/*/latest?serial=quiet&format=csv&epoch=s", reader).text.splitlines(),
                         ["company,serial,channel,time,value,flags",
                          *(f"{company},quiet,t,{now - 3 * 3600},2,0" for company in mine)])
        printed = self.cluster.run("latest", "--company", mine[0], "--older-than", "1d", "--json")
        self.assertEqual([one["serial"] for one in json.loads(printed)], ["ahead"])
        writer = bearer(self.cluster.token("--company", mine[0], "--rights", "write"))
        self.assertEqual(self.node.get("/sensors/*/latest", writer).status, 403)
        for wrong in "0s", "soon", "-2h":
            self.assertIn("older_than", self.node.get(f"/sensors/*/latest?older_than={wrong}").text)
