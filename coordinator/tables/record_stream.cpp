#include "coordinator/tables/record_stream.h"

#include <algorithm>

#include "base/hash.h"
#include "coordinator/tables/changes.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

constexpr std::size_t remembered_max = 250'000;

}  // namespace

RecordStream::RecordStream(Coordinator& coordinator, CatalogPtr table, RecordQuery query, QueryPlan plan,
                           std::string after, std::size_t wanted)
    : coordinator_(coordinator), table_(std::move(table)), plan_(std::move(plan)), after_(std::move(after)) {
  if (auto& fields = query.question.wanted) {
    if (plan_.index != nullptr) fields->push_back(plan_.index->id);
    for (const SortKey key : query.sort) fields->push_back(key.field);
    std::ranges::sort(*fields);
  }
  constexpr std::size_t likely_misses = 8;
  spec_.bucket = table_->bucket();
  spec_.question = encode_tagged(Kind::record, query.question);
  spec_.quorums = query.quorums;
  spec_.page_entries = static_cast<std::uint32_t>(
      std::min(limits::page_entries, plan_.exact ? wanted : std::max(wanted, limits::page_entries / likely_misses)));
  spec_.abandoned = std::move(query.abandoned);
  spec_.since = query.since;
  if (plan_.index != nullptr) spec_.index = index_name(plan_.index->id);
}

bool RecordStream::open_next_range() {
  const auto place = [&](const std::string& bound) { return plan_.index != nullptr ? index_place(bound) : bound; };
  while (next_range_ < plan_.ranges.size()) {
    const QueryPlan::Range& range = plan_.ranges[next_range_++];
    spec_.from = std::max(place(range.from), after_.empty() ? after_ : after_ + '\0');
    spec_.to = place(range.to);
    if (!spec_.to.empty() && spec_.from >= spec_.to) continue;
    scan_.emplace(coordinator_, spec_);
    return true;
  }
  return false;
}

// An index that was dropped meanwhile has begun to lose its entries.
Status RecordStream::check_index() const {
  const auto topology = coordinator_.topology();
  const auto held = topology->document().tables.find(table_->name());
  if (held == topology->document().tables.end() || held->second.incarnation != table_->schema().incarnation) {
    return error(Errc::not_found, "the table has been dropped");
  }
  const auto same = [&](const Field& field) { return field.id == plan_.index->id && field.index == IndexState::ready; };
  if (plan_.index == nullptr || std::ranges::any_of(held->second.columns, same)) return ok;
  return error(Errc::unavailable, "the index that the query was using has been dropped");
}

// A record belongs at the first of its terms that the query takes. It may be met at another: it has several, or it has
// changed since the entry was listed. So each waits in moved_ until the scan reaches its place.
Status RecordStream::take_indexed(Found found, std::vector<FoundRecord>& records) {
  TRY_ASSIGN(const Record state, Record::parse(found.bytes));
  const std::string_view term = plan_.first_term(state.value(plan_.index->id));
  const bool in_place = term == found.term;
  const std::string here = index_place(found.term, found.name);
  const std::string place = in_place ? here : index_place(term, found.name);
  if (in_place || (taken_.size() < remembered_max && place > after_)) {
    moved_[place] = {std::move(found.name), std::move(found.bytes), place};
  }
  take_moved(here, records);
  return ok;
}

void RecordStream::take_moved(std::optional<std::string_view> place, std::vector<FoundRecord>& records) {
  while (!moved_.empty() && (!place || moved_.begin()->first <= *place)) {
    FoundRecord record = std::move(moved_.extract(moved_.begin()).mapped());
    const std::uint64_t id = hash64(record.id);
    if (taken_.contains(id)) continue;
    if (taken_.size() < remembered_max) taken_.insert(id);
    records.push_back(std::move(record));
  }
}

Task<Result<std::vector<FoundRecord>>> RecordStream::next() {
  std::vector<FoundRecord> records;
  while (records.empty() && (scan_ || open_next_range())) {
    CO_TRY_ASSIGN(std::vector<Found> page, co_await scan_->next());
    CO_TRY(check_index());
    if (page.empty()) scan_.reset();
    for (Found& found : page) {
      if (found.name == snapshots_id) continue;
      if (found.bytes == forgotten_answer) {
        ++forgotten_;
      } else if (plan_.index != nullptr) {
        CO_TRY(take_indexed(std::move(found), records));
      } else {
        records.push_back({found.name, std::move(found.bytes), found.name});
      }
    }
  }
  if (records.empty()) take_moved(std::nullopt, records);
  co_return records;
}

}  // namespace dendro
