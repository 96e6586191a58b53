"""The console behind nginx, under a prefix, in headless Chromium."""
import random
import re
import unittest

from browser import open_browser
from harness import Cluster, Keys, wait_until
from proxy_case import Nginx


class ProxiedConsoleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cluster = cls.enterClassContext(Cluster(1))
        cls.node = cls.cluster.nodes[0]
        cls.shipped = cls.enterClassContext(Nginx.shipped(cls.cluster, Keys(cls.cluster.folder / "keys")))
        cls.plain = cls.enterClassContext(Nginx.plain(cls.cluster, "/some/where"))
        cls.browser = open_browser(cls.cluster.folder)
        cls.addClassCleanup(cls.browser.quit)
        cls.cluster.run("ingest", "-", "--company", "acme", "--serial", "pier", stdin=b"time,tilt\n1700000000,1\n")
        cls.cluster.run("table", "define", "things", '{"fields": {"note": "string"}}')
        cls.cluster.run("put", "files", "a/b+c", "the right value")

    def see(self, pattern):
        def text():
            return self.browser.execute_script("return document.body.innerText")
        try:
            wait_until(lambda: re.search(pattern, text()), "it is shown", 30)
        except TimeoutError:
            self.fail(f"{pattern!r} is not in {text()!r}")

    def open(self, url, expected):
        self.browser.switch_to.new_window("tab")
        self.browser.get(url)
        self.see(expected)

    def pick(self, text):
        file = self.cluster.folder / f"{len(text)}.csv"
        file.write_text(text)
        self.browser.find_element("css selector", "input[type=file]").send_keys(str(file))

    def test_every_view_loads_with_nothing_from_outside_the_prefix(self):
        for root in (self.shipped.url + "/dendro", self.plain.url + "/some/where"):
            for page, expected in (("ui#cluster", self.node.address), ("ui/#charts", "pier"),
                                   ("ui/index.html#objects", "files"), ("ui?a=/#tables", "things")):
                with self.subTest(root=root, page=page):
                    self.open(f"{root}/{page}", expected)
                    loaded = self.browser.execute_script(
                        "return performance.getEntriesByType('resource').map((it) => [it.name, it.responseStatus])")
                    self.assertIn([f"{root}/ui/base.css", 200], loaded)
                    self.assertEqual([url for url, status in loaded if not url.startswith(root) or status == 404], [])

    def test_a_key_with_a_slash_is_shown_or_the_proxy_is_blamed(self):
        view = "ui#objects?bucket=files&key=a%2Fb%2Bc"
        self.open(f"{self.shipped.url}/dendro/{view}", "the right value")
        self.open(f"{self.plain.url}/some/where/{view}", "a proxy has changed the path")

    def test_a_file_over_the_default_limit_is_packed_or_else_the_limit_is_named(self):
        self.open(f"{self.plain.url}/some/where/ui#import", "Drop a logger")
        self.pick("serial,time,level\n" + "".join(f"well,{1_700_000_000 + n},{n % 7}\n" for n in range(150_000)))
        self.see("150,000 readings")
        self.browser.find_element("css selector", "#store").click()
        self.see("Stored 150,000 readings")

        draw = random.Random(0)
        noisy = "serial,time,level\n" + "".join(f"dam,{1_700_000_000 + n},{draw.random()}\n" for n in range(150_000))
        self.pick(noisy)
        self.see("client_max_body_size.*dendro ingest")
        self.open(f"{self.shipped.url}/dendro/ui#import", "Drop a logger")
        self.pick(noisy)
        self.see("150,000 readings")

    def test_a_table_over_the_default_limit_is_packed(self):
        self.open(f"{self.plain.url}/some/where/ui#tables", "Import…")
        self.pick("id,note\n" + "".join(f"{n},{'x' * 2000}\n" for n in range(1000)))
        self.see("1,000 created")
