"""Times the console as it draws the reference year of 20 sensors from three nodes with TLS and access control.

    /usr/bin/python3 -m tests.bench.console [--screenshot FILE]

Each time is from the start of a reload to the first frame with the chart. Build with -DDENDRO_TESTS=ON first.
"""
import argparse
import statistics
import subprocess
from pathlib import Path
from typing import Any

from tests.bench.measuring import GENERATOR
from tests.cluster.browser import open_browser
from tests.cluster.harness import DENDRO, Cluster, wait_until

WATCH = """
    new MutationObserver(() => {
      if (!document.querySelector('#chart-status')?.textContent.startsWith('126,144,000 readings')) return;
      requestAnimationFrame(() => setTimeout(() => window.drawnAt ??= performance.now()));
    }).observe(document, {childList: true, subtree: true});"""


def load_the_year(cluster: Cluster) -> None:
    with subprocess.Popen([GENERATOR, "--days", "365"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as year:
        ingest = [DENDRO, "ingest", "-", "--company", "acme", *cluster.reach]
        subprocess.run(list(map(str, ingest)), stdin=year.stdout, check=True)


def time_reloads(browser: Any, url: str, token: str) -> list[float]:
    def wait_for(script: str) -> Any:
        wait_until(lambda: browser.execute_script(f"return {script}"), script)
        return browser.execute_script(f"return {script}")

    browser.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument", {"source": WATCH})
    browser.get(f"{url}/ui#charts")
    wait_for("document.querySelector('#token')").send_keys(token + "\n")
    wait_for("document.querySelector('#choose-all')").click()
    wait_for("window.drawnAt")
    times = []
    for _ in range(9):
        browser.refresh()
        times.append(wait_for("window.drawnAt"))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--screenshot", type=Path)
    options = parser.parse_args()
    with Cluster(secure=True) as cluster:
        load_the_year(cluster)
        browser = open_browser(cluster.folder)
        try:
            times = time_reloads(browser, cluster.nodes[0].url, cluster.token("--company", "acme", "--rights", "read"))
            if options.screenshot:
                browser.save_screenshot(str(options.screenshot))
        finally:
            browser.quit()
    print(f"median {statistics.median(times):.0f} ms, slowest {max(times):.0f} ms")


if __name__ == "__main__":
    main()
