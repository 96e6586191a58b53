"""Real loggers' files give the figures that are expected of them."""
from __future__ import annotations

import csv
import json
import math
import shutil
import unittest
from datetime import datetime, timezone

from harness import SharedClusterTest
from sensor_files import FILES, FLAGS

UNITS = {"LEVEL": "m", "PRESSURE": "cm", "TEMPERATURE": "°C", "WSPD": "m/s", "WindDirection_S_L": "Deg", "CO(GT)": None,
         "FRC-01 [kN]": "kN", "Turbidity (NTU)": "NTU", "Cond µS/cm": "µS/cm", "pH": None, "01_00060_00003": None,
         "RH, % (LGR S/N: 10173910, SEN S/N: 10173910)": "%"}


def nanoseconds(text):
    seconds, _, fraction = text.partition(".")
    whole = int(datetime.fromisoformat(seconds).replace(tzinfo=timezone.utc).timestamp())
    return whole * 10**9 + int(fraction.ljust(9, "0"))


@unittest.skipUnless(FILES.is_dir(), f"there are no sensor files at {FILES}")
class SensorFilesTest(SharedClusterTest):
    def load(self, name):
        """The report, and each series' rows."""
        company = f"{self.name}.{name}"
        ingest = self.cluster.command("ingest", FILES / name, "--company", company, "--json", *FLAGS[name].split())
        answer = json.loads(self.cluster.run("query", "--company", company, "--json", "--epoch", "ns"))
        for series in answer["series"]:
            self.assertEqual(series["unit"], UNITS.get(series["channel"], series["unit"]), series["channel"])
        return json.loads(ingest.stdout), {(one["serial"], one["channel"]): one["rows"] for one in answer["series"]}

    def test_readings_come_back_bit_for_bit_and_to_the_nanosecond(self):
        for name in list(FLAGS)[:3]:
            with self.subTest(name):
                header, *rows = csv.reader((FILES / name).read_text().splitlines())
                _, channels = self.load(name)
                self.assertEqual(sorted(channels), sorted(("S", channel) for channel in header[1:]))
                for column, channel in enumerate(header[1:], 1):
                    written = [(nanoseconds(row[0]), float(row[column]).hex()) for row in rows]
                    self.assertTrue([(row[0], float(row[1]).hex()) for row in channels["S", channel]] == written)

    def test_all_load_from_one_folder_with_their_profiles(self):
        folder = self.cluster.folder / "inbox"
        folder.mkdir()
        for name, flags in FLAGS.items():
            shutil.copy(FILES / name, folder)
            self.cluster.run("profile", "set", name, "--company", self.name, "--match", name,
                             *flags.replace("--serial S", f"--serial {name}").split())
        expected = json.loads((FILES / "expected.json").read_text())["files"]
        count = sum({**each, **each.get("first_wins", {})}["count"]
                    for file in expected.values() for each in file["channels"])
        runs = [self.cluster.command("ingest", folder, "--company", self.name, "--json") for _ in range(2)]
        first, second = (json.loads(run.stdout) for run in runs)
        self.assertEqual((len(first["files"]), first["rejected"], second["stored"], runs[1].returncode), (16, 0, 0, 0))
        self.assertGreaterEqual(first["stored"], count)

    def test_files_give_their_expected_figures(self):
        expected = json.loads((FILES / "expected.json").read_text())["files"]
        self.assertEqual(sorted(expected), sorted(FLAGS))
        for name in FLAGS:
            with self.subTest(name):
                report, channels = self.load(name)
                self.assertEqual((report["rejected"], report.get("error")), (0, None), report)
                for figures in (each for each in expected[name]["channels"] if each["count"] > 0):
                    figures = {**figures, **figures.get("first_wins", {})}
                    times, values, _ = zip(*channels[figures["serial"] or "S", figures["channel"]])
                    self.assertEqual(
                        [len(values), times[0] // 10**6, times[-1] // 10**6, min(values), max(values)],
                        [figures[key] for key in ("count", "first_ms", "last_ms", "min", "max")],
                    )
                    self.assertEqual(report["conflicts"], figures.get("conflicts", 0))
                    self.assertTrue(math.isclose(math.fsum(values), figures["sum"], rel_tol=1e-9, abs_tol=1e-9))
