// Where marks are kept: in their company's record, and on every node.
#include "base/limits_input.h"
#include "coordinator/cluster/control.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/marks.h"
#include "ring/document/system_buckets.h"
#include "storage/record/record_value.h"
#include "storage/store/meta.h"

namespace dendro {
namespace {

// As a node has them on its disk.
struct SavedMarks {
  std::uint64_t epoch = 0;
  std::vector<SpanMark> marks;
  std::vector<Profile> profiles;
  DENDRO_FIELDS(epoch, marks, since<2>(profiles))
};

constexpr FieldId profiles_field = first_field + 1;

std::string marks_row(const std::string& bucket) { return "marks/" + bucket; }
Key marks_key(const std::string& bucket) { return *Key::make(marks_type, bucket, "all"); }
std::string slot_of_mark(const SpanMark& mark) { return static_cast<char>(Slot::element) + mark.id(); }

Task<Result<std::string>> read_marks_record(Coordinator& coordinator, const std::string& bucket) {
  const Key key = marks_key(bucket);
  const Inquiry whole{.ask = Ask::extract};
  const Quorums quorums;
  CO_TRY_ASSIGN(auto copies, co_await read_agreed(coordinator, std::span(&key, 1), whole, quorums));
  co_return std::move(copies.front().bytes);
}

template <class Item>
Status decode_cells(std::span<const Cell> cells, std::vector<Item>& items) {
  for (const Cell& cell : cells) {
    if (cell.value.empty()) continue;
    TRY_ASSIGN(items.emplace_back(), decode<Item>(cell.value, "mark or profile"));
  }
  return ok;
}

Result<SavedMarks> marks_in(std::string_view copy) {
  TRY_ASSIGN(const Record record, record_of_copy(copy));
  SavedMarks all;
  TRY(decode_cells(record.cells_of(first_field), all.marks));
  TRY(decode_cells(record.cells_of(profiles_field), all.profiles));
  return all;
}

Task<Result<SavedMarks>> load_saved_marks(Coordinator& coordinator, const std::string& bucket) {
  const auto load = [&] { return load_meta<SavedMarks>(rows_of(coordinator.store.engine()), marks_row(bucket)); };
  CO_TRY_ASSIGN(auto saved, co_await offload(coordinator.loop, coordinator.workers, Pool::read, load));
  co_return std::move(saved).value_or(SavedMarks());
}

Task<Status> save_marks(Coordinator& coordinator, const std::string& bucket, SavedMarks marks) {
  const auto save = [&] { return save_meta(coordinator.store.engine(), marks_row(bucket), encode(marks)); };
  co_return co_await offload(coordinator.loop, coordinator.workers, Pool::write, save);
}

// The document that has the epoch comes after the record's change, so a read by quorum has that.
Task<Result<std::shared_ptr<const Marks>>> fetch_marks(Coordinator& coordinator, const std::string& bucket,
                                                       std::uint64_t epoch) {
  const auto copy = co_await read_marks_record(coordinator, bucket);
  auto marks = copy ? marks_in(*copy) : copy.error();
  if (!marks) {
    CO_TRY_ASSIGN(SavedMarks saved, co_await load_saved_marks(coordinator, bucket));
    if (saved.epoch < epoch) co_return marks.error();
    marks = std::move(saved);
  }
  auto fetched = std::make_shared<const Marks>(std::move(marks->marks), std::move(marks->profiles));
  coordinator.control->marks->learn(bucket, epoch, fetched);
  co_return fetched;
}

// `saved` has the epoch of what this run has put on the disk, by bucket.
Task<Status> keep_up_with_marks(Coordinator& coordinator, std::map<std::string, std::uint64_t>& saved) {
  const auto topology = coordinator.topology();
  Status outcome = ok;
  for (const auto& [bucket, epoch] : topology->document().marks_changed) {
    if (saved[bucket] == epoch) continue;
    const auto marks = co_await marks_of(coordinator, bucket);
    if (!marks) {
      outcome = marks.error();
      continue;
    }
    SavedMarks latest{epoch, (*marks)->all(), (*marks)->profiles()};
    CO_TRY(co_await save_marks(coordinator, bucket, std::move(latest)));
    saved[bucket] = epoch;
  }
  for (const std::string& bucket : coordinator.control->marks->forget_all_but(coordinator.topology()->document())) {
    saved.erase(bucket);
    CO_TRY(co_await save_marks(coordinator, bucket, SavedMarks()));
  }
  co_return outcome;
}

// Leaves in the change only what it changes, and returns the new value of each name.
Result<std::map<std::string, std::string>> change_profiles(const Record& record, MarksChange& change) {
  std::vector<Profile> standing;
  TRY(decode_cells(record.cells_of(profiles_field), standing));
  std::map<std::string, std::string> values;
  std::erase_if(change.removed_profiles, [&](const Profile& profile) { return std::erase(standing, profile) == 0; });
  for (const Profile& profile : change.removed_profiles) values[profile.name] = "";
  std::erase_if(change.added_profiles,
                [&](const Profile& profile) { return std::ranges::count(standing, profile.name, &Profile::name) > 0; });
  for (const Profile& profile : change.added_profiles) values[profile.name] = encode(profile);
  if (standing.size() + change.added_profiles.size() <= limits::company_profiles || change.added_profiles.empty())
    return values;
  return error(Errc::too_large, "a company has at most {} profiles", limits::company_profiles);
}

// Leaves in the change only what it changes, and returns the copy that makes it.
Result<std::string> copy_for_marks(std::string_view held, MarksChange& change, std::int64_t now) {
  TRY_ASSIGN(Record record, record_of_copy(held));
  const auto is_there = [&](const SpanMark& mark) {
    const Cell* const cell = record.find(first_field, slot_of_mark(mark));
    return cell != nullptr && !cell->value.empty();
  };
  std::erase_if(change.added, is_there);
  std::erase_if(change.removed, std::not_fn(is_there));
  const auto standing =
      std::ranges::count_if(record.cells_of(first_field), std::not_fn(&std::string_view::empty), &Cell::value);
  if (change.added.size() > change.removed.size() && standing + change.added.size() > limits::company_marks)
    return error(Errc::too_large, "a company has at most {} marks", limits::company_marks);
  const std::int64_t time = std::max(now, std::max(record.updated(), record.erased) + 1);
  const auto put = [&](const SpanMark& mark, std::string value) {
    record.add({first_field, record.keep(slot_of_mark(mark)), time, {}, record.keep(std::move(value))});
  };
  TRY_ASSIGN(auto profiles, change_profiles(record, change));
  for (auto& [name, value] : profiles)
    record.add({profiles_field,
                record.keep(static_cast<char>(Slot::element) + name),
                time,
                {},
                record.keep(std::move(value))});
  for (const SpanMark& mark : change.removed) put(mark, {});
  for (const SpanMark& mark : change.added) put(mark, encode(mark));
  record.add({written_field, {}, time, {}, record.keep(integer_value(0))});
  record.first = std::min(record.first, time);
  record.horizon = end_of_time;
  record.settle();
  return copy_of(record);
}

}  // namespace

std::shared_ptr<const Marks> KnownMarks::find(const std::string& bucket, std::uint64_t epoch) const {
  const std::scoped_lock lock(mutex_);
  const auto found = marks_.find(bucket);
  return found == marks_.end() || found->second.first < epoch ? nullptr : found->second.second;
}

void KnownMarks::learn(const std::string& bucket, std::uint64_t epoch, std::shared_ptr<const Marks> marks) {
  const std::scoped_lock lock(mutex_);
  if (auto& known = marks_[bucket]; known.first < epoch) known = {epoch, std::move(marks)};
}

std::vector<std::string> KnownMarks::forget_all_but(const Document& document) {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> gone;
  for (const auto& [bucket, known] : marks_) {
    if (!document.marks_changed.contains(bucket)) gone.push_back(bucket);
  }
  for (const std::string& bucket : gone) marks_.erase(bucket);
  return gone;
}

Task<Result<std::shared_ptr<const Marks>>> marks_of(Coordinator& coordinator, const std::string& bucket) {
  static const auto none = std::make_shared<const Marks>(std::vector<SpanMark>());
  const auto& changed = coordinator.peers.topology()->document().marks_changed;
  const auto epoch = changed.find(bucket);
  if (epoch == changed.end()) co_return none;
  if (auto known = coordinator.control->marks->find(bucket, epoch->second)) co_return known;
  co_return co_await fetch_marks(coordinator, bucket, epoch->second);
}

// All of the record is written, as an earlier try may have left the change on one replica.
Task<Status> change_marks(Coordinator& coordinator, const std::string& bucket, MarksChange change, StepLog* log) {
  CO_TRY(require_level(coordinator.topology()->document(), 2, "a mark or a profile"));
  CO_TRY_ASSIGN(const std::string held, co_await read_marks_record(coordinator, bucket));
  CO_TRY_ASSIGN(const std::string copy, copy_for_marks(held, change, coordinator.time()));
  if (log != nullptr) {
    const BucketId company{std::string(sensors_type), bucket};
    CO_TRY(co_await log->keep(company, encode_tagged(CompanyStep::marks, change), Effect()));
    if (log->dry_run()) co_return ok;
  }
  const Quorums quorums;
  const Write write{.quorums = quorums, .frees_space = true};
  const Key key = marks_key(bucket);
  CO_TRY(co_await write_back(coordinator, key, copy, write));
  co_return co_await announce_change(coordinator, bucket);
}

Task<Status> announce_change(Coordinator& coordinator, const std::string& bucket) {
  DocumentEdit announce = [&](Document& document) {
    document.marks_changed[bucket] = document.epoch;
    return Status(ok);
  };
  const auto announced = co_await coordinator.control->propose(coordinator, std::move(announce));
  if (!announced) co_return Error{Errc::unknown, announced.error().message};
  co_return ok;
}

BackgroundJob marks_job(Coordinator& coordinator) {
  const auto saved = std::make_shared<std::map<std::string, std::uint64_t>>();
  return {"marks", [&coordinator, saved] { return keep_up_with_marks(coordinator, *saved); },
          every(5 * coordinator.timing.poll)};
}

}  // namespace dendro
