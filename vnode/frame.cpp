#include "vnode/frame.h"

#include <array>

#include "base/bytes.h"

namespace dendro {
namespace {

constexpr char frame_format = 1;

// A header is the format, one more byte, and `Count` 64-bit words.
template <std::size_t Count>
struct Raw {
  static constexpr std::size_t bytes = 2 + Count * sizeof(std::uint64_t);
  std::uint8_t code = 0;
  std::array<std::uint64_t, Count> words{};
};

template <std::size_t Count>
void write_raw(const Raw<Count>& raw, std::string& out) {
  out.assign({frame_format, static_cast<char>(raw.code)});
  for (const std::uint64_t word : raw.words) append_big_endian(out, word);
}

template <std::size_t Count>
Result<Raw<Count>> take_raw(std::string_view& frame) {
  if (frame.size() < Raw<Count>::bytes || frame.front() != frame_format) {
    return error(Errc::corrupt, "a frame is cut short or of an unknown format");
  }
  Raw<Count> raw{static_cast<std::uint8_t>(frame[1])};
  for (std::size_t i = 0; i < Count; ++i)
    raw.words[i] = load_big_endian<std::uint64_t>(frame, 2 + i * sizeof(std::uint64_t));
  frame.remove_prefix(Raw<Count>::bytes);
  return raw;
}

}  // namespace

void write_header(const RequestHeader& header, std::string& out) {
  write_raw<5>({static_cast<std::uint8_t>(header.type),
                {header.call, static_cast<std::uint64_t>(header.from), static_cast<std::uint64_t>(header.to),
                 header.epoch, header.fence}},
               out);
}

void write_header(const ReplyHeader& header, std::string& out) {
  write_raw<2>({header.code, {header.call, header.epoch}}, out);
}

Result<RequestHeader> take_request_header(std::string_view& frame) {
  TRY_ASSIGN(const auto raw, take_raw<5>(frame));
  const auto [call, from, to, epoch, fence] = raw.words;
  return RequestHeader{.type = static_cast<MessageType>(raw.code),
                       .call = call,
                       .from = NodeId{from},
                       .to = NodeId{to},
                       .epoch = epoch,
                       .fence = fence};
}

Result<ReplyHeader> take_reply_header(std::string_view& frame) {
  TRY_ASSIGN(const auto raw, take_raw<2>(frame));
  return ReplyHeader{raw.code, raw.words[0], raw.words[1]};
}

}  // namespace dendro
