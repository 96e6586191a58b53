#include "service/operations/undo.h"

#include "coordinator/objects/key_steps.h"
#include "coordinator/operations/drops.h"
#include "coordinator/operations/settings_step.h"
#include "coordinator/operations/steps.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensor_undo.h"
#include "formats/text/time_text.h"
#include "service/failures.h"
#include "service/operations/audit.h"
#include "service/operations/operations.h"
#include "service/sensors/erase.h"
#include "service/tables/field_rights.h"

namespace dendro::service {
namespace {

using By = UndoMethod::By;

// Steps are in the order of the clocks of the nodes that made them, so one may have had to wait for the next pass.
constexpr int undo_passes_max = 4;

Error no_such_operation(OperationId id) { return error(Errc::not_found, "there is no operation {}", id.text()); }

UndoMethod inverse_of(const UndoMethod& reversal) {
  if (reversal.by == By::bringing_back) return {By::dropping};
  return reversal.by == By::dropping ? UndoMethod{By::bringing_back}
                                     : UndoMethod{reversal.by, reversal.after, reversal.before};
}

Status authorize_undo(Session& session, const AuditHead& head) {
  const BucketId owner = owner_of(head.bucket);
  TRY(session.authorize(head.right, head.of_cluster ? Resource::cluster() : resource_of(owner)));
  TRY(authorize_removal(session, resource_of(owner)));
  const auto scope = decode<TableScope>(head.scope, "scope");
  if (owner.type != tables_type || !scope || session.permissions().scope(owner.name).covers(*scope)) return ok;
  return error(Errc::forbidden, "undoing it takes the groups and the match that the operation took");
}

Error why_not_undoable(const AuditEntry& entry, std::int64_t now) {
  const std::string id = entry.id.text();
  if (entry.head.reversal.by == By::nothing)
    return error(Errc::conflict, "the operation {} has kept nothing to undo it with", id);
  if (now < entry.head.undo_until)
    return error(Errc::conflict, "what it takes to undo the operation {} has been purged", id);
  return error(Errc::conflict, "the operation {} could be undone only until {}", id, time_text(entry.head.undo_until));
}

// The entries that can be undone. To a caller with no right on their owner, or only on a later one of that name, there
// is no such operation.
Task<Result<std::vector<AuditEntry>>> entries_to_undo(Session& session, Coordinator& cluster, OperationId id) {
  CO_TRY(require_level(cluster.topology()->document(), 2, "undo"));
  CO_TRY_ASSIGN(std::vector<AuditEntry> entries, co_await entries_of(cluster, id));
  AuditAccess access(session, cluster);
  bool known = !entries.empty() && session.allows(Right::admin, Resource::cluster());
  for (auto entry = entries.begin(); entry != entries.end() && !known; ++entry) {
    const BucketId owner = owner_of(entry->head.bucket);
    if (!session.allows(Right::write, resource_of(owner)) && !access.may_read(*entry)) continue;
    CO_TRY_ASSIGN(known, co_await access.is_of_shown_incarnation(*entry));
  }
  if (!known) co_return no_such_operation(id);
  for (const AuditEntry& entry : entries) CO_TRY(authorize_undo(session, entry.head));
  const Error refusal = why_not_undoable(entries.front(), session.time());
  const auto topology = cluster.topology();
  std::erase_if(entries,
                [&](const AuditEntry& entry) { return !can_be_undone(entry, topology->document(), session.time()); });
  if (entries.empty()) co_return refusal;
  co_return entries;
}

// The last undo of an operation, unless that has itself been undone.
struct EarlierUndo {
  std::optional<OperationId> own_id;  // If this request can go on with it.
  std::map<BucketId, Effect> effects;
};

Task<Result<EarlierUndo>> earlier_undo(Session& session, Coordinator& cluster, const std::vector<AuditEntry>& entries) {
  EarlierUndo earlier;
  const std::optional<OperationId> id = entries.front().undone_by;
  if (!id) co_return earlier;
  CO_TRY_ASSIGN(const std::vector<AuditEntry> of_undo, co_await entries_of(cluster, *id));
  const auto is_over = [](const AuditEntry& entry) { return entry.undone_by.has_value(); };
  if (std::ranges::any_of(of_undo, is_over)) co_return earlier;
  for (const AuditEntry& entry : of_undo) earlier.effects[entry.head.bucket] = entry.effect;
  const bool purged = std::ranges::any_of(of_undo, &AuditEntry::purged);
  if (!purged && begin_operation(session, {}, {.action = "undo"}, {.id = id})) earlier.own_id = id;
  co_return earlier;
}

// Undoes what an operation did to one bucket.
class EntryUndo {
 public:
  EntryUndo(Session& session, Coordinator& cluster, const AuditEntry& entry, OperationLog& log)
      : session_(session),
        cluster_(cluster),
        entry_(entry),
        bucket_(entry.head.bucket),
        owner_(owner_of(bucket_)),
        log_(log) {}

