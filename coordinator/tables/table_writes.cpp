// What Tables writes. It reads the records by quorum, works out what each change adds, and has that merged.
#include <numeric>
#include <unordered_map>
#include <unordered_set>

#include "base/bounded.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/tables/aliases.h"
#include "coordinator/tables/forgetting.h"
#include "coordinator/tables/record_step.h"
#include "coordinator/tables/snapshots.h"
#include "coordinator/tables/tables.h"
#include "coordinator/usage/quotas.h"

namespace dendro {
namespace {

constexpr std::size_t records_at_once = 64;  // For the steps that take a round trip for each.
constexpr std::size_t revised_on_the_loop = 4;
constexpr std::size_t round_edits = 65'536;
// A replica rewrites all records of a round at once, and how large they are is not known before they are read. So the
// first read is of a few, and each further one of as many as should make limits::commit_bytes, where the round ends.
constexpr std::size_t first_read_records = 16;
constexpr std::size_t read_records_max = 1024;

// What the rounds of one write leave for the later ones.
struct EarlierRounds {
  std::unordered_map<std::string_view, std::string, StringHash> unwritten;  // In a dry run: their copies, by id.
  std::unordered_set<std::uint64_t> claimants;  // Hashes of the steps of the changes that claimed aliases.
};

// Changes to different records. Aliases are claimed before the records are written and released after, so a write that
// stops half way leaves a claim too many, never one too few.
class WriteRound {
 public:
  WriteRound(Coordinator& coordinator, const Catalog& table, const ChangeOptions& options, EarlierRounds& earlier)
      : coordinator_(coordinator), table_(table), options_(options), earlier_(earlier), attempts_(coordinator) {}

  void add(Key key, const RecordChange& change, ChangeOutcome& outcome) {
    keys_.push_back(std::move(key));
    items_.push_back({&change, &outcome, {}});
  }

  // After run(), only the first changes may be left: those that it has made.
  std::size_t size() const { return items_.size(); }

  Task<Status> run() {
    if (keys_.empty()) co_return ok;
    CO_TRY(co_await learn_circumstances());
    CO_TRY(co_await read_and_revise());
    if (has_quota(coordinator_, keys_.front().prefix())) CO_TRY(co_await admit());
    if (options_.log != nullptr) CO_TRY(co_await keep_steps());
    if (options_.log != nullptr && options_.log->dry_run()) {
      for (Item& item : items_) {
        if (!item.revision.whole_copy.empty())
          earlier_.unwritten[item.change->id] = std::move(item.revision.whole_copy);
      }
    } else {
      CO_TRY(co_await write());
    }
    for (Item& item : items_) *item.outcome = std::move(item.revision.outcome);
    co_return ok;
  }

 private:
  struct Item {
    const RecordChange* change;
    ChangeOutcome* outcome;
    Revision revision;
  };

  static bool may_delete(const Item& item) {
    return item.change->action == RecordChange::Action::remove || item.change->undone != nullptr;
  }

  Task<Status> learn_circumstances() {
    const auto topology = coordinator_.topology();
    circumstances_.level = topology->document().level;
    if (circumstances_.level < 2) co_return ok;
    if (std::ranges::any_of(items_, may_delete)) {
      for (const std::string& name : matched_fields(topology->document().access, table_.name())) {
        if (const Field* const field = table_.find(name)) circumstances_.matched.push_back(field->id);
      }
    }
    CO_TRY_ASSIGN(circumstances_.snapshots, co_await snapshots_for(coordinator_, table_, options_));
    co_return ok;
  }

  Task<Status> keep_steps() {
    std::string step;
    Effect effect;
    for (Item& item : items_) {
      // A change that is tried again after its alias was refused has been counted, and mostly has its step already.
      const bool is_retried = item.outcome->code == Errc::conflict;
      const std::string part = std::exchange(item.revision.step, {});
      const bool is_new = item.revision.claimed.empty() || earlier_.claimants.insert(hash64(part)).second;
      if (is_new || !is_retried) step += part;
      if (!is_retried) effect += item.revision.outcome.effect;
      if (step.size() < limits::step_bytes && &item != &items_.back()) continue;
      if (step.empty() && effect == Effect()) continue;
      std::string full = std::exchange(step, {});
      const Effect counted = std::exchange(effect, {});
      CO_TRY(co_await options_.log->keep(table_.bucket(), std::move(full), counted));
    }
    co_return ok;
  }

  Task<Status> write() {
    CO_TRY(co_await for_each([](const Revision& r) { return !r.claimed.empty(); }, &WriteRound::claim));
    ChangeList changes{std::string(keys_.front().prefix())};
    for (std::size_t i = 0; i < items_.size(); ++i) {
      if (!items_[i].revision.copy.empty()) changes.add(keys_[i], items_[i].revision.copy);
    }
    const auto deletes = [](const Item& item) { return may_delete(item) && item.revision.growth == 0; };
    const Write write{.quorums = options_.quorums, .frees_space = std::ranges::all_of(items_, deletes)};
    if (changes.size() > 0) CO_TRY(co_await replicate(coordinator_, changes, write, attempts_));
    CO_TRY(co_await for_each([](const Revision& r) { return r.update.has_value(); }, &WriteRound::order_update));
    CO_TRY(co_await for_each([](const Revision& r) { return !r.released.empty(); }, &WriteRound::release));
    CO_TRY(co_await for_each([](const Revision& r) { return !r.forgetting.empty(); }, &WriteRound::forget));
    co_return ok;
  }

