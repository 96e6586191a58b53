#include "coordinator/operations/operation_log.h"

#include "base/counters.h"
#include "base/log.h"
#include "coordinator/cluster/control.h"
#include "coordinator/operations/audit_log.h"
#include "coordinator/operations/steps.h"
#include "coordinator/quorum/quorum_plan.h"

namespace dendro {
namespace {

// An operation may go on for this long, or a client could put off its changes until they can no longer be undone.
constexpr std::int64_t longest_operation = std::chrono::nanoseconds(std::chrono::days(1)).count();
constexpr std::int64_t routine_entries_kept = std::chrono::nanoseconds(std::chrono::days(90)).count();
constexpr std::size_t tallies_remembered = 1024;

Counter undo_bytes_kept("dendro_undo_bytes_total", "Bytes that operations have kept for their undo");

Task<Status> have_files_wiped(Coordinator& coordinator) {
  DocumentEdit note = [](Document& document) {
    document.purged = document.epoch;
    return Status(ok);
  };
  const auto agreed = co_await coordinator.control->propose(coordinator, std::move(note));
  if (agreed) co_return ok;
  co_return error(Errc::unknown, "it is purged, but may stay in the nodes' files: {}", agreed.error().message);
}

}  // namespace

OperationLog::OperationLog(Coordinator& coordinator, AuditHead head, OperationOptions options, Traits traits)
    : coordinator_(coordinator),
      head_(std::move(head)),
      options_(options),
      traits_(traits),
      recording_(coordinator.topology()->document().level >= 2) {}

Result<OperationLog> OperationLog::begin(Coordinator& coordinator, AuditHead head, OperationOptions options,
                                         Traits traits) {
  const Document& document = coordinator.peers.topology()->document();
  if (options.purge) head.reversal = {};
  OperationLog log(coordinator, std::move(head), options, traits);
  const OperationId::Author author{document.cluster, log.head_.token, log.head_.action};
  const std::int64_t now = coordinator.time();
  log.id_ = options.id.value_or(OperationId::make(author, now, coordinator.loop.random()));
  if (!log.id_.is_by(author))
    return error(Errc::invalid, "the operation {} is not one of this token, to {}", log.id_.text(), log.head_.action);
  if (std::abs(now - log.id_.time()) > longest_operation)
    return error(Errc::invalid, "the operation {} began more than a day ago: open another", log.id_.text());
  log.head_.undo_until = log.id_.time() + document.undo_for;
  return log;
}

Task<Result<OperationOutcome>> OperationLog::open(Coordinator& coordinator, AuditHead head) {
  if (!coordinator.view.clock.sure()) co_await ask_the_time(coordinator);
  head.reversal = {UndoMethod::By::steps};
  CO_TRY_ASSIGN(const OperationLog log, begin(coordinator, std::move(head), {}, {}));
  co_return log.outcome();
}

// Its values are not to reach the disk.
bool OperationLog::is_in_memory(const BucketId& bucket) const {
  return head_.reversal.by == UndoMethod::By::steps &&
         coordinator_.peers.topology()->props(Key::bucket_prefix(bucket.type, bucket.name)).in_memory();
}

// Else the rest of an upload would make a new company of the name of one that has just been dropped.
Status OperationLog::check_incarnation(const BucketId& bucket) {
  const BucketId owner = owner_of(bucket);
  const bool same = buckets_.try_emplace(owner, bucket).first->second == bucket;
  if (same || head_.reversal.by != UndoMethod::By::steps) return ok;
  return error(Errc::conflict, "{} has been dropped meanwhile", describe_owner(owner));
}

Task<Status> OperationLog::count(const BucketId& bucket, Effect effect) {
  Key key = audit_key(id_, bucket);
  auto& tallies = coordinator_.audit_tallies;
  if (tallies.size() >= tallies_remembered) tallies.erase(std::prev(tallies.end()));
  std::shared_ptr<AuditTally>& remembered = tallies[key.bytes()];
  if (!remembered) remembered = std::make_shared<AuditTally>(AuditTally{coordinator_.loop.random()});
  const std::shared_ptr<AuditTally> tally = remembered;
  // So that reading a long file again, to no effect, does not wait for the disks at each request.
  if (tally->written && effect == Effect()) co_return ok;
  is_first_request_ = is_first_request_ || tally->version == 0;
  ++tally->version;
  tally->effect += effect;
  AuditHead head = head_;
  head.bucket = bucket;
  if (is_in_memory(bucket)) head.reversal = {};
  const std::int64_t expires = traits_.routine ? std::max(id_.time() + routine_entries_kept, head.undo_until) : 0;
  CO_TRY(co_await write_audit(coordinator_, std::move(key), audit_copy(head, *tally, coordinator_.time(), expires)));
  tally->written = true;
  co_return ok;
}

Task<Status> OperationLog::store(const BucketId& bucket, std::string step, bool destroys) {
  CO_TRY_ASSIGN(Key key, new_step_key(coordinator_, bucket, id_));
  undo_bytes_kept.add(step.size());
  // More would use up the reserve, which a purge needs.
  const bool is_small = effect_.count() == 0 && step.size() <= limits::mib;
  const Write write{.quorums = traits_.quorums, .frees_space = traits_.urgent && is_small};
  StoredStep stored{std::move(key), std::move(step), head_.undo_until};
  const Status kept = co_await store_step(coordinator_, std::move(stored), write);
  if (kept || !destroys) co_return kept;
  co_return error(kept.error().code,
                  "what this would remove cannot be kept for its undo: {}; if the disks are full, the cluster's "
                  "administrator can give --purge, which keeps nothing",
                  kept.error().message);
}

Task<Status> OperationLog::keep(const BucketId& bucket, std::string step, Effect effect) {
  if (records()) {
    CO_TRY(check_incarnation(bucket));
    TaskGroup<Status> writes(coordinator_.scope);
    writes.start(count(bucket, effect));
    if (keeps_steps() && !step.empty() && !is_in_memory(bucket))
      writes.start(store(bucket, std::move(step), effect.changed + effect.erased > 0));
    Status outcome = ok;
    while (writes.running() > 0) {
      const Status written = co_await writes.next();
      if (!written) outcome = written;
    }
    if (!outcome) {
      static_cast<void>(co_await count(bucket, Effect() - effect));
      const Error& failure = outcome.error();
      co_return Error{failure.code == Errc::unknown ? Errc::unavailable : failure.code, failure.message};
    }
  }
  effect_ += effect;
  co_return ok;
}

// An entry that earlier requests have added to stays.
Task<> OperationLog::take_back(const BucketId& bucket, Effect effect) {
  if (!records()) co_return;
  if (options_.id) {
    static_cast<void>(co_await count(bucket, Effect() - effect));
  } else {
    static_cast<void>(co_await write_audit(coordinator_, audit_key(id_, bucket), void_copy()));
  }
}

Task<Result<OperationOutcome>> OperationLog::finish(const BucketId& bucket) {
  if (buckets_.empty()) CO_TRY(co_await note(bucket));
  if (purges() && !traits_.routine) CO_TRY(co_await have_files_wiped(coordinator_));
  // An import has thousands of requests, and the audit log has their sum.
  const bool may_go_on = options_.id && effect_.erased == 0;
  if (records() && !traits_.routine && (is_first_request_ || !may_go_on)) {
    log_info("operation {} by {}: {} of {}, which added {}, changed {} and erased {}{}", id_.text(),
             head_.token.empty() ? "the administrator" : head_.token, head_.action,
             bucket.type.empty() ? "the cluster" : describe_owner(owner_of(bucket)), effect_.added, effect_.changed,
             effect_.erased, may_go_on ? " so far" : "");
  }
  OperationOutcome done = outcome();
  if (!bucket.type.empty() && is_in_memory(bucket)) done.undo_until = 0;
  co_return done;
}

OperationOutcome OperationLog::outcome() const {
  return {records() ? std::optional(id_) : std::nullopt, effect_, options_.dry_run, undo_until()};
}

}  // namespace dendro