  // Returns how much it has left alone. `earlier` is what an earlier try did.
  Task<Result<std::uint64_t>> run(Effect earlier) {
    const By by = entry_.head.reversal.by;
    const bool is_present = cluster_.topology()->document().bucket_of(owner_) == bucket_;
    if (by == By::bringing_back || by == By::dropping) {
      if (by == By::dropping && is_present) CO_TRY(co_await drop_again());
      if (by == By::bringing_back && !is_present) CO_TRY(co_await undo_drop());
      co_return std::uint64_t{0};
    }
    if (!is_present) {
      CO_TRY_ASSIGN(const bool goes_on, co_await meet_drop());
      if (!goes_on) co_return std::uint64_t{0};
    }
    if (by == By::retention) co_return co_await undo_retention();
    Task<Result<std::uint64_t>> undoing = owner_.type == sensors_type ? undo_readings(earlier) : undo_values();
    CO_TRY_ASSIGN(const std::uint64_t left, co_await undoing);
    if (created_) CO_TRY(co_await undo_creation(cluster_, bucket_, log_));
    co_return left;
  }

 private:
  // Records the change ahead of making it.
  Task<Status> change_document(Effect effect, Task<Status> change) {
    CO_TRY(co_await log_.note(bucket_, effect));
    if (log_.dry_run()) co_return ok;
    const Status changed = co_await change;
    if (!changed && changed.error().code != Errc::unknown) co_await log_.take_back(bucket_, effect);
    co_return changed;
  }

  // The undo of a restore drops what that has created, and its own undo brings it back. False if nothing is left to do.
  Task<Result<bool>> meet_drop() {
    CO_TRY_ASSIGN(const auto kind, co_await creation_or_drop());
    if (kind == SettingsStep::Kind::creation && entry_.undone_by) co_return false;
    if (kind != SettingsStep::Kind::drop)
      co_return error(Errc::conflict, "{} has been dropped since: undo that first", describe_owner(owner_));
    CO_TRY(co_await bring_back(cluster_, bucket_, true));
    const SettingsStep creation{SettingsStep::Kind::creation};
    const Effect all{.added = entry_.effect.erased};
    if (log_.dry_run()) CO_TRY(co_await log_.note(bucket_, all));
    if (log_.dry_run()) co_return false;
    CO_TRY(co_await keep_settings_step(log_, bucket_, creation));
    CO_TRY(co_await bring_back(cluster_, bucket_, false));
    co_return true;
  }

  Task<Result<std::optional<SettingsStep::Kind>>> creation_or_drop() {
    for (StepScan scan(cluster_, bucket_, entry_.id);;) {
      CO_TRY_ASSIGN(const std::vector<StoredStep> steps, co_await scan.next());
      if (steps.empty()) co_return std::optional<SettingsStep::Kind>();
      for (const StoredStep& step : steps) {
        if (!SettingsStep::is_in(step.bytes)) continue;
        CO_TRY_ASSIGN(const SettingsStep settings, SettingsStep::of(step.bytes));
        co_return std::optional(settings.kind);
      }
    }
  }

