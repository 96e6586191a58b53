"""Runs clang-tidy on all cores, over the build's units that hold the sources, except those already found clean.

    python3 .ci/tidy.py BUILD_FOLDER SOURCE...

Most of clang-tidy's time goes into headers, so it checks whole units as the compiler does. Some checks look only at the
main file, so a unit's sources are joined into one file rather than included.

A unit is known by a hash of clang-tidy's version and settings, its compile command, and all that it includes.
The hashes of clean units are kept in ~/.cache/dendro/tidy.
"""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dendro" / "tidy"
# The compile commands are for g++, some of whose warnings clang does not know.
TIDY = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]
# The output, the source, the precompiled header, and the options of g++ that clang refuses.
DROPPED_WITH_ARGUMENT = ("-o", "-c", "-include")
DROPPED = ("-Winvalid-pch", "-fpch-preprocess", "-fvect-cost-model")
# The check for repeated includes starts afresh after a macro is defined.
BETWEEN_SOURCES = "#define DENDRO_NEXT_SOURCE\n"


@dataclass
class Unit:
    sources: list[Path]
    compiler: str
    options: list[str]
    directory: str


def unit_of(entry: dict[str, str]) -> Unit:
    file = Path(entry["file"])
    names = re.findall(r'#include "(.*)"', file.read_text()) if file.parent.name == "Unity" else [file]
    compiler, *words = shlex.split(entry["command"])
    options = [word for before, word in zip(["", *words], words)
               if before not in DROPPED_WITH_ARGUMENT and word not in DROPPED_WITH_ARGUMENT
               and not word.startswith(DROPPED)]
    return Unit([Path(name).resolve() for name in names], compiler, options, entry["directory"])


def is_test(source: Path) -> bool:
    return source.name.endswith("_test.cpp")


def units_in(build: Path) -> list[Unit]:
    """The compiler takes each file of test cases by itself, but here those of a folder are one unit."""
    units: dict[Path, Unit] = {}
    for unit in map(unit_of, json.loads((build / "compile_commands.json").read_text())):
        first = unit.sources[0]
        held = units.setdefault(first.parent if is_test(first) else first, unit)
        if held is not unit:
            held.sources += unit.sources
    return list(units.values())


def text_in_unit(source: Path) -> str:
    """Test cases name their fixtures freely, so each file of them gets a namespace of its own."""
    text = source.read_text()
    if is_test(source):
        text = re.sub(r"(?m)^(namespace dendro[\w:]*) \{", rf"\1::{source.stem} {{", text)
    return BETWEEN_SOURCES + text


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def settings() -> str:
    version = subprocess.run([TIDY[0], "--version"], capture_output=True, text=True, check=True).stdout
    return f"{version.splitlines()[0]} {content_hash(Path(__file__))} {content_hash(ROOT / '.clang-tidy')}"


def fingerprint(unit: Unit, joined: Path) -> str:
    rule = subprocess.run([unit.compiler, *unit.options, "-M", str(joined)], cwd=unit.directory,
                          stdout=subprocess.PIPE, text=True, check=True).stdout
    names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |[^\s\\])+", rule)[1:]]
    parts = [settings(), *unit.options, *(content_hash(Path(unit.directory, name)) for name in names)]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def is_clean(unit: Unit) -> bool:
    lines = [(f"{source}:{number}", line) for source in unit.sources
             for number, line in enumerate(text_in_unit(source).split("\n"))]
    with tempfile.TemporaryDirectory(prefix="dendro-tidy-") as folder:
        joined = Path(folder, "unit.cpp")
        joined.write_text("\n".join(line for _, line in lines))
        mark = CACHE / fingerprint(unit, joined)
        if mark.exists():
            return True
        result = subprocess.run([*TIDY, f"--config-file={ROOT / '.clang-tidy'}", str(joined), "--", *unit.options],
                                cwd=unit.directory, capture_output=True, text=True)
    if result.returncode != 0:
        place = re.escape(str(joined)) + r":(\d+)"
        print(re.sub(place, lambda found: lines[int(found[1]) - 1][0], result.stdout + result.stderr), flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    units = [unit for unit in units_in(build) if not set(unit.sources).isdisjoint(sources)]
    units.sort(key=lambda unit: -sum(source.stat().st_size for source in unit.sources))  # So no core ends alone.
    unbuilt = set(sources).difference(*(unit.sources for unit in units))
    for source in sorted(unbuilt):
        print(f"{source}: no target builds it", flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(is_clean, units))
    print(f"clang-tidy: {sum(results)} of {len(results)} units are clean")
    return 0 if all(results) and not unbuilt else 1


if __name__ == "__main__":
    sys.exit(main())
