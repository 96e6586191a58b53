#pragma once

#include "formats/input/bytes/decoder.h"
#include "formats/input/bytes/inflater.h"
#include "formats/input/read_options.h"

namespace dendro {

// Turns a file's bytes into text: unpacks gzip, decodes, and refuses what is known not to be text.
class TextStream {
 public:
  // `options` must outlast it.
  explicit TextStream(const ReadOptions& options) : options_(options), decoder_(Decoder::open(options.encoding)) {}

  // Appends to `text` what needs no unpacking. No bytes end the stream.
  Status feed(std::string_view bytes, std::string& text);
  // Appends some more. False if more must be fed, or all has come.
  Result<bool> unpack(std::string& text);
  bool ended() const { return ended_; }

 private:
  Status decode(std::string_view bytes, std::string& text);

  const ReadOptions& options_;
  std::optional<std::string> first_bytes_ = "";  // Until they show whether the stream is packed.
  std::optional<Inflater> inflater_;
  std::string inflated_;
  std::optional<Decoder> decoder_;
  std::uint64_t decoded_ = 0;
  bool all_fed_ = false;
  bool ended_ = false;
};

}  // namespace dendro
