#include "storage/sensor/name_pattern.h"

#include "storage/sensor/day_filter.h"
#include "tests/formats/read_text.h"

namespace dendro {
namespace {

std::vector<std::string> all_short_names() {
  std::vector<std::string> names{""};
  for (std::size_t i = 0; names[i].size() < 4; ++i) {
    for (const char letter : {'a', '*', '\\'}) names.push_back(names[i] + letter);
  }
  return names;
}

TEST_CASE("an exact pattern matches its name and no other") {
  const std::vector<std::string> names = all_short_names();
  for (const std::string& name : names) {
    INFO(name);
    const std::string pattern = exact_pattern(name);
    CHECK(is_exact(pattern));
    CHECK(without_escapes(pattern) == name);
    CHECK(std::ranges::all_of(names,
                              [&](const auto& other) { return matches_any({pattern}, other) == (other == name); }));
    if (name.find('*') == std::string::npos) CHECK(pattern == name);
  }
  CHECK(check_name_pattern("serial", exact_pattern(std::string(limits::sensor_name_bytes, '*'))));
}

TEST_CASE("replicas, which know no escapes, find all that a pattern matches") {
  const std::vector<std::string> texts = all_short_names();
  for (const std::string& pattern : texts) {
    INFO(pattern);
    const std::string sent = filter_for_replicas({{pattern}, {}}).serials.front();
    CHECK(std::ranges::all_of(
        texts, [&](const auto& name) { return !matches_any({pattern}, name) || matches_unescaped(sent, name); }));
  }
}

TEST_CASE("stars, wildcards and backslashes mix in one pattern") {
  CHECK(matches_any({R"(a\**)"}, "a*b"));
  CHECK_FALSE(matches_any({R"(a\**)"}, "ab"));
  CHECK(matches_any({R"(a\\*)"}, R"(a\b)"));
  CHECK(matches_any({R"(\\host\a*)"}, R"(\\host\ab)"));
}

TEST_CASE("a channel with a star can be picked and skipped") {
  const char* text = "time,a*,ab\n1700000000,1.5,2.5\n";
  CHECK(read_text(text, "serial=S&pick=a%5C*").readings() == "S/a* 2023-11-14T22:13:20Z 1.5");
  CHECK(read_text(text, "serial=S&skip=a%5C*").readings() == "S/ab 2023-11-14T22:13:20Z 2.5");
}

}  // namespace
}  // namespace dendro
