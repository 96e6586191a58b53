"""The console, and the guards against other pages, in headless Chromium."""
import csv
import functools
import http.server
import math
import re
import signal
import threading

from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from browser import open_browser
from harness import HOST, Cluster, SharedClusterTest, random_values, wait_until

START = 1_711_670_400  # 2024-03-29, two days before Europe's clocks changed.
MARKUP = "<img src=x onerror=document.title='run'>"
HOW_MANY_COLOURED = """
    const canvas = document.querySelector('.plot canvas');
    const {data} = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    const alphas = data.filter((_, at) => at % 4 === 3 && data[at - 2] > data[at - 3] + 40);
    return [alphas.filter((alpha) => alpha > 200).length, alphas.filter((alpha) => alpha < 100).length];"""
DROP = """
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([arguments[0]], 'logger.csv'));
    document.querySelector('.drop').dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true}));"""


class ConsoleTest(SharedClusterTest):
    secure = True

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.browser = open_browser(cls.cluster.folder)
        cls.addClassCleanup(cls.browser.quit)
        rows = "".join(f"{START + 10 * step},{math.sin(step / 900) + step % 7 / 10:.3f},{step % 5}\n"
                       for step in range(43_200))
        cls.cluster.run("ingest", "-", "--company", "acme", "--serial", MARKUP,
                        stdin=f"time,tilt,volts\n{rows}".encode())
        cls.cluster.run("ingest", "-", "--company", "rival", "--serial", "r", stdin=f"time,c\n{START},1\n".encode())

    def tearDown(self):
        # A refused request is logged too, and is no fault of the page.
        faults = [line for line in self.browser.get_log("browser") if line["source"] != "network"]
        self.assertEqual(faults, [])
        self.assertNotEqual(self.browser.title, "run")

    def text(self, selector="body"):
        return self.browser.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((each) => each.innerText).join('\\n')", selector)

    def find(self, selector):
        wait_until(lambda: self.browser.find_elements("css selector", selector), f"the page has {selector}")
        return self.browser.find_element("css selector", selector)

    def see(self, pattern, selector="body"):
        try:
            wait_until(lambda: re.search(pattern, self.text(selector)), "it is shown", 30)
        except TimeoutError:
            self.fail(f"{pattern!r} is not in {self.text()!r}")

    def press(self, label):
        self.see(re.escape(label), "button")
        next(each for each in self.browser.find_elements("css selector", "button") if each.text == label).click()

    def sign_in(self, token, view=""):
        self.browser.switch_to.new_window("tab")
        self.browser.get(f"{self.node.url}/ui#{view}")
        self.find("#token").send_keys(token + "\n")

    def test_it_asks_for_a_token_and_offers_what_that_allows(self):
        self.sign_in("mistyped")
        self.see("the token is not valid")
        token = self.cluster.token("--company", "acme", "--rights", "read", "--label", MARKUP)
        self.find("#token").send_keys(token + "\n")
        self.see("43,200 readings")
        self.assertEqual((self.text("nav a"), self.text("#company option")), ("Charts", "acme"))
        self.assertIn(MARKUP, self.text("#session"))
        resources = self.browser.execute_script("return performance.getEntriesByType('resource').map((r) => r.name)")
        self.assertTrue(resources and all(name.startswith(self.node.url) and token not in name for name in resources))
        self.cluster.run("token", "revoke", token.split("_")[1])
        self.press("24 h")
        self.see("This cluster needs a token")

    def test_a_table_is_defined_filled_queried_and_edited(self):
        self.sign_in(self.cluster.keys.secret, "tables")
        self.find("#new-table").click()
        self.find("#table-name").send_keys("sites")
        self.find("#definition").clear()
        self.find("#definition").send_keys(
            '{"fields": {"city": {"type": "string", "index": true}, "code": "integer"}, "history": {"versions": 5}}')
        self.find("#define").click()
        self.see("0 records")
        rows = self.cluster.folder / "sites.csv"
        rows.write_text(f"id,city,code\na,Oslo,9007199254740993\nb,{MARKUP},2\nc,Oslo,many\n")
        self.find("#file").send_keys(str(rows))
        self.see(r'2 created, 1 rejected[\s\S]*4\s+field "code"')
        self.see(re.escape(MARKUP), "#records")
        self.find("#match").send_keys('{"city": "Oslo"}\n')
        self.see(r"1 record, by the index of city[\s\S]*9007199254740993")
        self.press("a")
        self.find("input[name=city]").send_keys(" East\n")
        self.see(r"console\s+city: Oslo East", "#detail")
        record = self.node.get("/tables/sites/records/a").json()
        self.assertEqual((record["city"], record["code"]), ("Oslo East", 9007199254740993))
        self.find("input[name=code]").send_keys(".5\n")
        self.see('field "code"', "#detail")

    def test_saving_a_definition_keeps_its_large_numbers(self):
        self.node.put("/tables/exact", '{"fields": {"n": {"type": "integer", "max": 9007199254740993}}}')
        self.sign_in(self.cluster.keys.secret, "tables?table=exact")
        self.find("#show-definition").click()
        self.assertIn('"max": 9007199254740993', self.find("#definition").get_attribute("value"))

    def test_a_chart_has_a_band_and_fetches_finer_data_on_zoom(self):
        self.sign_in(self.cluster.keys.secret, "charts?company=acme")
        self.see("43,200 readings from 2024-03-29 00:00 to 2024-04-02 23:59:50, as mean")
        line, band = self.browser.execute_script(HOW_MANY_COLOURED)
        self.assertTrue(500 < line < band / 5, (line, band))
        self.assertIn(MARKUP, self.text(".legend"))
        ActionChains(self.browser).click_and_hold(self.find(".plot")).move_by_offset(15, 0).release().perform()
        self.see(r"^\d{3} readings from 2024-03-31 .*each at its own time", "#chart-status")
        self.browser.refresh()
        self.see(r"^\d{3} readings from 2024-03-31", "#chart-status")
        ActionChains(self.browser).double_click(self.find(".plot")).perform()
        self.see("43,200 readings")

    def test_a_chart_follows_the_time_zone_and_downloads_as_csv(self):
        hours = f"from={(START + 47 * 3600) * 1000}&to={(START + 52 * 3600) * 1000}"
        self.sign_in(self.cluster.keys.secret, f"charts?company=acme&{hours}")
        self.see("from 2024-03-30 23:00 to 2024-03-31 04:00")
        Select(self.find("#zone")).select_by_value("Europe/Oslo")
        self.see("from 2024-03-31 00:00 to 2024-03-31 06:00")
        self.assertRegex(self.text(".dygraph-axis-label-x"), r"01:00\n(01:30\n)?03:00")
        self.press("Choose all")
        self.see("3,602 readings")
        self.assertEqual(self.text(".chart h2"), "Channel tilt\nChannel volts")
        self.press("Raw CSV")
        wait_until((self.cluster.folder / "acme.csv").exists, "it has been saved")
        rows = list(csv.reader((self.cluster.folder / "acme.csv").read_text().splitlines()))
        self.assertEqual((len(rows), rows[0][2], rows[-1]),
                         (3603, "time", [MARKUP, "volts", "2024-03-31T04:00:00Z", "0", "0"]))

    def test_it_browses_buckets_keys_and_siblings(self):
        self.node.put("/buckets/notes/props", '{"props": {"allow_mult": true}}', {"Content-Type": "application/json"})
        self.node.put_all({f"/buckets/notes/keys/{number:03}": b"\0\xff" for number in range(250)})
        for value in (MARKUP, "second"):
            self.node.put("/buckets/notes/keys/z%2F%3Cb%3E", value,
                          {"Content-Type": "text/html", "X-Riak-Meta-By": "me"})
        self.sign_in(self.cluster.token("--bucket", "notes", "--rights", "read"))
        self.press("notes")
        self.press("007")
        self.see("00 ff", "pre")
        self.press("More…")
        self.press("z/<b>")
        self.see("2 siblings")
        self.assertEqual(set(self.text("pre").split("\n")), {MARKUP, "second"})
        self.see(r"x-riak-meta-by\s+me")

    def test_a_dropped_file_is_previewed_and_stored_only_when_asked(self):
        self.sign_in(self.cluster.token("--company", "fresh", "--rights", "read,write"), "import")
        self.find(".drop")
        self.browser.execute_script(
            DROP, "Date;Level (m)\n13.01.2024 08:00;1,5\n13.01.2024 09:00;2,5\nlater;3\n13.01.2024 11:00;2\n")
        self.see("timezone|serial", ".notice.bad")
        self.find("[name=serial]").send_keys("well\t")
        self.find("#timezone").send_keys("Europe/Oslo\t")
        self.see("3 readings, 1 rejected")
        self.see(r"(?s)well\s+Level \(m\)\s+m\s+2024-01-13T07:00:00Z.*decimal mark\s+comma")
        self.assertEqual(self.node.get("/sensors/fresh/series").json(), [])
        self.press("Store in fresh")
        self.see("Stored 3 readings; 1 rejected")
        self.find(".notice a").click()
        self.see("3 readings from 2024-01-13 07:00", "#chart-status")

    def test_it_draws_the_ring_a_failure_and_a_rebalance(self):
        with Cluster() as cluster:
            cluster.nodes[0].put_all(random_values(10, 10))
            self.browser.get(f"{cluster.nodes[0].url}/ui")
            self.see(r"(?s)Healthy.*3 of 3")
            slices = self.browser.execute_script(
                "return [...document.querySelectorAll('.held')].map((p) => p.getAttribute('d').split('M').length - 1)")
            self.assertEqual(slices, [64] * 3)
            newcomer = cluster.join()
            self.see("1 change staged")
            # With two nodes of four frozen, the change cannot end.
            newcomer.send(signal.SIGSTOP)
            self.see(r"(?s)Degraded.*down")
            cluster.nodes[0].request("POST", "/ring/rebalance")
            cluster.nodes[2].send(signal.SIGSTOP)
            self.see(r"(?s)fewer copies.*Rebalancing.*0 → 48")
            for node in (newcomer, cluster.nodes[2]):
                node.send(signal.SIGCONT)
            self.see(r"(?s)Healthy.*4 of 4(?!.*Rebalancing)")
            self.browser.get("about:blank")

    def test_other_pages_and_stored_pages_get_nothing_of_an_open_node(self):
        cluster = self.enterContext(Cluster(1, ("--log-requests",)))
        node = cluster.nodes[0]
        script = "document.title = 'run'"
        node.put("/buckets/b/keys/page", f"<p>shown</p><script>{script}</script>", {"Content-Type": "text/html"})
        node.put("/buckets/b/keys/script", script, {"Content-Type": "text/javascript"})
        self.browser.get(f"{node.url}/buckets/b/keys/page")
        self.assertEqual((self.text(), self.browser.title, self.browser.execute_script("return origin")),
                         ("shown", "", "null"))
        self.browser.get(f"http://rebound.test:{node.port}/buckets/b/keys/page")
        self.see("answers only to its own names")

        (cluster.folder / "index.html").write_text(f"""<body>
            <script src="{node.url}/buckets/b/keys/script"></script><script>
            fetch('{node.url}/write?db=a', {{method: 'POST', mode: 'no-cors', body: 's c=1'}})
              .finally(() => document.body.append('sent'))
            </script>""")
        handler = functools.partial(QuietFiles, directory=cluster.folder)
        with http.server.ThreadingHTTPServer((HOST, 0), handler) as site:
            threading.Thread(target=site.serve_forever).start()
            try:
                self.browser.get(f"http://{HOST}:{site.server_port}/")
                self.see("sent")
            finally:
                site.shutdown()
        self.assertEqual({line["method"] for line in node.events("request denied")}, {"GET", "POST"})
        self.assertEqual(node.get("/sensors/a/series").status, 404)
        self.browser.get_log("browser")


class QuietFiles(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass
