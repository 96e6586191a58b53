#include <doctest/doctest.h>

#include <array>
#include <random>

#include "base/base64.h"
#include "base/limits_http.h"
#include "formats/url.h"
#include "net/message/parser.h"
#include "net/runtime/endpoint.h"

namespace dendro {
namespace {

// The target, the header "A" and the body of a request that arrives `step` bytes at a time, or why it is refused.
std::string parsed(std::string_view request, std::size_t step) {
  MessageParser parser(MessageParser::Kind::request);
  std::string arrived;
  std::string body;
  while (!parser.done()) {
    const auto used = parser.feed(arrived, body);
    if (!used) return used.error().code == Errc::too_large ? "too large" : "invalid";
    arrived.erase(0, *used);
    if (*used > 0) continue;
    if (request.empty()) return "incomplete";
    arrived += request.substr(0, step);
    request.remove_prefix(std::min(step, request.size()));
  }
  return fmt::format("{} {} {}", parser.head().target, parser.head().headers.find("a").value_or("-"), body);
}

TEST_CASE("a request reads the same however it is cut into pieces") {
  const std::string start = "PUT /k HTTP/1.1\r\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {start + "\r\n", "/k - "},
      {start + "A: 1\r\nContent-Length: 5\r\n\r\nhello", "/k 1 hello"},
      {start + "Transfer-Encoding: chunked\r\n\r\n2;x=y\r\nhe\r\n3\r\nllo\r\n0\r\n\r\n", "/k - hello"},
      {start + "Transfer-Encoding: chunked\r\n\r\n1\r\nh\r\n0\r\nA: trailer\r\n\r\n", "/k - h"},
      {start + "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n", "/k - "},
      {start + "Transfer-Encoding: chunked\r\n\r\nzz\r\nhello\r\n0\r\n\r\n", "invalid"},
      {start + "Transfer-Encoding: gzip\r\n\r\n", "invalid"},
      {start + "Transfer-Encoding: chunked\r\nContent-Length: 5\r\n\r\n0\r\n\r\n", "invalid"},
      {start + "Content-Length: 5\r\nContent-Length: 6\r\n\r\nhello!", "invalid"},
      {start + "Content-Length: -1\r\n\r\n", "invalid"},
      {start + "no colon\r\n\r\n", "invalid"},
  };
  for (const auto& entry : cases) {
    for (std::size_t step = 1; step <= entry.first.size(); ++step) {
      INFO(entry.first, " step=", step);
      REQUIRE(parsed(entry.first, step) == entry.second);
    }
  }
}

TEST_CASE("a head past a limit is refused however it arrives") {
  std::string many;
  std::string large;
  for (std::size_t count = 0; count <= limits::header_count; ++count) many += "A: 1\r\n";
  while (large.size() <= limits::head_bytes) large += "A: " + std::string(1000, 'x') + "\r\n";
  for (const std::size_t step : {100, 5000, 1'000'000}) {
    CHECK(parsed("GET / HTTP/1.1\r\n" + many + "\r\n", step) == "too large");
    CHECK(parsed("GET / HTTP/1.1\r\n" + large + "\r\n", step) == "too large");
    CHECK(parsed("GET /" + std::string(2 * limits::head_bytes, 'x'), step) == "too large");
  }
}

TEST_CASE("any bytes survive a URL and base64") {
  std::mt19937 random(1);
  for (std::size_t size = 0; size < 100; ++size) {
    std::string bytes(size, '\0');
    for (char& byte : bytes) byte = static_cast<char>(random());
    CHECK(url_decode(url_encode(bytes)) == bytes);
    CHECK((decode_base64(encode_base64(bytes)) == bytes));
  }
  CHECK(url_decode("a+b%2Fc%20d%2B") == "a b/c d+");
  CHECK(url_decode("a%zz%4") == "a%zz%4");
  CHECK(encode_base64("ab") == "YWI=");
  for (const char* text : {"YWI", "YW!=", "Y===", "YWI=YWI="}) CHECK_FALSE(decode_base64(text).has_value());
}

TEST_CASE("a query keeps repeated parameters, and names a bad one") {
  const Query query("a=1&&b&a=x%26y");
  CHECK((query.find_all("a") == std::vector<std::string>{"1", "x&y"}));
  CHECK(query.encoded() == "?a=1&b=&a=x%26y");
  CHECK(query.boolean("a").error().message == "a query parameter must be true or false");
  const std::array<std::string_view, 1> known{"a"};
  CHECK(query.allow_only(known).error().message == "unknown parameter \"b\"; this route takes a");
}

TEST_CASE("an endpoint needs a host and a port") {
  CHECK(Endpoint::parse("[::1]:80")->host == "::1");
  CHECK(Endpoint::parse("[::1]:80")->text() == "[::1]:80");
  for (const char* text : {"", "host", ":80", "host:", "host:0", "host:65536", "::1:80", "http://host:80"}) {
    CHECK_FALSE(Endpoint::parse(text));
  }
}

TEST_CASE("the most specific range of an Accept header gives an offer its weight") {
  const std::array<std::string_view, 2> offers{"text/plain", "multipart/mixed"};
  CHECK((negotiate(std::nullopt, offers) == 0));
  CHECK((negotiate("*/*", offers) == 0));
  CHECK((negotiate("multipart/mixed, application/json, */*;q=0.5", offers) == 1));
  CHECK((negotiate("*/*, TEXT/*; q=0", offers) == 1));
  CHECK_FALSE(negotiate("application/json", offers).has_value());
}

TEST_CASE("headers are written as HTTP has them, and a value cannot add one") {
  CHECK(std::string(http_date(1'798'857'885'999'999'999)) == "Sat, 02 Jan 2027 02:44:45 GMT");
  std::string out;
  append_header(out, "A", "1\r\nB: 2");
  CHECK(out == "A: 1  B: 2\r\n");
}

}  // namespace
}  // namespace dendro
