#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/result.h"

struct zip;

namespace dendro {

// Reads some bytes into the buffer, and returns how many: none only at the end.
using ByteSource = std::function<Result<std::size_t>(std::span<char> buffer)>;

// A zip archive in memory. For one thread at a time.
class Zip {
 public:
  // Refuses one that says that it unpacks to more than real files do. `owner` keeps the bytes alive.
  static Result<Zip> open(std::string_view bytes, std::shared_ptr<const void> owner);

  // Of its files, in its order.
  const std::vector<std::string>& names() const { return names_; }
  bool has(std::string_view name) const;
  // It fails if the file is damaged, or is longer than the archive says.
  Result<ByteSource> read(const std::string& name) const;

 private:
  std::shared_ptr<zip> archive_;
  std::vector<std::string> names_;
};

// Fails past the limit. `what` is for that message.
Result<std::string> read_whole(const ByteSource& source, std::size_t limit, std::string_view what,
                               std::size_t expected = 0);

}  // namespace dendro
