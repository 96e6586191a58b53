// The one scan, for values of every kind.
#pragma once

#include <deque>
#include <functional>
#include <list>
#include <map>
#include <set>

#include "coordinator/coordinator.h"
#include "coordinator/quorum/attempts.h"
#include "vnode/messages.h"

namespace dendro {

struct ScanSpec {
  BucketId bucket;
  // Each takes keys that no other does, and is scanned beside the others. Without any, all keys are taken.
  std::vector<std::string> key_filters;
  std::string question;
  Quorums quorums;
  // Less than a full page says that only the first few keys are wanted, so nothing is fetched ahead.
  std::uint32_t page_entries = limits::page_entries;
  Ask ask = Ask::answer;
  std::function<bool()> abandoned;  // If set, it is asked before each page whether to give up.
  // If set, the scan walks this index: by term, then by key, and once for each entry. An answer is about the
  // value as it is by then, which may have lost the term; a listing leaves such an entry out.
  std::string index;
  // The first name to look at and, if set, the first not to. In an index these are places: see storage/index.h.
  std::string from;
  std::string to;
  std::int64_t since = 0;  // Only the values that some replica of the quorum has committed from then on.
  // If set, the scan takes no key but those at these points, and so needs only their partitions.
  std::vector<std::uint64_t> points;
  // If set, only the names that it takes are given out. It is for what a key filter cannot say.
  std::function<bool(std::string_view name)> wanted;
};

// Which nodes a scan asks.
struct ScanPlan {
  std::uint64_t fence = 0;
  std::map<NodeId, std::string> roles;  // As in a PageRequest.
  std::vector<std::size_t> quorums;     // By partition: how many nodes have a role.
};
// The nodes that are most often among the `shunned` are the last to get a role.
Task<Result<ScanPlan>> plan_scan(Shard& shard, const ScanSpec& spec, const std::vector<NodeId>& shunned,
                                 const Attempts& attempts);

// One key's answer, or one piece of it: the pieces of a long answer follow each other under the same name.
struct Found {
  std::string name;
  std::string bytes;
  std::string term;  // In an index.
};

// Walks a bucket or an index in order, as fresh as a read, and without the values that have expired. It is no snapshot.
//   1. For each partition one replica answers next to the data, and R - 1 others give digests. Each node gets one
//      message per page and key filter, and the scan holds two such pages for each.
//   2. A name is merged only once every node has listed it or gone past it, so one that a node lacks is noticed.
//   3. If the whole quorum lists it with one digest, the answer stands for all of them, as in read_agreed().
//      Otherwise the key is disputed, and is read by quorum before any later one is given out.
//   4. If a node fails or the ring changes, a new plan goes on from the first name that was not merged. So no name is
//      missed or given twice.
class Scan {
 public:
  Scan(Coordinator& coordinator, ScanSpec spec)
      : coordinator_(coordinator), spec_(std::move(spec)), from_(spec_.from) {}
  // The next keys whose answers are not empty. None at the end.
  Task<Result<std::vector<Found>>> next();

 private:
  // One node's pages through one key filter.
  struct Source {
    NodeId node{};
    std::string key_filter;
    std::string roles;
    Fanout<ScanRequest> asked;  // For the next page.
    Page page;
    std::size_t taken = 0;
    bool finished = false;  // It has sent its last page.

    bool drained() const { return taken == page.entries.size(); }
    bool dry() const { return drained() && !finished; }
  };
  // A name that all sources have passed, and that has yet to be given out.
  struct Merged {
    std::string name;
    ReadResult result;
    bool disputed = false;  // It must be read by quorum, from result.resume.
  };

  Result<TermAndName> split(std::string_view name) const;
  Task<Status> plan(const Attempts& attempts);
  void request_page(Source& source);
  Task<Status> receive_page(Source& source);
  Task<Status> merge_pages(const Attempts& attempts);
  void merge_least();
  Task<Status> settle_disputes();

  Coordinator& coordinator_;
  ScanSpec spec_;
  std::string from_;  // The least name that has not been merged.
  bool finished_ = false;
  std::deque<Merged> merged_;

  std::list<Source> sources_;         // Empty until there is a plan.
  std::vector<std::size_t> quorums_;  // By partition.
  std::vector<NodeId> shunned_;
};

// Both give every bucket that holds an acknowledged write, and perhaps some that hold only tombstones: the first in a
// range, in order; or those of all types.
Task<Result<std::vector<std::string>>> list_buckets(Shard& shard, const BucketRange& range);
Task<Result<std::set<BucketId>>> list_buckets(Shard& shard);

}  // namespace dendro
