"""Times and names in flags and parameters, and spans that are replaced."""
import json

from harness import SharedClusterTest, bearer, dendro

MIDNIGHT = 1_705_363_200  # 2024-01-16 in UTC
DAY = ("--from", "2024-01-16", "--to", "2024-01-17")


def hourly(values, serial="A"):
    """A table from {hours after MIDNIGHT: value}."""
    return "serial,channel,time,value\n" + "".join(
        f"{serial},c,{MIDNIGHT + 3600 * hour},{value}\n" for hour, value in values.items())


class ArgumentsTest(SharedClusterTest):
    secure = True

    def sensors(self, command, *flags, stdin=""):
        return self.cluster.command(command, "--company", self.name, *flags, stdin=stdin.encode())

    def post(self, text, query="", headers=None):
        return self.node.request("POST", f"/sensors/{self.name}/readings?{query}", text.encode(), headers)

    def held(self, query=""):
        series = self.node.get(f"/sensors/{self.name}/readings?epoch=s&{query}").json()["series"]
        return {(time - MIDNIGHT) // 3600: value for one in series for time, value, _ in one["rows"]}

    def replacements(self, text):
        """Replaces DAY in each way, over readings of 1 every six hours. Yields the report."""
        path = self.cluster.folder / self.name
        path.write_text(text)
        for way in "pipe", "file", "route":
            self.sensors("erase", "--serial", "*", "--from", "0", "--to", "now")
            self.post(hourly(dict.fromkeys(range(-6, 30, 6), 1)))
            if way == "route":
                yield self.post(text, "replace=true&from=2024-01-16&to=2024-01-17").json()
            else:
                result = self.sensors("ingest", "-" if way == "pipe" else path, "--replace", *DAY, "--json", stdin=text)
                yield json.loads(result.stdout or "null")

    def test_a_number_never_means_1970(self):
        self.post(hourly({-24: 1, 0: 2, 24: 3}))
        self.assertEqual(self.held(f"from={MIDNIGHT}&to={MIDNIGHT + 1}"), {0: 2})
        for start in MIDNIGHT, MIDNIGHT * 1000, "20240116", "16 Jan 2024":
            report = json.loads(self.sensors("erase", "--serial", "A", "--from", start, "--to", "now", "--dry-run",
                                             "--json").stdout)
            self.assertEqual((report["from"], report["erased"]), ("2024-01-16T00:00:00Z", 2))
        for start in "2024", "01/02/03":
            self.assertEqual(self.sensors("erase", "--serial", "A", "--from", start, "--to", "now").returncode, 2)
            self.assertEqual(self.post(hourly({0: 5}), f"replace=true&from={start}&to=now").status, 400)
        self.assertEqual(self.held("from=0"), {-24: 1, 0: 2, 24: 3})

    def test_tables_read_times_alike(self):
        self.cluster.run("table", "define", self.name, '{"fields": {"n": "integer"}, "history": {"versions": 9}}')
        for number, time in enumerate((MIDNIGHT, "20240117", "18 Jan 2024")):
            self.cluster.run("record", "set", self.name, "k", json.dumps({"n": number}), "--time", time)
        record = f"/tables/{self.name}/records/k"
        self.assertEqual(self.node.get(f"{record}?as_of={MIDNIGHT + 86_400}").json()["n"], 1)
        self.assertEqual(len(self.node.get(f"{record}/history?before=20240118").json()["versions"]), 2)
        self.assertIn("k,", self.cluster.run("export", self.name, "--since", "20240116"))
        result = self.cluster.command("import", self.name, "-", "--time", "2024-01-19", "--timezone", "+01:00")
        self.assertEqual((result.returncode, b"2024-01-18T23:00:00Z" in result.stderr), (2, True))

    def test_a_day_that_is_exported_and_put_back_is_the_same_day(self):
        self.cluster.run("company", "set", self.name, "--timezone", "Asia/Kolkata")
        before = dict.fromkeys(range(-24, 48), 1)
        self.post(hourly(before))
        exported = self.sensors("query", *DAY).stdout.decode()
        self.assertEqual(self.sensors("ingest", "-", "--replace", *DAY, stdin=exported).returncode, 0)
        self.assertEqual(self.post(exported, "replace=true&from=2024-01-16&to=2024-01-17").json()["duplicates"], 24)
        doubtful = self.sensors("ingest", "-", "--replace", "--timezone", "UTC", *DAY, stdin=exported)
        self.assertEqual((doubtful.returncode, b"2024-01-15T18:30:00Z" in doubtful.stderr), (2, True))
        self.assertEqual(self.held(), before)

    def test_a_token_that_may_only_write_learns_the_zone_and_no_more(self):
        self.cluster.run("company", "set", self.name, "--timezone", "+06:00", "--retention", "50y")
        token = self.cluster.token("--company", self.name, "--rights", "write")
        self.assertEqual(self.node.get(f"/companies/{self.name}/timezone", bearer(token)).json(),
                         {"timezone": "+06:00"})
        result = dendro("ingest", "-", "--company", self.name, *DAY, "--url", self.node.url, "--token", token,
                        "--ca-file", self.node.keys.authority, stdin=hourly({-7: 1, -6: 2, 18: 3}).encode())
        self.assertEqual((result.returncode, self.held()), (0, {-6: 2}))

    def test_a_rejected_value_keeps_its_old_reading(self):
        for report in self.replacements(hourly({0: 2, 3: 2, 6: "x", 9: 2, 12: 2})):
            self.assertEqual((report["rejected"], report["conflicts"]), (1, 0))
            self.assertEqual(self.held(), {-6: 1, 0: 2, 3: 2, 6: 1, 9: 2, 12: 2, 24: 1})

    def test_a_row_without_a_time_keeps_the_span_from_being_erased_however_late_it_comes(self):
        filler = "B,c,1600000000,1\n" * 400_000
        for report in self.replacements(hourly({0: 2, 3: 2}) + filler + "A,c,17053x,2\n"):
            self.assertRegex(report["notices"][-1], "not erased.*line 400004")
            self.assertEqual(self.held(), {-6: 1, 0: 2, 3: 2, 6: 1, 12: 1, 18: 1, 24: 1})

    def test_an_input_that_cannot_be_read_to_its_end_replaces_nothing(self):
        for _ in self.replacements(hourly({0: 2}) + "B,c,1600000000,1\n" * 400_000 + "x" * 2_000_000 + "\n"):
            self.assertEqual(set(self.held().values()), {1})

    def test_a_day_of_several_chunks_is_replaced_whole(self):
        for value in 1, 2:
            text = "time,v\n" + "".join(f"{MIDNIGHT + second},{value}\n" for second in range(70_000))
            report = self.post(text, "serial=A&replace=true&from=2024-01-16&to=2024-01-17").json()
            self.assertEqual((report["stored"], report["conflicts"]), (70_000, 0))

    def test_a_name_with_a_star_is_given_with_a_backslash(self):
        for serial in "A*", "AB", "A\\B":
            self.post(hourly({0: 1}, serial))

        def serials(command, pattern):
            answer = json.loads(self.sensors(command, "--serial", pattern, "--json").stdout)
            return sorted(each["serial"] for each in (answer["series"] if command == "query" else answer))

        for command in "query", "series", "latest":
            self.assertEqual([serials(command, pattern) for pattern in ("A\\*", "A\\B", "A\\\\*", "A*")],
                             [["A*"], ["A\\B"], ["A\\B"], ["A*", "AB", "A\\B"]])
        self.assertEqual(self.held("serial=A%5C*&channel=c&from=2024-01-16&to=2024-01-17"), {0: 1})
        self.assertEqual(self.sensors("erase", "--serial", "A\\*", *DAY).returncode, 0)
        self.assertEqual(serials("series", "*"), ["AB", "A\\B"])
        self.assertIn(b'no readings of serial "A*"', self.sensors("query", "--serial", "A\\*").stderr)

    def test_a_company_is_unknown_until_a_reading_a_setting_or_a_grant_names_it(self):
        def statuses(company):
            asked = [("GET", route) for route in ("readings", "readings?points=9", "latest", "series")]
            asked.append(("DELETE", "readings?serial=*&from=0&to=1970-01-02"))
            return {self.node.request(method, f"/sensors/{company}/{route}").status for method, route in asked}

        self.assertIn(b"there is no company", self.sensors("query", "--serial", "A").stderr)
        for company, introduce in (("by-setting", lambda: self.cluster.run("company", "set", "by-setting",
                                                                           "--timezone", "UTC")),
                                   ("by-grant", lambda: self.cluster.token("--company", "by-grant",
                                                                           "--rights", "write")),
                                   (self.name, lambda: self.post(hourly({0: 1})))):
            self.assertEqual(statuses(company), {404})
            introduce()
            self.assertEqual(statuses(company), {200})

    def test_put_takes_one_term_or_refuses(self):
        self.cluster.run("put", self.name, "k", "v", "--index", "name_bin=Doe,John")
        for term in "Doe, John", "Doe,\tJohn", " Doe":
            self.assertEqual(self.cluster.command("put", self.name, "k", "v", "--index", f"name_bin={term}").returncode,
                             2)
        found = self.node.get(f"/buckets/{self.name}/index/name_bin/A/z?return_terms=true").json()
        self.assertEqual(found["results"], [{"Doe,John": "k"}])
