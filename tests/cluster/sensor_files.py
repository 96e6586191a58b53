"""Real loggers' files, which are not ours to ship, from $DENDRO_SENSOR_FILES or ../shared/sensor-files."""
import os
from pathlib import Path

FILES = Path(os.environ.get("DENDRO_SENSOR_FILES", Path(__file__).resolve().parents[3] / "shared" / "sensor-files"))

# What each file does not say.
FLAGS = {
    "bridge-strain-100hz.csv": "--serial S --timezone UTC",
    "bridge-force-100hz.csv": "--serial S --timezone UTC",
    "three-phase-power-50khz.csv": "--serial S",
    "air-quality-hourly-date-and-time-columns.csv": "--serial S --timezone +01:00 --missing -200",
    "bay-area-weather-daily.lp": "--serial-column location",
    "campbell-toa5-weather-station-10min.dat": "--timezone UTC",
    "diver-piezometer-5min.mon": "--serial T4184 --timezone +01:00 --encoding latin1",
    "hobo-temp-rh-hourly.csv": "",
    "insitu-aquatroll-600.csv": "--timezone Europe/Berlin --encoding latin1",
    "machine-temperature-repeated-hour.csv": "--serial S --timezone UTC --channel value",
    "ndbc-buoy-newest-first.txt": "--serial S --timezone UTC",
    "ori-mlog-conductivity-decimal-comma.csv": "--timezone Europe/Berlin",
    "solinst-levelogger-15min.csv": "--timezone -05:00 --encoding latin1",
    "thingspeak-water-tank.csv": "--serial S",
    "usgs-daily-discharge.rdb": "--timezone UTC",
    "ysi-exo-sonde-utf16.csv": "--serial S --timezone America/New_York --encoding utf-16",
}
