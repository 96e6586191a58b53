#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "storage/index.h"
#include "storage/object/version_vector.h"

namespace dendro {

// Names another key of the same bucket type.
struct Link {
  std::string bucket;
  std::string key;
  std::string tag;
  DENDRO_FIELDS(bucket, key, tag)
  bool operator==(const Link&) const = default;
};

// What a client stores with one write.
struct Content {
  std::string value;
  std::string content_type;
  // Stored and echoed as given: Content-Encoding and user metadata.
  std::vector<std::pair<std::string, std::string>> headers;
  bool deleted = false;
  std::vector<IndexEntry> indexes;
  std::vector<Link> links;
  DENDRO_FIELDS(value, content_type, headers, deleted, indexes, links)
  bool operator==(const Content&) const = default;
};

struct Sibling {
  Dot dot;
  std::uint64_t tag = 0;      // Random, and new with each write. Clients see it as the vtag.
  std::int64_t modified = 0;  // Nanoseconds since 1970, by the cluster's time.
  Content content;
  std::int64_t expires = 0;  // Zero for never.
  DENDRO_FIELDS(dot, tag, modified, content, expires)
  bool operator==(const Sibling&) const = default;
};

// The values of a key that no write has replaced. It has no siblings if the key was never written.
struct Object {
  VersionVector clock;
  std::vector<Sibling> siblings;
  DENDRO_FIELDS(clock, siblings)
  bool operator==(const Object&) const = default;

  // True if some sibling is not a tombstone.
  bool live() const;
};

}  // namespace dendro
