#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "http/formats/input/decoder.h"
#include "http/formats/input/layout.h"

namespace dendro {

// Learns a stream's layout from its beginning, and cuts its table into blocks of whole rows.
class BlockCutter {
 public:
  explicit BlockCutter(ReadOptions options);

  // Takes the next bytes. No bytes end the stream.
  Status feed(std::string_view bytes);
  // Replaces `block` with the next, if one is ready. Call it until it returns false, and then feed more.
  Result<bool> take(std::string& block);

  bool ended() const { return ended_; }
  // These need a block taken, or the stream ended without a failure. The layout never changes after that.
  const Layout& layout() const { return *layout_; }
  bool last_line_unended() const { return last_line_unended_; }

 private:
  Status learn_layout();

  ReadOptions options_;
  std::optional<Decoder> decoder_;
  std::optional<Layout> layout_;
  std::string text_;
  std::size_t taken_ = 0;      // Of text_.
  std::uint64_t dropped_ = 0;  // Before text_.
  bool ended_ = false;
  bool lines_end_in_cr_ = false;
  bool last_line_unended_ = false;
};

}  // namespace dendro
