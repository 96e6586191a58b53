#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

struct z_stream_s;

namespace dendro {

// Unpacks a gzip stream, of one member or several, in steps of bounded size.
class Inflater {
 public:
  static constexpr std::string_view magic = "\x1f\x8b";

  // If `bounded`, it refuses a stream that unpacks to more than real files do.
  explicit Inflater(bool bounded);
  void feed(std::string_view bytes);
  // Replaces `out` with the next bytes. None if more must be fed.
  Status take(std::string& out);
  bool ends_whole() const { return !in_member_; }

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  std::string packed_;
  std::size_t used_ = 0;
  std::uint64_t packed_total_ = 0;
  std::uint64_t inflated_total_ = 0;
  bool bounded_;
  bool in_member_ = true;
};

}  // namespace dendro
