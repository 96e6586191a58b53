// Spoils HTTP messages, and parses them as they would arrive in pieces.
#include <array>

#include "base/base64.h"
#include "formats/url.h"
#include "net/message/parser.h"
#include "net/runtime/endpoint.h"
#include "tests/fuzz/dice.h"

namespace dendro::fuzz {
namespace {

using Kind = MessageParser::Kind;

constexpr std::array<std::pair<Kind, std::string_view>, 5> samples{{
    {Kind::request, ""},
    {Kind::request, "PUT /b/%41+?r=1&x=%zz HTTP/1.1\r\nHost: a:1\r\nContent-Length: 2\r\n\r\nokGET / HTTP/1.0\r\n\r\n"},
    {Kind::request,
     "POST / HTTP/1.1\r\nHost: [::1]:1\r\nTransfer-Encoding: chunked\r\n\r\n2;a=b\r\nok\r\n0\r\nA: b\r\n\r\n"},
    {Kind::response, "HTTP/1.1 200 OK\r\nContent-Type: text/plain; a=b\r\nConnection: close\r\n\r\nto the end"},
    {Kind::response_to_head, "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n"},
}};

void read_head(const MessageHead& head) {
  INVARIANT(url_decode(url_encode(head.target)) == head.target);
  const Query query(head.target);
  static_cast<void>(query.number("r"));
  for (std::size_t index = 0; index < head.headers.size(); ++index) {
    const auto [name, value] = head.headers[index];
    // Stored headers are sent back in replies.
    INVARIANT(name.find_first_of("\r\n:") == std::string_view::npos);
    INVARIANT(value.find_first_of("\r\n") == std::string_view::npos);
    static_cast<void>(media_type(value));
    static_cast<void>(decode_base64(value));
    static_cast<void>(Endpoint::parse(value));
  }
}

void try_messages(Dice dice) {
  const auto [kind, sample] = samples[dice.number() % samples.size()];
  const std::size_t piece = dice.number() + 1;
  std::string stream(sample.empty() ? dice.bytes() : sample);
  while (!dice.empty()) dice.spoil(stream);

  MessageParser parser(kind);
  std::string body;
  std::string unparsed;
  for (std::size_t at = 0; at < stream.size(); at += piece) {
    unparsed.append(stream, at, piece);
    while (!unparsed.empty()) {
      // Of the exact size, so that the sanitizer sees a read past its end.
      const std::vector<char> input(unparsed.begin(), unparsed.end());
      const auto used = parser.feed({input.data(), input.size()}, body);
      if (!used) return;
      INVARIANT(*used <= input.size() && body.size() <= stream.size());
      unparsed.erase(0, *used);
      if (parser.head_done()) read_head(parser.head());
      if (parser.done()) parser.reset(kind);
      if (*used == 0) break;
    }
  }
  if (parser.head_done()) static_cast<void>(parser.end_of_input());
}

}  // namespace
}  // namespace dendro::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  dendro::fuzz::try_messages({data, size});
  return 0;
}
