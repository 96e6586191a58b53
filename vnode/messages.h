// What nodes ask of each other's data. A request may hold views; a reply owns its bytes.
#pragma once

#include <boost/container/small_vector.hpp>

#include <string>
#include <vector>

#include "storage/store/bucket_page.h"
#include "storage/store/catalogue_page.h"
#include "storage/store/scan_page.h"
#include "storage/store/store.h"
#include "storage/store/usage_tally.h"
#include "vnode/frame.h"

namespace dendro {

// Most messages are about one key.
template <class T>
using Items = boost::container::small_vector<T, 1>;

struct ReadItem {
  std::string_view key;
  Inquiry inquiry;
  DENDRO_FIELDS(key, inquiry)
};

struct ReadRequest {
  static constexpr MessageType type = MessageType::read;
  using Reply = Items<ReadResult>;
  Items<ReadItem> items;
  // It is part of a pull, and counts toward no quorum. The reply may stop early, once it holds limits::page_bytes.
  bool repairs = false;
  DENDRO_FIELDS(items, repairs)
};

// Asks which changes are not plainly new to an open tail. The reply holds their indexes.
struct ScreenRequest {
  static constexpr MessageType type = MessageType::screen;
  using Reply = std::vector<std::uint32_t>;
  std::string_view changes;
  DENDRO_FIELDS(changes)
};

// Merges copies. The reply comes once they are synced, and holds the remarks that are not empty.
struct ApplyRequest {
  static constexpr MessageType type = MessageType::apply;
  using Reply = std::vector<std::string>;
  std::string_view changes;
  bool urgent = false;   // May use the disk's reserve: it frees space, or a read waits for it.
  bool repairs = false;  // It is part of a pull, and counts toward no quorum.
  DENDRO_FIELDS(changes, urgent, repairs)
};

// Has one replica order a change. The reply is the copy for the others, and comes once it is synced.
struct UpdateRequest {
  static constexpr MessageType type = MessageType::update;
  using Reply = std::string;
  Key key;
  std::string_view change;
  bool urgent = false;
  DENDRO_FIELDS(key, change, urgent)
};

struct OrderedCopies {
  Items<std::string> copies;  // Of several, one is empty if its change was not made. Asking for it alone tells why.
  bool synced = true;
  DENDRO_FIELDS(copies, synced)
};

// As UpdateRequest, for a list of changes to different keys. The reply to a lone small one may come before the sync,
// and then counts toward no quorum. Of format level 2.
struct OrderRequest {
  static constexpr MessageType type = MessageType::order;
  using Reply = OrderedCopies;
  std::string_view changes;
  bool urgent = false;
  DENDRO_FIELDS(changes, urgent)
};

struct ScanRequest {
  static constexpr MessageType type = MessageType::scan;
  using Reply = Page;
  PageRequest page;
  DENDRO_FIELDS(page)
};

// Lists the keys in ascending arcs whose buckets have these n_vals in the current ring and in the target ring.
// Without the second, the first is that of the ring which reads use.
struct ListRequest {
  static constexpr MessageType type = MessageType::list;
  using Reply = KeyPage;
  std::vector<Arc> arcs;
  std::uint8_t n_val = 0;
  std::uint8_t target_n_val = 0;
  std::string resume;
  DENDRO_FIELDS(arcs, n_val, target_n_val, resume)
};

struct BucketsRequest {
  static constexpr MessageType type = MessageType::buckets;
  using Reply = std::vector<std::string>;
  BucketRange range;
  DENDRO_FIELDS(range)
};

struct PullProgress {
  std::uint32_t done = 0;  // How many of the entries, from the first.
  std::uint64_t bytes = 0;
  DENDRO_FIELDS(done, bytes)
};

// Has a node merge in what `source` holds under these keys, unless it already has the same digest.
struct PullRequest {
  static constexpr MessageType type = MessageType::pull;
  using Reply = PullProgress;
  NodeId source{};
  std::vector<KeyDigest> entries;
  bool urgent = false;
  DENDRO_FIELDS(source, entries, urgent)
};

// Asks for the digest tree's sum over each arc.
struct SumsRequest {
  static constexpr MessageType type = MessageType::sums;
  using Reply = std::vector<std::uint64_t>;
  std::uint8_t n_val = 0;
  std::vector<Arc> arcs;
  DENDRO_FIELDS(n_val, arcs)
};

// Has a node bring a page of a bucket's index entries in line with the document of that epoch, or a later one.
// The reply is the name to go on from, and is empty at the end.
struct ReindexRequest {
  static constexpr MessageType type = MessageType::reindex;
  using Reply = std::string;
  BucketId bucket;
  std::string from;
  std::uint64_t epoch = 0;
  DENDRO_FIELDS(bucket, from, epoch)
};

// Of format level 2.
struct UsageRequest {
  static constexpr MessageType type = MessageType::usage;
  using Reply = UsagePage;
  UsageRange range;
  DENDRO_FIELDS(range)
};

// Of format level 2.
struct CatalogueRequest {
  static constexpr MessageType type = MessageType::catalogue;
  using Reply = CataloguePage;
  CatalogueQuestion question;
  DENDRO_FIELDS(question)
};

// Forgets the values that still have these digests. The reply counts those that are gone.
struct DropRequest {
  static constexpr MessageType type = MessageType::drop;
  using Reply = std::uint64_t;
  std::vector<KeyDigest> entries;
  DENDRO_FIELDS(entries)
};

}  // namespace dendro
