#include "ring/document/document.h"

#include <algorithm>
#include <bit>

#include "base/limits.h"

namespace dendro {
namespace {

Status check_ring(const Ring& ring, const Document& document) {
  TRY(check_partition_count(static_cast<std::uint32_t>(ring.owners.size())));
  for (const NodeId owner : ring.owners) {
    if (document.find(owner) == nullptr) return error(Errc::corrupt, "a partition's owner is not a member");
  }
  for (const auto& [bucket, n_val] : ring.n_vals) {
    TRY(check_bucket_or_type(bucket));
    if (n_val < 1 || n_val > limits::replicas_max) return error(Errc::corrupt, "a bucket's n_val is {}", n_val);
  }
  return ok;
}

}  // namespace

const Member* Document::find(NodeId id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found == members.end() ? nullptr : &*found;
}

Member* Document::find(NodeId id) { return const_cast<Member*>(std::as_const(*this).find(id)); }

bool Document::has_type(std::string_view type) const {
  return type == default_type || buckets.contains({std::string(type), {}});
}

std::string Document::company_bucket(std::string_view company) const {
  const auto found = company_buckets.find(company);
  return found == company_buckets.end() ? std::string(company) : found->second;
}

std::optional<BucketId> Document::bucket_of(const BucketId& owner) const {
  if (owner.type == sensors_type) return BucketId{owner.type, company_bucket(owner.name)};
  if (owner.type != tables_type) return owner;
  const auto table = tables.find(owner.name);
  return table == tables.end() ? std::nullopt : std::optional(records_bucket(owner.name, table->second));
}

void Document::revoke(const std::string& token) {
  access.tokens.erase(token);
  if (level >= 2 && !is_revoked(token)) revoked_tokens.insert(std::ranges::lower_bound(revoked_tokens, token), token);
}

bool Document::given_up(NodeId id) const {
  return std::ranges::any_of(
      members, [&](const Member& member) { return member.id == id && member.state == MemberState::removing; });
}

Error not_a_member() {
  return error(Errc::not_a_member,
               "this node is no longer a member of its cluster; to use it again, empty its data folder and start it "
               "with --join");
}

Status require_level(const Document& document, Level needed, std::string_view feature) {
  if (needed <= document.level) return ok;
  return error(Errc::too_new,
               "{} needs format level {}, and the cluster is at level {}; that rises once every node is up and has "
               "been upgraded",
               feature, needed, document.level);
}

Status check_partition_count(std::uint32_t partitions) {
  if (std::has_single_bit(partitions) && partitions >= limits::partitions_min && partitions <= limits::partitions_max) {
    return ok;
  }
  return error(Errc::invalid, "the number of partitions must be a power of two from {} to {}, not {}",
               limits::partitions_min, limits::partitions_max, partitions);
}

Status check_document(const Document& document) {
  if (document.level > newest_level) {
    return error(Errc::too_new,
                 "the cluster is at format level {}, and this release of Dendro knows only up to {}: upgrade it",
                 document.level, newest_level);
  }
  if (document.members.size() > limits::members_max) {
    return error(Errc::too_large, "a cluster has at most {} nodes", limits::members_max);
  }
  if (document.buckets.size() + document.ring.n_vals.size() + document.companies.size() + document.quotas.size() >
      limits::configured_buckets_max) {
    return error(Errc::too_large, "a cluster holds at most {} settings of buckets and companies",
                 limits::configured_buckets_max);
  }
  for (const auto& [bucket, props] : document.buckets) TRY(check_bucket_or_type(bucket));
  for (const auto& [owner, quota] : document.quotas) TRY(check_bucket(owner.type, owner.name));
  TRY(check_access(document.access));
  TRY(check_ring(document.ring, document));
  return document.change ? check_ring(document.change->target, document) : ok;
}

}  // namespace dendro
