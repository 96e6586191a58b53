#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/input/bytes/text_stream.h"
#include "formats/input/json/from_xml.h"
#include "formats/input/json/records.h"
#include "formats/input/last_line.h"
#include "formats/input/layout.h"
#include "formats/input/lines/export.h"

namespace dendro {

// Learns a stream's layout from its beginning, and cuts it into blocks of whole rows. JSON and XML come out as JSON
// Lines. It must not move.
class BlockCutter {
 public:
  explicit BlockCutter(ReadOptions options);

  // Takes the next bytes. No bytes end the stream.
  Status feed(std::string_view bytes);
  // Says that no more will come for a while, so that blocks are ready however small they are.
  void pause() { paused_ = true; }
  // Replaces `block` with the next, if one is ready. Call it until it returns false, and then feed more.
  Result<bool> take(std::string& block);

  bool ended() const { return stream_.ended(); }
  // True if no block is left to come.
  bool exhausted() const { return ended() && !records_ && taken_ == text_.size(); }
  // As the user gave them.
  const ReadOptions& options() const { return options_; }
  // Of a document that is held whole.
  std::size_t document_bytes() const { return records_ ? records_->held_bytes() : 0; }
  // What the input leaves open, if that is why there is none.
  const std::vector<OpenQuestion>& open() const { return open_; }

  // These need a block taken, or the stream ended without a failure. The layout never changes after that.
  const Layout& layout() const { return *layout_; }
  // Once it has ended. A line that is cut is in no block.
  LastLine last_line() const { return last_line_; }
  // True if the blocks are the stream's own lines, so that a later read can go on after any of them.
  bool keeps_lines() const {
    return trailer_.empty() && (!records_ || records_->source() == JsonRecords::Source::lines);
  }
  // What the user should know of the stream's end, given the last line that was taken.
  std::vector<std::string> closing_notices(std::uint64_t last_line) const;

 private:
  // Takes in the text from `fresh` on.
  Status absorb(std::size_t fresh);
  Status choose_syntax();
  Status learn_layout();
  Status end_text();
  Status take_records();
  void drop_taken();
  Result<bool> cut(std::string& block);
  std::size_t next_block_size(std::string_view rest) const;

  ReadOptions options_;
  TextStream stream_{options_};
  std::optional<JsonFromXml> xml_;
  std::optional<JsonRecords> records_;
  ExportFilter export_;
  std::optional<Layout> layout_;
  std::vector<OpenQuestion> open_;
  std::string text_;
  std::size_t taken_ = 0;      // Of text_.
  std::uint64_t dropped_ = 0;  // Before text_.
  bool paused_ = false;
  bool lines_end_in_cr_ = false;
  bool last_line_unended_ = false;
  LastLine last_line_ = LastLine::whole;
  std::string trailer_;
};

// The length of the first row of a block, with its line end.
std::size_t first_row(const Layout& layout, std::string_view block);

}  // namespace dendro
