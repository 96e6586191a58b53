"""Checks the sources against the layout in docs/architecture.md.

    python3 .ci/layers.py FILE...

The files are named from the repository's root, which is the working folder.
"""
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

# From the bottom up. A folder includes only itself and those in lower rows.
ROWS = [["base"], ["ring"], ["storage"], ["vnode"], ["coordinator"], ["formats", "net"], ["service"],
        ["http", "protocols"], ["tools"], ["tests"]]
ROW_OF = {folder: row for row, folders in enumerate(ROWS) for folder in folders}
# Who may not include what, though the rows allow it, and why.
BARRED_INCLUDES = [
    ("tools/", "http/routes/", "the command line shares formats with the server, not handlers"),
    ("http/routes/", "http/gate/", "a route only translates"),
    ("service/", "net/message/", "the service knows nothing of HTTP"),
    ("service/", "net/client/", "the service knows nothing of HTTP"),
]
FOLDER_FILES_MAX = 50

SIMULATED = {"ring", "vnode", "coordinator"}
# By what is barred: where, the headers that offer it, and the names that give it away without them.
BARRED_FACILITIES = {
    "a socket": (
        SIMULATED | {"formats"},
        r"uv\.h|uv/.*|netdb\.h|poll\.h|sys/(socket|un|epoll|select)\.h|(netinet|arpa)/.*|boost/(asio|beast)\b.*"
        r"|openssl/ssl\.h",
        r"\buv_\w+|\bsockaddr\w*|(?<![\w.>])(socket|socketpair|getaddrinfo)\s*\("),
    "a thread": (
        SIMULATED,
        r"thread|future|condition_variable|semaphore|latch|barrier|pthread\.h|threads\.h|boost/thread\b.*",
        r"\bstd::(j?thread|this_thread|async|condition_variable)\b|\bpthread_\w+|\b(usleep|nanosleep)\s*\("),
    "a real clock": (
        SIMULATED,
        r"ctime|time\.h|sys/(time|timerfd)\.h",
        r"\b(system|steady|high_resolution|utc|file)_clock\b|\b(clock_gettime|gettimeofday|timespec_get)\b"
        r"|\bstd::(time|clock)\s*\(|(?<![\w.>])time\s*\(\s*(nullptr|NULL|0)\s*\)"),
}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')
COMMENT_OR_LITERAL = re.compile(r'//.*|/\*[\s\S]*?\*/|R"(\w*)\([\s\S]*?\)\1"|"(\\.|[^"\\\n])*"|\'(\\.|[^\'\\\n])\'')


def top_of(path: str) -> str:
    return path.partition("/")[0]


def include_faults(path: str, delimiter: str, included: str) -> Iterator[str]:
    own, other = top_of(path), top_of(included)
    if other not in ROW_OF or included != posixpath.normpath(included):
        if delimiter == '"' or ".." in included:
            yield f"{included} is not named from the root"
    elif other != own and ROW_OF[other] >= ROW_OF[own]:
        yield f"{own}/ includes {included}, which is not in a lower row"
    for includer, barred, reason in BARRED_INCLUDES:
        if path.startswith(includer) and included.startswith(barred):
            yield f"{includer} includes {included}: {reason}"


def source_faults(path: str, text: str) -> Iterator[str]:
    if top_of(path) not in ROW_OF:
        yield f"{path}: its folder has no row in the layout"
        return
    code = COMMENT_OR_LITERAL.sub(lambda found: "\n" * found[0].count("\n"), text)
    for number, (line, bare_line) in enumerate(zip(text.split("\n"), code.split("\n")), 1):
        include = INCLUDE.match(line)
        if include:
            yield from (f"{path}:{number}: {fault}" for fault in include_faults(path, include[1], include[2]))
        if re.search(r"co_await \([^*]", bare_line):
            yield f"{path}:{number}: GCC 12 destroys a task twice if it is awaited as the result of ?:"
        for facility, (folders, headers, names) in BARRED_FACILITIES.items():
            if top_of(path) in folders and (re.fullmatch(headers, include[2]) if include
                                            else re.search(names, bare_line)):
                yield f"{path}:{number}: {top_of(path)}/ may not use {facility}"


def twice_defined(sources: Mapping[str, str]) -> Iterator[str]:
    """The linker would silently give one of two such types the other's destructor."""
    places: dict[tuple[str, str], str] = {}
    for path, text in sources.items():
        namespace = re.search(r"(?m)^namespace ([\w:]+) \{", text)
        if not namespace or not path.endswith(".h"):
            continue
        for name in re.findall(r"(?m)^(?:class|struct) (\w+) (?:final )?[:{]", text):
            first = places.setdefault((namespace[1], name), path)
            if first != path:
                yield f"{path}: {first} has a type {name} too"


def faults(sources: Mapping[str, str]) -> list[str]:
    """`sources` has each file's text by its path."""
    found = [fault for path, text in sources.items() if path.endswith((".cpp", ".h"))
             for fault in source_faults(path, text)]
    found += twice_defined(sources)
    sizes = Counter(path.rpartition("/")[0] for path in sources)
    return found + [f"{folder}/ has {size} files, and more than {FOLDER_FILES_MAX} need subfolders"
                    for folder, size in sizes.items() if size > FOLDER_FILES_MAX]


def main() -> int:
    found = faults({name: Path(name).read_text(errors="replace") for name in sys.argv[1:]})
    print(*found, f"layers: {len(found)} faults in {len(sys.argv) - 1} files", sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
