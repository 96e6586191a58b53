#include "formats/input/blocks.h"

#include <algorithm>

#include "base/limits_input.h"
#include "base/text.h"
#include "formats/input/lines/scanner.h"
#include "formats/input/table/headings.h"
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
    : options_(std::move(options)), text_(std::exchange(options_.known_text, {})) {}

void BlockCutter::drop_taken() {
  text_.erase(0, taken_);
  dropped_ += std::exchange(taken_, 0);
}

Status BlockCutter::feed(std::string_view bytes) {
  paused_ = false;
  drop_taken();
  const std::size_t fresh = text_.size();
  const bool had_ended = ended();
  TRY(stream_.feed(bytes, text_));
  return text_.size() > fresh || ended() != had_ended ? absorb(fresh) : ok;
}

Status BlockCutter::absorb(std::size_t fresh) {
  if (lines_end_in_cr_) std::replace(text_.begin() + static_cast<std::ptrdiff_t>(fresh), text_.end(), '\r', '\n');
  if (!layout_ && !records_) {
    if (!ended() && !paused_ && text_.size() < limits::layout_bytes) return ok;
    TRY(choose_syntax());
    fresh = 0;
  }
  if (!records_) return ended() ? end_text() : layout_ ? ok : learn_layout();
  std::string_view text = std::string_view(text_).substr(fresh);
  std::string json;
  if (xml_ && !text.empty()) TRY(xml_->feed(text, json));
  if (xml_ && ended()) TRY(xml_->feed({}, json));
  records_->feed(xml_ ? json : text);
  text_.resize(fresh);
  return ok;
}

Status BlockCutter::choose_syntax() {
  using Source = JsonRecords::Source;
  if (options_.live) return ok;
  if (!options_.records && is_xml(text_)) {
    if (starts_ignoring_case(trimmed(text_, " \t\r\n"), "<!doctype html") ||
        text_.substr(0, 1024).find("<html") != std::string::npos)
      return error(Errc::invalid, "the input is a web page: export its table as CSV");
    xml_.emplace(!options_.encoding.empty());
    records_.emplace(options_, Source::xml);
  } else if (is_json_document(text_)) {
    records_.emplace(options_, Source::documents);
  } else if (!options_.records && is_json_lines(text_) && has_nested_lines(text_)) {
    records_.emplace(options_, Source::lines);
  } else if (!paused_ || ended()) {
    lines_end_in_cr_ = text_.find('\n') == std::string::npos;
    if (lines_end_in_cr_) std::ranges::replace(text_, '\r', '\n');
  }
  return ok;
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
  if (!last_line_unended_ || options_.growing || !trailer_.empty()) return ok;
  last_line_ = judge_last_line(*layout_, std::string_view(text_).substr(taken_));
  if (last_line_ == LastLine::cut) text_.resize(text_.rfind('\n', text_.size() - 2) + 1);
  return ok;
}

// During a pause, what the rows so far do not settle may yet be settled by the next.
Status BlockCutter::learn_layout() {
  const bool is_early = !ended() && text_.size() < limits::layout_bytes;
  std::string_view head = std::string_view(text_).substr(0, limits::layout_bytes);
  head = head.substr(0, head.rfind('\n') + 1);
  if (head.empty() && !text_.empty() && !is_early)
    return error(Errc::too_large, "the first line is longer than {} bytes", limits::row_bytes);
  Layout layout{.options = options_};
  const Status detected = detect_layout(head, records_.has_value(), layout);
  const bool has_rows = layout.lead.size() < head.size() && (!layout.header.empty() || layout.table_line == 1);
  const auto only_user_knows = [](const OpenQuestion& question) {
    return question.parameter == "timezone" || question.parameter == "serial";
  };
  if (is_early && (!has_rows || (!detected && std::ranges::none_of(layout.open, only_user_knows)))) return ok;
  open_ = layout.open;
  TRY(detected);
  taken_ = layout_.emplace(std::move(layout)).lead.size();
  return ok;
}

Status BlockCutter::take_records() {
  using Supply = JsonRecords::Supply;
  const std::size_t enough = layout_ ? taken_ + 2 * limits::row_bytes : limits::layout_bytes;
  TRY(records_->take(text_, enough, ended() ? Supply::ended : paused_ ? Supply::paused : Supply::flowing));
  return !layout_ && (ended() || paused_ || text_.size() >= enough) ? learn_layout() : ok;
}

Result<bool> BlockCutter::take(std::string& block) {
  if (paused_ && !layout_ && !records_ && text_.find('\n') != std::string::npos) TRY(absorb(text_.size()));
  while (true) {
    if (records_) TRY(take_records());
    TRY_ASSIGN(const bool ready, cut(block));
    if (ready && layout_->is_export) TRY(export_.filter(block, options_));
    if (ready && records_) drop_taken();
    if (ready) return true;
    drop_taken();
    const std::size_t fresh = text_.size();
    TRY_ASSIGN(const bool unpacked, stream_.unpack(text_));
    if (!unpacked) return false;
    TRY(absorb(fresh));
  }
}

std::size_t BlockCutter::next_block_size(std::string_view rest) const {
  constexpr std::size_t rows_after_header = 32;  // From which its layout is learnt.
  std::size_t size = 0;
  for (const std::size_t window : {limits::block_bytes, limits::row_bytes}) {
    if (size == 0 && ended() && rest.size() <= window) return rest.size();
    if (size == 0) size = whole_rows(*layout_, rest.substr(0, window));
  }
  if (layout_->syntax != Syntax::table || options_.records) return size;
  const bool is_short = rest.size() < limits::block_bytes;
  const std::size_t before = before_last_interlude(*layout_, rest.substr(0, size), is_short ? 0 : rows_after_header);
  const std::size_t shorter = before == size ? size : whole_rows(*layout_, rest.substr(0, before));
  return shorter > 0 || is_short ? shorter : size;
}

Result<bool> BlockCutter::cut(std::string& block) {
  std::string_view rest = std::string_view(text_).substr(taken_);
  const bool is_flowing = !ended() && !paused_;
  if (!layout_ || rest.empty() || (is_flowing && rest.size() < limits::block_bytes + limits::trailer_bytes))
    return false;
  const std::size_t held = rest.size();
  if (is_flowing) rest.remove_suffix(limits::trailer_bytes);
  const std::size_t size = next_block_size(rest);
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
  std::vector<std::string> notices = records_ ? records_->notices() : std::vector<std::string>();
  if (!trailer_.empty()) {
    notices.push_back(fmt::format("the text from line {} on, {}, is left out", last_line + 1, in_quotes(trailer_)));
  } else if (last_line_unended_ && options_.growing) {
    notices.push_back(fmt::format("line {} has no line end, and is left for next time", last_line + 1));
  } else if (last_line_unended_ && last_line >= layout_->table_line && layout_->syntax != Syntax::json &&
             last_line_ != LastLine::cut) {
    notices.push_back(
        fmt::format("line {} has no line end, and is read as if it were whole{}", last_line,
                    last_line_ == LastLine::whole ? "" : "; its last number will give way to its longer form"));
  }
  return notices;
}

}  // namespace dendro
