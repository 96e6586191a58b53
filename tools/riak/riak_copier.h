#pragma once

#include "net/client/client.h"

namespace dendro {

// A server that speaks Riak's HTTP protocol. It is only read.
struct RiakSource {
  Client client;
  std::string authorization;  // Empty for none.

  Result<Reply> get(std::string target, const char* accept = "*/*");
};

struct BucketCopy {
  std::string path;            // "/buckets/B" or "/types/T/buckets/B", on both sides.
  std::string datatype;        // Empty for objects.
  bool keeps_siblings = true;  // Of the target.
  bool overwrites = true;      // There, a PUT without a context replaces all.
};

// Makes a key in `target` what it is in `source`, and returns how many values that is. A key that the source has
// deleted has none, and is left alone. Errc::unavailable and Errc::unknown are worth another try; any other failure is
// this key's alone.
Result<std::size_t> copy_riak_key(RiakSource& source, Client& target, const BucketCopy& bucket, const std::string& key);

}  // namespace dendro