  Task<Status> read_and_revise() {
    std::size_t done = 0;
    for (std::size_t count = first_read_records, bytes = 0; done < keys_.size() && bytes < limits::commit_bytes;) {
      count = std::min(count, keys_.size() - done);
      CO_TRY_ASSIGN(const std::size_t more, co_await read_and_revise(done, count));
      done += count;
      bytes += more;
      count = std::clamp<std::size_t>(count * limits::commit_bytes / (more + 1), 1, read_records_max);
    }
    keys_.resize(done);
    items_.resize(done);
    co_return ok;
  }

  // Returns how many bytes the records have.
  Task<Result<std::size_t>> read_and_revise(std::size_t begin, std::size_t count) {
    const Inquiry whole{.ask = Ask::extract, .now = before_all_expiry};
    const Quorums asking = quorums_to_ask(options_.quorums);
    CO_TRY_ASSIGN(const auto held,
                  co_await read_agreed(coordinator_, std::span(keys_).subspan(begin, count), whole, asking));
    circumstances_.now = coordinator_.time();
    circumstances_.random = coordinator_.loop.random();
    const auto revise_all = [&] {
      std::size_t bytes = 0;
      for (std::size_t i = 0; i < count; ++i) {
        Item& item = items_[begin + i];
        const auto earlier = earlier_.unwritten.find(item.change->id);
        const std::string_view copy = earlier == earlier_.unwritten.end() ? held[i].bytes : earlier->second;
        item.revision = revise(table_, *item.change, options_, circumstances_, copy, held[i].disputed);
        bytes += held[i].bytes.size();
      }
      return bytes;
    };
    const auto is_small = [](const ReadResult& record) { return record.bytes.size() <= limits::inline_value_bytes; };
    if (count <= revised_on_the_loop && std::all_of(held.begin(), held.end(), is_small)) co_return revise_all();
    co_return co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, revise_all);
  }

  // A restore and an undo are held to no quota.
  Task<Status> admit() {
    Growth growth;
    for (const Item& item : items_) {
      if (!item.change->saved.empty() || item.change->undone != nullptr) continue;
      growth.bytes += item.revision.growth;
      growth.items += item.revision.outcome.verdict == ChangeOutcome::Verdict::created ? 1 : 0;
    }
    const Status admitted = co_await admit_growth(coordinator_, keys_.front().prefix(), std::move(growth));
    const bool is_confined = options_.write_bounds.alternatives.has_value();
    if (admitted || admitted.error().cause != Cause::over_quota || !is_confined) co_return admitted;
    // The figures would tell of other callers' records.
    co_return error(Errc::unavailable, "the table's quota has no room for this").because(Cause::over_quota);
  }

  Task<Status> for_each(bool (*wanted)(const Revision&), Task<Status> (WriteRound::*step)(std::size_t)) {
    std::vector<std::size_t> indexes;
    for (std::size_t index = 0; index < items_.size(); ++index) {
      if (wanted(items_[index].revision)) indexes.push_back(index);
    }
    const auto start = [&](std::size_t index) { return (this->*step)(index); };
    const Status outcome = co_await run_bounded(coordinator_.scope, indexes, records_at_once, start);
    if (!outcome && outcome.error().code == Errc::unknown) attempts_.mark_written();
    co_return outcome ? outcome : attempts_.verdict(outcome.error());
  }

  // A failure that is about this record rejects it, and any other fails the write.
  Status reject_or_fail(std::size_t index, const Error& failure) {
    if (failure.code != Errc::conflict && failure.code != Errc::invalid) return failure;
    items_[index].revision = {ChangeOutcome::rejection(failure)};
    return ok;
  }

  Task<Status> claim(std::size_t index) {
    const Item& item = items_[index];
    const Status claimed = co_await claim_aliases(coordinator_, table_, item.change->id, item.revision.claimed);
    co_return claimed ? claimed : reject_or_fail(index, claimed.error());
  }

  Task<Status> order_update(std::size_t index) {
    Revision& revision = items_[index].revision;
    const Write write{options_.quorums};
    const auto encoded = [&](bool /*repeated*/) {
      return encode_tagged(Kind::record, revision.update.value_or(RecordUpdate()));
    };
    const OrderedChange change{.encode = encoded, .repeatable = false};
    Attempts attempts = attempts_.for_another_key();
    const auto ordered = co_await order_and_replicate(coordinator_, keys_[index], write, change, attempts);
    if (!ordered) co_return reject_or_fail(index, ordered.error());
    attempts_.mark_written();
    CO_TRY_ASSIGN(const Record record, record_of_copy(ordered->copy));
    if (options_.wants_state) revision.outcome.state = record.as_of(end_of_time).encode();
    co_return ok;
  }

