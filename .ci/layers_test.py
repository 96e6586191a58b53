"""Each rule of layers.py can fail, and what the layout allows passes."""
import unittest

from layers import FOLDER_FILES_MAX, faults

FORBIDDEN = [
    ("service/a.cpp", "co_await (a ? b() : c());", "destroys a task twice"),
    ("storage/a.h", '#include "vnode/a.h"', "not in a lower row"),
    ("storage/a.h", "#include <vnode/a.h>", "not in a lower row"),
    ("formats/a.cpp", '#include "net/a.h"', "not in a lower row"),
    ("net/a.cpp", '#include "formats/a.h"', "not in a lower row"),
    ("http/a.cpp", '#include "protocols/a.h"', "not in a lower row"),
    ("protocols/a.cpp", '#include "http/a.h"', "not in a lower row"),
    ("tools/a.cpp", '#include "tests/a.h"', "not in a lower row"),
    ("base/a.cpp", '#include "../ring/a.h"', "not named from the root"),
    ("base/a.cpp", '#include "base/../ring/a.h"', "not named from the root"),
    ("http/routes/a.cpp", '#include "gate/a.h"', "not named from the root"),
    ("tools/riak/a.cpp", '#include "http/routes/riak/a.h"', "not handlers"),
    ("http/routes/a.cpp", '#include "http/gate/a.h"', "only translates"),
    ("service/a.cpp", '#include "net/message/a.h"', "nothing of HTTP"),
    ("service/a.cpp", '#include "net/client/a.h"', "nothing of HTTP"),
    ("ring/a.cpp", "#include <sys/socket.h>", "a socket"),
    ("formats/a.cpp", "#include <uv.h>", "a socket"),
    ("vnode/a.cpp", "int s = ::socket(2, 1, 0);", "a socket"),
    ("vnode/a.cpp", "#include <thread>", "a thread"),
    ("coordinator/a.cpp", "f(1'000, '\"'); std::jthread worker; g(\"\");", "a thread"),
    ("ring/a.cpp", "#include <ctime>", "a real clock"),
    ("coordinator/a.h", "using Clock = std::chrono::steady_clock;", "a real clock"),
    ("vnode/a.cpp", "auto now = time(nullptr);", "a real clock"),
    ("extras/a.cpp", "", "no row"),
]
ALLOWED = [
    ("vnode/a.cpp", '#include "vnode/b.h"\n#include "base/a.h"\n#include <mutex>\n#include <chrono>'),
    ("service/a.cpp", '#include "net/runtime/a.h"\n#include "formats/a.h"'),
    ("tools/a.cpp", '#include "http/host.h"'),
    ("tests/a.cpp", '#include "tools/a.h"\n#include "http/routes/a.h"'),
    ("formats/a.cpp", "#include <thread>"),
    ("coordinator/a.cpp", 'thread_local int a = loop.wall_clock();  // No std::thread.\nf("socket(");'),
    ("docs/a.md", '#include "tests/a.h"'),
]


class LayersTest(unittest.TestCase):
    def test_what_is_forbidden_is_named_with_its_reason(self) -> None:
        for path, text, reason in FORBIDDEN:
            with self.subTest(text):
                [fault] = faults({path: text})
                self.assertRegex(fault, f"^{path}:.*{reason}")

    def test_what_is_allowed_passes(self) -> None:
        for path, text in ALLOWED:
            with self.subTest(text):
                self.assertEqual(faults({path: text}), [])

    def test_a_fault_has_its_line(self) -> None:
        self.assertEqual(faults({"ring/a.h": "/* a\nb */\nstd::thread c;"}), ["ring/a.h:3: ring/ may not use a thread"])

    def test_two_headers_may_not_define_one_type(self) -> None:
        header = "namespace dendro {\nstruct A {};\n}"
        self.assertEqual(faults({"base/a.h": header, "ring/a.h": header}), ["ring/a.h: base/a.h has a type A too"])
        self.assertEqual(faults({"base/a.h": header, "ring/a.h": header.replace("dendro", "dendro::b")}), [])

    def test_a_folder_may_be_full_but_no_more(self) -> None:
        full = {f"base/{number}.h": "" for number in range(FOLDER_FILES_MAX)}
        self.assertEqual(faults({**full, "base/below/a.h": ""}), [])
        self.assertEqual(len(faults({**full, "base/a.h": ""})), 1)


if __name__ == "__main__":
    unittest.main()
