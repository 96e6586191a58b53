#include "service/operations/audit.h"

#include "coordinator/operations/drops.h"
#include "service/operations/operations.h"

namespace dendro::service {
namespace {

// The one company, table or bucket that the caller can read, if its grants say so. That saves reading the whole log.
std::optional<BucketId> only_owner(const Permissions& permissions) {
  std::set<BucketId> owners;
  for (const Grant& grant : permissions.grants()) {
    if (grant.realm == Realm::cluster || grant.name.ends_with('*') || grant.type == "*") return std::nullopt;
    owners.insert(owner_named_by(grant));
  }
  return owners.size() == 1 ? std::optional(*owners.begin()) : std::nullopt;
}

}  // namespace

Task<Result<bool>> AuditAccess::is_of_shown_incarnation(const AuditEntry& entry) {
  const BucketId owner = owner_of(entry.head.bucket);
  if (cluster_.topology()->document().bucket_of(owner) == entry.head.bucket) co_return true;
  if (!in_use_.contains(owner)) {
    CO_TRY_ASSIGN(const bool in_use, co_await is_in_use(cluster_, owner));
    in_use_[owner] = in_use;
  }
  co_return !in_use_[owner];
}

bool AuditAccess::may_read(const AuditEntry& entry) const {
  const BucketId owner = owner_of(entry.head.bucket);
  const Permissions& caller = session_.permissions();
  if (owner.name.empty()) return caller.allows(Right::admin, Resource::cluster());
  if (caller.allows_throughout(Right::read, resource_of(owner))) return true;
  if (owner.type != tables_type || !caller.allows(Right::read, resource_of(owner))) return false;
  const auto scope = decode<TableScope>(entry.head.scope, "scope");
  return scope && caller.scope(owner.name).read.covers(scope->write);
}

bool can_be_undone(const AuditEntry& entry, const Document& document, std::int64_t now) {
  const BucketId& bucket = entry.head.bucket;
  const auto hidden = document.dropped.find(bucket);
  const bool exists =
      hidden == document.dropped.end() ? document.bucket_of(owner_of(bucket)) == bucket : hidden->second.until > 0;
  return exists && !entry.purged && entry.head.reversal.by != UndoMethod::By::nothing && now < entry.head.undo_until;
}

Task<Result<std::vector<AuditEntry>>> read_audit(Session& session, const AuditRange& range, std::size_t limit) {
  CO_TRY_ASSIGN(Coordinator* const cluster, range.owner ? session.authorize(Right::read, resource_of(*range.owner))
                                                        : session.authorize_somewhere(Right::read));
  const auto topology = cluster->topology();
  CO_TRY(require_level(topology->document(), 2, "the audit log"));
  CO_TRY(co_await session.take_turn());
  const bool sees_all = !range.owner && session.allows(Right::admin, Resource::cluster());
  AuditScan scan(*cluster, {range.owner ? range.owner : only_owner(session.permissions()), range.since, range.before});
  AuditAccess access(session, *cluster);
  std::vector<AuditEntry> entries;
  for (const auto abandoned = session.abandonment(); !abandoned();) {
    CO_TRY_ASSIGN(std::vector<AuditEntry> page, co_await scan.next());
    if (page.empty()) co_return entries;
    for (AuditEntry& entry : page) {
      // The entries of one operation stay together, so that the next page can begin after its id.
      if (entries.size() >= limit && entry.id != entries.back().id) co_return entries;
      if (!access.may_read(entry)) continue;
      if (!sees_all) {
        CO_TRY_ASSIGN(const bool shown, co_await access.is_of_shown_incarnation(entry));
        if (!shown) continue;
      }
      if (!can_be_undone(entry, topology->document(), session.time())) entry.head.undo_until = 0;
      entries.push_back(std::move(entry));
    }
  }
  co_return error(Errc::unavailable, "the client is gone");
}

}  // namespace dendro::service