  Task<Status> undo_drop() {
    CO_TRY(co_await bring_back(cluster_, bucket_, true));
    const Effect effect{.added = entry_.effect.erased};
    co_return co_await change_document(effect, bring_back(cluster_, bucket_, false));
  }

  Task<Status> drop_again() {
    CO_TRY_ASSIGN(const std::uint64_t count, co_await count_held(cluster_, owner_));
    const Effect effect{.erased = count};
    co_return co_await change_document(effect, hide_bucket(cluster_, bucket_, log_.undo_until(), count));
  }

  Task<Status> set_retention(CompanyChange change) {
    CO_TRY(co_await Companies(cluster_).set(owner_.name, change));
    co_return ok;
  }

  Task<Result<std::uint64_t>> undo_retention() {
    const UndoMethod& was = entry_.head.reversal;
    const std::int64_t now = Companies(cluster_).settings(owner_.name).retention;
    if (now != was.after) co_return std::uint64_t{now == was.before ? 0U : 1U};
    CO_TRY_ASSIGN(const std::uint64_t hidden, co_await Companies(cluster_).count_hidden_by(owner_.name, was.before));
    CO_TRY_ASSIGN(const std::uint64_t shown, co_await Companies(cluster_).count_shown_by(owner_.name, was.before));
    const Effect effect{.added = shown, .erased = hidden};
    const CompanyChange change{.retention = was.before, .hold_until = log_.undo_until(), .hidden_readings = hidden};
    CO_TRY(co_await change_document(effect, set_retention(change)));
    co_return std::uint64_t{0};
  }

  Task<Status> undo_step(std::string step, UndoPass pass) {
    if (SettingsStep::is_in(step)) {
      CO_TRY_ASSIGN(SettingsStep settings, SettingsStep::of(step));
      created_ = created_ || settings.kind == SettingsStep::Kind::creation;
      if (settings.kind != SettingsStep::Kind::properties) co_return ok;
      co_return co_await undo_properties(cluster_, bucket_, std::move(settings), log_);
    }
    if (owner_.type == sensors_type) co_return co_await undo_company_step(cluster_, bucket_.name, step, pass, log_);
    if (owner_.type != tables_type) co_return co_await undo_key_step(cluster_, bucket_, step, log_);
    CO_TRY_ASSIGN(CatalogPtr table, Tables(cluster_).open(owner_.name));
    CO_TRY(co_await service::undo_step(session_, std::move(table), std::move(step), &log_));
    co_return ok;
  }

  // Returns what it did.
  Task<Result<Effect>> run_pass(UndoPass pass) {
    const Effect before = log_.outcome().effect;
    for (StepScan scan(cluster_, bucket_, entry_.id);;) {
      CO_TRY_ASSIGN(std::vector<StoredStep> steps, co_await scan.next());
      if (steps.empty()) break;
      for (StoredStep& step : steps) CO_TRY(co_await undo_step(std::move(step.bytes), pass));
    }
    co_return log_.outcome().effect - before;
  }

  // Readings do not say who has replaced them or delivered them too. Those are the ones that were not taken out.
  Task<Result<std::uint64_t>> undo_readings(Effect earlier) {
    CO_TRY_ASSIGN(Effect done, co_await run_pass(UndoPass::put_back));
    CO_TRY_ASSIGN(const Effect taken_out, co_await run_pass(UndoPass::take_out));
    done += taken_out;
    const bool stored_none = entry_.head.undoes || entry_.head.action.ends_with("mark");
    const std::uint64_t stored = stored_none ? 0 : entry_.effect.added + entry_.effect.changed;
    co_return done.left + stored - std::min(stored, done.erased + earlier.erased);
  }

  Task<Result<std::uint64_t>> undo_values() {
    for (int passes = 1;; ++passes) {
      CO_TRY_ASSIGN(const Effect done, co_await run_pass(UndoPass::put_back));
      if (done.left == 0 || done.count() == 0 || log_.dry_run() || passes == undo_passes_max) co_return done.left;
    }
  }

