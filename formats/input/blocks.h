#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/input/decoder.h"
#include "formats/input/inflater.h"
#include "formats/input/json/records.h"
#include "formats/input/layout.h"

namespace dendro {

// Unpacks and decodes a stream, learns its layout from its beginning, and cuts it into blocks of whole rows. A JSON
// document comes out as JSON Lines.
class BlockCutter {
 public:
  explicit BlockCutter(ReadOptions options);

  // Takes the next bytes. No bytes end the stream.
  Status feed(std::string_view bytes);
  // Replaces `block` with the next, if one is ready. Call it until it returns false, and then feed more.
  Result<bool> take(std::string& block);

  bool ended() const { return ended_; }
  // True if no block is left to come.
  bool exhausted() const { return ended_ && !records_ && taken_ == text_.size(); }
  // These need a block taken, or the stream ended without a failure. The layout never changes after that.
  const Layout& layout() const { return *layout_; }
  // What the user should know of the stream's end, given the last line that was taken.
  std::vector<std::string> closing_notices(std::uint64_t last_line) const;

 private:
  // Takes unpacked bytes. No bytes end the stream.
  Status absorb(std::string_view bytes);
  Status learn_layout();
  Status end_text();
  Result<bool> cut(std::string& block);

  ReadOptions options_;
  std::optional<std::string> first_bytes_ = "";  // Until they show whether the stream is packed.
  std::optional<Inflater> inflater_;
  std::string inflated_;
  std::optional<Decoder> decoder_;
  std::optional<JsonRecords> records_;
  std::optional<Layout> layout_;
  std::string text_;
  std::size_t taken_ = 0;      // Of text_.
  std::uint64_t dropped_ = 0;  // Before text_.
  bool all_fed_ = false;
  bool ended_ = false;
  bool lines_end_in_cr_ = false;
  bool last_line_unended_ = false;
  std::string trailer_;
};

// The length of the first row of a block, with its line end.
std::size_t first_row(const Layout& layout, std::string_view block);

}  // namespace dendro
