#pragma once

#include "vnode/shard.h"

namespace dendro {

struct AuditTally;
class Catalog;
class Control;
class KnownDescriptions;
struct QuotaAccount;

// What a request has at hand on one loop.
class Coordinator : public Shard {
 public:
  Coordinator(Loop& its_loop, Network& network, Workers& its_workers, Store& its_store, ClusterView& its_view,
              const Timing& its_timing)
      : Shard{its_loop, its_workers, its_store, its_view, its_timing, Peers(its_loop, network, its_view, its_timing),
              {}} {}

  Control* control = nullptr;  // Lives on the first loop.
  std::size_t read_repairs = 0;
  std::map<std::string, std::shared_ptr<const Catalog>> catalogs;  // Of the tables that have been used here.
  std::map<BucketId, std::shared_ptr<QuotaAccount>> quota_accounts;
  std::shared_ptr<KnownDescriptions> known_descriptions;  // Null until a line's tags are first kept.
  std::map<std::string, std::shared_ptr<AuditTally>>
      audit_tallies;  // Of the latest operations, by their entries' keys.
};

}  // namespace dendro
