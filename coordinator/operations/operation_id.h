#pragma once

#include <optional>
#include <string>

#include "base/msgpack.h"
#include "storage/sensor/writers.h"

namespace dendro {

// Says when an operation began. It is tied to its token and its action, so an operation can go on over many requests
// to any nodes, and no other token can add to it.
struct OperationId {
  struct Author {
    std::uint64_t cluster = 0;
    std::string_view token;
    std::string_view action;
  };

  std::uint64_t stamp = 0;  // Microseconds since 1970, and then 12 random bits.
  WriterTag tag = 0;        // A hash of that and the author. Never zero.
  DENDRO_FIELDS(stamp, tag)
  bool operator==(const OperationId&) const = default;

  static OperationId make(const Author& author, std::int64_t now, std::uint64_t random);
  static std::optional<OperationId> parse(std::string_view text);
  bool is_by(const Author& author) const;
  std::int64_t time() const;
  std::string text() const;

  // What its keys begin with. Those of later operations sort first.
  std::string key_start() const;
  static std::optional<OperationId> of_key(std::string_view name);
  // The least name above the keys of all operations that began at `time` or later.
  static std::string end_of_keys_since(std::int64_t time);
};

}  // namespace dendro
