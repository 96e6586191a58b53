#include <doctest/doctest.h>

#include "formats/text/json_writer.h"

namespace dendro {
namespace {

TEST_CASE("the writer puts commas between members and elements, at any depth, and nowhere else") {
  std::string out;
  JsonWriter json(out);
  json.open_object().key("empty").open_array().close_array().key("list").open_array();
  json.open_object().close_object().value(-1).value(true).value(nullptr).value(0.5).raw("[1]").close_array();
  json.member("most", UINT64_MAX).member("least", INT64_MIN).key("none").text_or_null("").close_object().end_line();
  json.array_of(std::array{"a", "b"}).end_line();
  CHECK(out == R"({"empty":[],"list":[{},-1,true,null,0.5,[1]],"most":18446744073709551615,)"
               R"("least":-9223372036854775808,"none":null})"
               "\n[\"a\",\"b\"]\n");
}

TEST_CASE("text stays text, in names too, and the string may be emptied on the way") {
  std::string out;
  JsonWriter json(out);
  json.open_object().member("a\"}", "\n\\ø\xff");
  CHECK(std::exchange(out, {}) == "{\"a\\\"}\":\"\\n\\\\ø\xef\xbf\xbd\"");
  json.member("b", 1).close_object();
  CHECK(out == R"(,"b":1})");
}

}  // namespace
}  // namespace dendro