  Session& session_;
  Coordinator& cluster_;
  const AuditEntry& entry_;
  const BucketId& bucket_;
  BucketId owner_;
  OperationLog& log_;
  bool created_ = false;  // The operation has created the owner.
};

Task<Status> purge_entry(Coordinator& cluster, const AuditEntry& entry) {
  const BucketId& bucket = entry.head.bucket;
  const BucketId owner = owner_of(bucket);
  const By by = entry.head.reversal.by;
  const auto topology = cluster.topology();
  if (by == By::bringing_back && topology->document().dropped.contains(bucket))
    CO_TRY(co_await destroy_hidden(cluster, bucket));
  if (by == By::steps) CO_TRY(co_await erase_steps(cluster, bucket, entry.id));
  if (by == By::retention && topology->document().bucket_of(owner) == bucket) {
    const CompanyChange release{.retention = Companies(cluster).settings(owner.name).retention, .hold_until = 0};
    CO_TRY_ASSIGN(const Company company, co_await Companies(cluster).set(owner.name, release));
    CO_TRY(co_await purge_expired(cluster, bucket.name, company));
  }
  co_return co_await write_audit(cluster, audit_key(entry.id, bucket), purged_copy());
}

}  // namespace

Task<Result<OperationOutcome>> undo_operation(Session& session, OperationId id, bool dry_run) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::write));
  CO_TRY(co_await session.take_turn());
  CO_TRY_ASSIGN(const std::vector<AuditEntry> entries, co_await entries_to_undo(session, *cluster, id));
  CO_TRY_ASSIGN(EarlierUndo earlier, co_await earlier_undo(session, *cluster, entries));
  const AuditHead& first = entries.front().head;
  AuditHead head{.action = "undo",
                 .detail = fmt::format("of the {} {}", first.action, id.text()),
                 .reversal = inverse_of(first.reversal),
                 .right = first.right,
                 .of_cluster = first.of_cluster,
                 .undoes = id};
  CO_TRY_ASSIGN(OperationLog log,
                begin_operation(session, owner_of(first.bucket), std::move(head), {earlier.own_id, dry_run}));
  std::uint64_t left = 0;
  for (const AuditEntry& entry : entries) {
    if (!dry_run) CO_TRY(co_await write_audit(*cluster, audit_key(id, entry.head.bucket), undone_copy(log.id())));
    EntryUndo undo(session, *cluster, entry, log);
    const auto more = co_await undo.run(earlier.effects[entry.head.bucket]);
    if (!more && is_cluster_failure(more.error()))
      co_return error(Errc::unknown, "{}; the undo goes on where it stopped if it is run again", more.error().message);
    CO_TRY(more);
    left += *more;
  }
  CO_TRY_ASSIGN(OperationOutcome outcome, co_await log.finish(first.bucket));
  outcome.effect.left = left;
  co_return outcome;
}

Task<Result<OperationOutcome>> purge_operation(Session& session, OperationId id, bool dry_run) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize(Right::admin, Resource::cluster()));
  CO_TRY(require_level(cluster->topology()->document(), 2, "a purge"));
  CO_TRY(co_await session.take_turn());
  CO_TRY_ASSIGN(const std::vector<AuditEntry> entries, co_await entries_of(*cluster, id));
  if (entries.empty()) co_return no_such_operation(id);
  AuditHead head{.action = "purge", .detail = fmt::format("of the {} {}", entries.front().head.action, id.text())};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, {}, std::move(head), {.dry_run = dry_run, .purge = true}));
  for (const AuditEntry& entry : entries) {
    const bool holds = !entry.purged && entry.head.reversal.by != By::nothing;
    const Effect lost{.erased = holds ? entry.effect.erased + entry.effect.changed : 0};
    CO_TRY(co_await log.note(entry.head.bucket, lost));
    if (!dry_run) CO_TRY(co_await purge_entry(*cluster, entry));
  }
  co_return co_await log.finish(entries.front().head.bucket);
}

}  // namespace dendro::service
