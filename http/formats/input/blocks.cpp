#include "http/formats/input/blocks.h"

#include <algorithm>

#include "base/limits_input.h"
#include "http/formats/text/csv_text.h"

namespace dendro {

BlockCutter::BlockCutter(ReadOptions options)
    : options_(std::move(options)), decoder_(Decoder::open(options_.encoding)) {}

Status BlockCutter::feed(std::string_view bytes) {
  text_.erase(0, taken_);
  dropped_ += std::exchange(taken_, 0);
  const auto fresh = static_cast<std::ptrdiff_t>(text_.size());
  ended_ = bytes.empty();
  if (!decoder_) {
    text_.append(bytes);
  } else if (!decoder_->decode(bytes, text_) || (ended_ && !decoder_->ends_whole())) {
    return error(Errc::invalid, "the input is not {} after {} bytes of text: check {}", in_quotes(options_.encoding),
                 dropped_ + text_.size(), options_.spelt("encoding"));
  }
  if (lines_end_in_cr_) std::replace(text_.begin() + fresh, text_.end(), '\r', '\n');
  if (!layout_ && !ended_ && text_.size() < limits::layout_bytes) return ok;

  if (!layout_ && text_.find('\n') == std::string::npos) {
    lines_end_in_cr_ = true;
    std::ranges::replace(text_, '\r', '\n');
  }
  if (ended_ && !text_.empty() && text_.back() != '\n') {
    last_line_unended_ = true;
    text_ += '\n';
  }
  return layout_ ? ok : learn_layout();
}

Status BlockCutter::learn_layout() {
  std::string_view head = std::string_view(text_).substr(0, limits::layout_bytes);
  head = head.substr(0, head.rfind('\n') + 1);
  if (head.empty() && !text_.empty())
    return error(Errc::too_large, "the first line is longer than {} bytes", limits::row_bytes);
  TRY_ASSIGN(layout_, detect_layout(head, options_));
  taken_ = layout_->table_offset;
  return ok;
}

Result<bool> BlockCutter::take(std::string& block) {
  const std::string_view rest = std::string_view(text_).substr(taken_);
  if (!layout_ || rest.empty() || (!ended_ && rest.size() < limits::block_bytes)) return false;
  std::size_t size = 0;
  for (const std::size_t window : {limits::block_bytes, limits::row_bytes}) {
    if (size == 0)
      size = ended_ && rest.size() <= window ? rest.size() : whole_rows(rest.substr(0, window), layout_->separator);
  }
  if (size == 0) {
    if (rest.size() <= limits::row_bytes) return false;
    return error(Errc::too_large, "the row at byte {} is longer than {} bytes: {}", dropped_ + taken_,
                 limits::row_bytes, in_quotes(rest));
  }
  if (taken_ == 0 && rest.size() - size < size) {
    // Hands the buffer over, and copies only the tail.
    block.assign(rest.substr(size));
    block.swap(text_);
    block.resize(size);
    dropped_ += size;
  } else {
    block.assign(rest.substr(0, size));
    taken_ += size;
  }
  return true;
}

}  // namespace dendro
