// One replica's side of the scan: a page of a bucket's keys or of one of its indexes, in order, each with its digest
// and perhaps an answer.
#pragma once

#include <string>
#include <vector>

#include "storage/store/store.h"

namespace dendro {

// What a scan wants from a replica for the keys of one partition.
enum class ScanRole : char { none = 0, witness = 1, answerer = 2 };

struct PageRequest {
  BucketId bucket;
  std::string from;  // The first name to look at.
  std::string key_filter;
  Ask ask = Ask::answer;
  std::string question;
  std::string roles;  // A ScanRole for each partition.
  std::uint32_t entries_max = 0;
  std::string to;  // If set, the first name not to look at.
  // If set, the entries of this index are walked, and their places stand for names throughout.
  std::string index;
  std::int64_t now = 0;    // Values that have expired by then are left out.
  std::int64_t since = 0;  // So are those that this replica committed earlier than this, unless an index is walked.
  DENDRO_FIELDS(bucket, from, key_filter, ask, question, roles, entries_max, to, index, now, since)
};

struct PageEntry {
  std::string name;
  std::uint32_t partition = 0;
  ReadResult result;
  DENDRO_FIELDS(name, partition, result)
};

struct Page {
  std::vector<PageEntry> entries;
  std::string next;  // The name at which the next page begins. Empty at the end of the bucket.
  DENDRO_FIELDS(entries, next)
};

// Waits for the disk. Its work and its size are bounded by the page limits.
Result<Page> scan_page(Store& store, const PageRequest& request);

}  // namespace dendro
