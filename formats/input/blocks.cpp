#include "formats/input/blocks.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/lines/scanner.h"
#include "formats/input/table/trailer.h"
#include "formats/text/csv_text.h"

namespace dendro {
namespace {

std::size_t whole_rows(const Layout& layout, std::string_view text) {
  if (layout.syntax == Syntax::table) return dendro::whole_rows(text, layout.separator);
  return layout.syntax == Syntax::line_protocol ? whole_points(text) : text.rfind('\n') + 1;
}

}  // namespace

std::size_t first_row(const Layout& layout, std::string_view block) {
  if (layout.syntax == Syntax::json) return block.find('\n') + 1;
  if (layout.syntax == Syntax::line_protocol) return first_point(block);
  CellReader cells(block, layout.separator);
  for (cells.begin_row(); !cells.row_ended();) cells.take();
  return cells.next() - block.data();
}

BlockCutter::BlockCutter(ReadOptions options)
    : options_(std::move(options)), decoder_(Decoder::open(options_.encoding)) {}

Status BlockCutter::feed(std::string_view bytes) {
  all_fed_ = bytes.empty();
  std::string joined;
  if (first_bytes_) {
    if (!first_bytes_->empty()) bytes = joined = *first_bytes_ + std::string(bytes);
    if (bytes.size() < Inflater::magic.size() && !all_fed_) {
      first_bytes_ = bytes;
      return ok;
    }
    first_bytes_.reset();
    if (bytes.starts_with(Inflater::magic))
      inflater_.emplace(options_.live || options_.spelling == Spelling::parameter);
  }
  if (inflater_) {
    inflater_->feed(bytes);
    return ok;
  }
  if (!bytes.empty()) TRY(absorb(bytes));
  return all_fed_ ? absorb({}) : ok;
}

Status BlockCutter::absorb(std::string_view bytes) {
  text_.erase(0, taken_);
  dropped_ += std::exchange(taken_, 0);
  const std::size_t fresh = text_.size();
  ended_ = bytes.empty();
  if (!decoder_) {
    text_.append(bytes);
  } else if (!decoder_->decode(bytes, text_) || (ended_ && !decoder_->ends_whole() && !options_.growing)) {
    return error(Errc::invalid, "the input is not {} after {} bytes of text: check {}", in_quotes(options_.encoding),
                 dropped_ + text_.size(), options_.spelt("encoding"));
  }
  if (lines_end_in_cr_) std::replace(text_.begin() + static_cast<std::ptrdiff_t>(fresh), text_.end(), '\r', '\n');
  if (records_) {
    records_->feed(std::string_view(text_).substr(fresh));
    text_.resize(fresh);
    return ok;
  }
  if (!layout_ && !ended_ && text_.size() < limits::layout_bytes) return ok;

  if (!layout_ && !options_.live) {
    if (is_json_document(text_)) {
      records_.emplace().feed(std::exchange(text_, {}));
      return ok;
    }
    lines_end_in_cr_ = text_.find('\n') == std::string::npos;
    if (lines_end_in_cr_) std::ranges::replace(text_, '\r', '\n');
  }
  if (ended_) return end_text();
  return layout_ ? ok : learn_layout();
}

Status BlockCutter::end_text() {
  last_line_unended_ = !text_.empty() && text_.back() != '\n';
  if (last_line_unended_ && options_.growing) {
    text_.resize(text_.rfind('\n') + 1);
  } else if (last_line_unended_) {
    text_ += '\n';
  }
  if (!layout_) TRY(learn_layout());
  if (layout_->syntax == Syntax::table && !options_.records) {
    const std::size_t end = taken_ + find_trailer(*layout_, std::string_view(text_).substr(taken_));
    trailer_ = text_.substr(end, text_.find_first_of("\r\n", end) - end);
    text_.resize(end);
  }
  return ok;
}

Status BlockCutter::learn_layout() {
  std::string_view head = std::string_view(text_).substr(0, limits::layout_bytes);
  head = head.substr(0, head.rfind('\n') + 1);
  if (head.empty() && !text_.empty())
    return error(Errc::too_large, "the first line is longer than {} bytes", limits::row_bytes);
  TRY_ASSIGN(layout_, detect_layout(head, options_, records_.has_value()));
  taken_ = layout_->lead.size();
  return ok;
}

Result<bool> BlockCutter::take(std::string& block) {
  while (true) {
    if (records_) {
      const std::size_t enough = layout_ ? taken_ + 2 * limits::row_bytes : limits::layout_bytes;
      TRY(records_->take(text_, enough, ended_));
      if (!layout_ && (ended_ || text_.size() >= enough)) TRY(learn_layout());
    }
    TRY_ASSIGN(const bool ready, cut(block));
    if (ready && records_) {
      text_.erase(0, taken_);
      dropped_ += std::exchange(taken_, 0);
    }
    if (ready || !inflater_ || ended_) return ready;
    TRY(inflater_->take(inflated_));
    if (inflated_.empty() && !all_fed_) return false;
    if (inflated_.empty() && !inflater_->ends_whole() && !options_.growing) {
      return error(Errc::invalid, "the gzip data is cut short");
    }
    TRY(absorb(inflated_));
  }
}

Result<bool> BlockCutter::cut(std::string& block) {
  std::string_view rest = std::string_view(text_).substr(taken_);
  if (!layout_ || rest.empty() || (!ended_ && rest.size() < limits::block_bytes + limits::trailer_bytes)) return false;
  const std::size_t held = rest.size();
  if (!ended_) rest.remove_suffix(limits::trailer_bytes);
  std::size_t size = 0;
  for (const std::size_t window : {limits::block_bytes, limits::row_bytes}) {
    if (size == 0) size = ended_ && rest.size() <= window ? rest.size() : whole_rows(*layout_, rest.substr(0, window));
  }
  if (size == 0) {
    if (rest.size() <= limits::row_bytes) return false;
    return error(Errc::too_large, "the row at byte {} is longer than {} bytes: {}", dropped_ + taken_,
                 limits::row_bytes, in_quotes(rest));
  }
  if (taken_ == 0 && held - size < size) {
    // Hands the buffer over, and copies only the tail.
    block.assign(text_, size);
    block.swap(text_);
    block.resize(size);
    dropped_ += size;
  } else {
    block.assign(rest.substr(0, size));
    taken_ += size;
  }
  return true;
}

std::vector<std::string> BlockCutter::closing_notices(std::uint64_t last_line) const {
  std::vector<std::string> notices;
  if (records_ && records_->renumbered()) notices.emplace_back("records that share a line count as a line each");
  if (!trailer_.empty()) {
    notices.push_back(fmt::format("the text from line {} on, {}, is left out", last_line + 1, in_quotes(trailer_)));
  } else if (last_line_unended_ && options_.growing) {
    notices.push_back(fmt::format("line {} has no line end, and is left for next time", last_line + 1));
  } else if (last_line_unended_ && last_line >= layout_->table_line && layout_->syntax != Syntax::json) {
    notices.push_back(
        fmt::format("line {} has no line end, and is read as if it were whole{}", last_line,
                    options_.records ? "" : fmt::format("; {} leaves it out", options_.spelt("growing"))));
  }
  return notices;
}

}  // namespace dendro
