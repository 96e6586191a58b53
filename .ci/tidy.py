"""Runs clang-tidy on all cores, passing over the files that it has already found clean.

    python3 .ci/tidy.py BUILD_FOLDER SOURCE...

A file is known by a hash of clang-tidy's version and settings, its compile command, and all that it includes.
The hashes of clean files are kept in ~/.cache/dendro/tidy.
"""
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "dendro" / "tidy"
# The compile commands are for g++, some of whose warnings clang does not know.
TIDY = ["clang-tidy", "--quiet", "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error"]


@functools.cache
def content_hash(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


@functools.cache
def settings() -> str:
    version = subprocess.run([TIDY[0], "--version"], capture_output=True, text=True, check=True).stdout
    return f"{version.splitlines()[0]} {TIDY} {content_hash(ROOT / '.clang-tidy')}"


def command_of(entry: dict[str, str]) -> list[str]:
    """Without its output, and without the option of g++ that clang refuses."""
    command = shlex.split(entry["command"])
    output = command.index("-o")
    return [word for word in command[:output] + command[output + 2:] if not word.startswith("-fvect-cost-model")]


def fingerprint(entry: dict[str, str]) -> str:
    command = command_of(entry)
    rule = subprocess.run([*command, "-M"], cwd=entry["directory"], capture_output=True, text=True, check=True).stdout
    names = [name.replace("\\ ", " ") for name in re.findall(r"(?:\\ |[^\s\\])+", rule)[1:]]
    parts = [settings(), *command, *(content_hash(Path(entry["directory"], name)) for name in names)]
    return hashlib.sha256("\n".join(parts).replace(str(ROOT), "").encode()).hexdigest()


def is_clean(build: Path, entries: dict[Path, dict[str, str]], source: Path) -> bool:
    if source not in entries:
        print(f"{source}: no target builds it", flush=True)
        return False
    mark = CACHE / fingerprint(entries[source])
    if not mark.exists():
        options = [word for word in command_of(entries[source])[1:] if word != entries[source]["file"]]
        result = subprocess.run([*TIDY, str(source), "--", *options], cwd=build, capture_output=True, text=True)
        if result.returncode != 0:
            print(f"{source}:\n{result.stdout}{result.stderr}", flush=True)
            return False
        mark.touch()
    return True


def main() -> int:
    build, *sources = (Path(argument).resolve() for argument in sys.argv[1:])
    commands = json.loads((build / "compile_commands.json").read_text())
    entries = {Path(entry["file"]).resolve(): entry for entry in commands}
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(functools.partial(is_clean, build, entries), sources))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
