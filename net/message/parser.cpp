// The only file that includes Beast's parser, which is slow to compile.
// Beast 1.74 asserts that five bytes of the last chunk have arrived, where three are enough for it.
#define BOOST_DISABLE_ASSERTS

#include "net/message/parser.h"

#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>

#include <limits>
#include <optional>

#include "base/limits_http.h"
#include "base/text.h"

namespace dendro {
namespace {

namespace http = boost::beast::http;
using BeastError = boost::beast::error_code;
using BeastText = boost::beast::string_view;

std::string_view view(BeastText text) { return {text.data(), text.size()}; }

Error head_too_large() {
  return error(Errc::too_large, "the first line and the headers may have {} bytes and {} headers at most",
               limits::head_bytes, limits::header_count);
}

// Where a message ends must be beyond doubt, or a proxy could disagree with us about it.
Status check_framing(const MessageHead& head) {
  std::size_t encodings = 0;
  for (std::size_t index = 0; index < head.headers.size(); ++index) {
    const auto [name, value] = head.headers[index];
    if (!equals_ignoring_case(name, "Transfer-Encoding")) continue;
    if (++encodings > 1 || !equals_ignoring_case(value, "chunked") || head.content_length || !head.http_1_1) {
      return error(Errc::invalid, "Transfer-Encoding must be just \"chunked\", in HTTP/1.1, without Content-Length");
    }
  }
  return ok;
}

}  // namespace

template <bool IsRequest>
class MessageParser::Beast final : public http::basic_parser<IsRequest> {
 public:
  explicit Beast(Progress& progress) : progress_(progress) {
    this->header_limit(limits::head_bytes);
    this->body_limit(std::numeric_limits<std::uint64_t>::max());  // Whoever reads the body bounds it.
  }

  Result<std::size_t> feed(std::string_view input) {
    const bool in_head = !progress_.head_done;
    BeastError failure;
    this->eager(!in_head);
    const std::size_t used = this->put(boost::asio::const_buffer(input.data(), input.size()), failure);
    if (in_head) progress_.head_bytes += used;
    if (failure == http::error::header_limit || progress_.head_bytes > limits::head_bytes) return head_too_large();
    if (failure == http::error::need_more) {
      if (input.size() - used <= limits::head_bytes) return used;
      return error(Errc::invalid, "a chunk's first line, or the trailer, has over {} bytes", limits::head_bytes);
    }
    if (failure) return error(Errc::invalid, "malformed HTTP {}: {}", in_head ? "head" : "body", failure.message());
    if (in_head && this->is_header_done()) {
      progress_.head.keep_alive = this->keep_alive();
      if (const auto length = this->content_length()) progress_.head.content_length = *length;
      TRY(check_framing(progress_.head));
      progress_.head_done = true;
    }
    progress_.done = this->is_done();
    return used;
  }

 private:
  void on_request_impl(http::verb, BeastText method, BeastText target, int version, BeastError&) override {
    progress_.head.method = view(method);
    progress_.head.target = view(target);
    progress_.head.http_1_1 = version >= 11;
  }
  void on_response_impl(int status, BeastText, int version, BeastError&) override {
    progress_.head.status = status;
    progress_.head.http_1_1 = version >= 11;
  }
  void on_field_impl(http::field, BeastText name, BeastText value, BeastError& failure) override {
    if (progress_.head_done) return;  // A trailer.
    if (progress_.head.headers.size() == limits::header_count) failure = http::error::header_limit;
    progress_.head.headers.add(view(name), view(value));
  }
  std::size_t on_body_impl(BeastText piece, BeastError&) override {
    progress_.body->append(view(piece));
    return piece.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, BeastText piece, BeastError& failure) override {
    return on_body_impl(piece, failure);
  }
  void on_header_impl(BeastError&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, BeastError&) override {}
  void on_chunk_header_impl(std::uint64_t, BeastText, BeastError&) override {}
  void on_finish_impl(BeastError&) override {}

  Progress& progress_;
};

struct MessageParser::Parsers {
  std::optional<Beast<true>> request;
  std::optional<Beast<false>> response;
};

MessageParser::MessageParser(Kind kind) : parsers_(std::make_unique<Parsers>()) { reset(kind); }

MessageParser::~MessageParser() = default;

void MessageParser::reset(Kind kind) {
  progress_.head.method.clear();
  progress_.head.content_length.reset();
  progress_.head.headers.clear();
  progress_.head_bytes = 0;
  progress_.head_done = progress_.done = false;
  if (kind == Kind::request) {
    parsers_->request.emplace(progress_);
  } else {
    parsers_->request.reset();
    parsers_->response.emplace(progress_).skip(kind == Kind::response_to_head);
  }
}

Result<std::size_t> MessageParser::feed(std::string_view input, std::string& body) {
  if (input.empty() || done()) return std::size_t{0};
  progress_.body = &body;
  return parsers_->request ? parsers_->request->feed(input) : parsers_->response->feed(input);
}

Status MessageParser::end_of_input() {
  INVARIANT(head_done());
  progress_.done = done() || (!parsers_->request && parsers_->response->need_eof() && !head().content_length &&
                              !parsers_->response->chunked());
  if (!done()) return error(Errc::invalid, "the connection closed before the end of the body");
  return ok;
}

std::string_view reason_phrase(int status) { return view(http::obsolete_reason(static_cast<http::status>(status))); }

}  // namespace dendro