  Task<Status> release(std::size_t index) {
    for (const Alias& alias : items_[index].revision.released)
      static_cast<void>(co_await release_alias(coordinator_, table_, alias));
    co_return ok;
  }

  // The write has succeeded whatever becomes of this, and the record's next write tries again.
  Task<Status> forget(std::size_t index) {
    const Revision& revision = items_[index].revision;
    static_cast<void>(co_await forget_removals(coordinator_, keys_[index], revision.whole_copy, revision.forgetting));
    co_return ok;
  }

  Coordinator& coordinator_;
  const Catalog& table_;
  const ChangeOptions& options_;
  EarlierRounds& earlier_;
  Circumstances circumstances_;
  Attempts attempts_;  // What was read is good for no longer than a request may take.
  std::vector<Key> keys_;
  std::vector<Item> items_;
};

// The last changes to their records that met a conflict: another change may have given up an alias that they want.
std::vector<std::size_t> worth_retrying(const std::vector<RecordChange>& changes,
                                        const std::vector<ChangeOutcome>& outcomes) {
  std::vector<std::size_t> indexes;
  if (changes.size() < 2) return indexes;
  std::unordered_set<std::string_view, StringHash> later_ids;
  for (std::size_t index = changes.size(); index-- > 0;) {
    if (later_ids.insert(changes[index].id).second && outcomes[index].code == Errc::conflict) indexes.push_back(index);
  }
  return indexes;
}

}  // namespace

Task<Result<std::vector<ChangeOutcome>>> Tables::write(CatalogPtr table, std::vector<RecordChange> changes,
                                                       ChangeOptions options) {
  if (changes.size() > limits::record_changes)
    co_return error(Errc::too_large, "one write takes at most {} records", limits::record_changes);
  if (options.source.size() > limits::table_name_bytes)
    co_return error(Errc::invalid, "a source has at most {} bytes", limits::table_name_bytes);
  std::vector<ChangeOutcome> outcomes(changes.size());
  std::vector<std::size_t> left(changes.size());
  std::iota(left.begin(), left.end(), 0);
  bool may_retry = table->has_aliases();
  bool begun = false;
  EarlierRounds earlier;
  // A round takes the first change that is left for each record, so the changes to one record keep their order.
  while (!left.empty()) {
    WriteRound round(coordinator_, *table, options, earlier);
    std::unordered_set<std::string_view, StringHash> ids;
    std::vector<std::size_t> added;
    std::size_t edits = 0;
    std::erase_if(left, [&](std::size_t index) {
      const RecordChange& change = changes[index];
      if (edits >= round_edits || !ids.insert(change.id).second) return false;
      edits += change.edits.size();
      if (change.id.empty() || change.id.size() > limits::record_id_bytes) {
        outcomes[index] = ChangeOutcome::rejection(table->id_value(change.id).error());
      } else {
        round.add(*table->key_of(change.id), change, outcomes[index]);
        added.push_back(index);
      }
      return true;
    });
    const Status written = co_await round.run();
    if (!written) co_return begun ? Error{Errc::unknown, written.error().message} : written.error();
    begun = true;
    left.insert(left.begin(), added.begin() + static_cast<std::ptrdiff_t>(round.size()), added.end());
    if (left.empty() && std::exchange(may_retry, false)) left = worth_retrying(changes, outcomes);
  }
  auto overtaken = co_await overtaken_by_snapshots(coordinator_, *table, options, changes, outcomes);
  if (!overtaken) co_return Error{Errc::unknown, overtaken.error().message};
  if (overtaken->empty()) co_return outcomes;
  ChangeOptions of_snapshot{.quorums = options.quorums, .log = options.log};
  const auto deleted = co_await write(table, std::move(*overtaken), std::move(of_snapshot));
  if (!deleted) co_return Error{Errc::unknown, deleted.error().message};
  co_return outcomes;
}

Task<Result<Effect>> Tables::undo(CatalogPtr table, std::string step, ChangeOptions options) {
  CO_TRY(require_level(coordinator_.topology()->document(), 2, "undoing changes to records"));
  CO_TRY_ASSIGN(const std::vector<RecordStep> records, decode_step(step));
  std::vector<RecordChange> changes;
  changes.reserve(records.size());
  for (const RecordStep& record : records) changes.push_back({.id = record.id, .undone = &record});
  CO_TRY_ASSIGN(const auto outcomes, co_await write(std::move(table), std::move(changes), std::move(options)));
  Effect effect;
  for (const ChangeOutcome& outcome : outcomes) {
    if (outcome.code == Errc::corrupt) co_return Error{outcome.code, outcome.reason};
    effect += outcome.verdict == ChangeOutcome::Verdict::rejected ? Effect{.left = 1} : outcome.effect;
  }
  co_return effect;
}

}  // namespace dendro
