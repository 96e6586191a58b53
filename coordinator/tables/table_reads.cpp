// What Tables reads.
#include <algorithm>

#include "coordinator/quorum/read.h"
#include "coordinator/tables/aliases.h"
#include "coordinator/tables/record_stream.h"
#include "coordinator/tables/tables.h"
#include "storage/record/record_value.h"

namespace dendro {
namespace {

constexpr std::size_t ids_per_read = 64;

// The place of the last record of a page means something only in the same order.
struct Continuation {
  std::uint64_t order = 0;
  std::optional<FieldId> index;
  std::string place;
  std::uint8_t format = 1;
  DENDRO_FIELDS(format, order, index, place)
};

std::uint64_t order_of(const Catalog& table, const RecordQuery& query) {
  std::uint64_t hash = hash64(encode(query.question.filters), table.schema().incarnation);
  for (const SortKey key : query.sort) hash = mix64(hash + 2U * key.field + (key.descending ? 1 : 0));
  return hash;
}

// The first records by place, within the limits of a page.
class Selection {
 public:
  explicit Selection(std::size_t limit) : limit_(limit) {}

  void offer(FoundRecord record) {
    if (cut_ && record.place >= *cut_) return;
    bytes_ += size_of(record);
    heap_.push_back(std::move(record));
    std::ranges::push_heap(heap_, {}, &FoundRecord::place);
    while (heap_.size() > limit_ || (bytes_ > limits::query_bytes && heap_.size() > 1)) {
      std::ranges::pop_heap(heap_, {}, &FoundRecord::place);
      bytes_ -= size_of(heap_.back());
      cut_ = std::move(heap_.back().place);
      heap_.pop_back();
    }
  }
  bool overflowed() const { return cut_.has_value(); }
  std::vector<FoundRecord> take() {
    std::ranges::sort(heap_, {}, &FoundRecord::place);
    return std::move(heap_);
  }

 private:
  static std::size_t size_of(const FoundRecord& record) { return record.state.size() + record.place.size(); }

  std::size_t limit_;
  std::size_t bytes_ = 0;
  std::vector<FoundRecord> heap_;
  std::optional<std::string> cut_;  // The first place that did not fit.
};

// An index that has become ready since the first page would change the order.
Result<QueryPlan> plan_again(const Catalog& table, const RecordQuery& query, const Continuation& from) {
  if (from.order != order_of(table, query)) return error(Errc::invalid, "the continuation is of another query");
  QueryPlan plan = plan_query(table, query, from.index);
  if (from.index && (plan.index != nullptr ? plan.index->id : 0) != *from.index) {
    return error(Errc::conflict, "the index that the query was using has been dropped: begin it again");
  }
  return plan;
}

}  // namespace

Task<Result<std::vector<std::string>>> Tables::get(CatalogPtr table, std::vector<std::string> ids,
                                                   RecordQuestion question, Quorums quorums) {
  const std::string encoded = encode_tagged(Kind::record, question);
  const Inquiry inquiry{Ask::answer, encoded, {}};
  std::vector<std::string> answers;
  for (std::size_t bytes = 0; answers.size() < ids.size();) {
    std::vector<Key> keys;
    for (std::size_t i = answers.size(); i < ids.size() && keys.size() < ids_per_read; ++i) {
      CO_TRY_ASSIGN(keys.emplace_back(), table->key_of(ids[i]));
    }
    CO_TRY_ASSIGN(auto results, co_await read_agreed(coordinator_, keys, inquiry, quorums));
    for (ReadResult& result : results) bytes += answers.emplace_back(std::move(result.bytes)).size();
    if (bytes > limits::query_bytes)
      co_return error(Errc::too_large, "the records that are referred to have more than {} bytes: lower the limit",
                      limits::query_bytes);
  }
  co_return answers;
}

Task<Result<std::string>> Tables::get_whole(CatalogPtr table, std::string id, Quorums quorums) {
  CO_TRY_ASSIGN(const Key key, table->key_of(id));
  const Inquiry whole{Ask::extract, {}, {}};
  CO_TRY_ASSIGN(auto results, co_await read_agreed(coordinator_, std::span(&key, 1), whole, quorums));
  co_return std::move(results.front().bytes);
}

Task<Result<std::optional<std::string>>> Tables::resolve(CatalogPtr table, FieldId field, std::string value) {
  const Alias alias{field, std::move(value)};
  co_return co_await resolve_alias(coordinator_, *table, alias);
}

RecordStream Tables::stream(CatalogPtr table, RecordQuery query, bool may_use_index) {
  QueryPlan plan = plan_query(*table, query, may_use_index ? std::nullopt : std::optional<FieldId>(0));
  return {coordinator_, std::move(table), std::move(query), std::move(plan), {}, limits::page_entries};
}

Task<Result<std::vector<RecordChange>>> Tables::deleted_matching(CatalogPtr table, std::vector<Filter> filters,
                                                                 Quorums quorums) {
  std::vector<RecordChange> removals;
  const auto add_matching = [&](const std::vector<Found>& page) -> Status {
    for (const Found& found : page) {
      TRY_ASSIGN(const Record record, record_of_copy(found.bytes));
      const auto matches = [&](std::int64_t time) {
        const Record state = record.as_of(time);
        return state.exists() && passes_all(filters, state);
      };
      if (!record.exists() && std::ranges::any_of(record.versions(), matches))
        removals.push_back({.id = found.name, .action = RecordChange::Action::remove, .time = record.updated()});
    }
    return ok;
  };
  for (Scan scan(coordinator_, {.bucket = table->bucket(), .quorums = quorums, .ask = Ask::extract});;) {
    CO_TRY_ASSIGN(const std::vector<Found> page, co_await scan.next());
    if (page.empty()) co_return removals;
    CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&] { return add_matching(page); }));
  }
}

Task<Result<RecordPage>> Tables::find(CatalogPtr table, RecordQuery query) {
  Continuation from{order_of(*table, query)};
  if (!query.continuation.empty()) {
    auto decoded = decode<Continuation>(query.continuation, "continuation");
    if (!decoded || decoded->format != from.format)
      co_return error(Errc::invalid, "the continuation is not one that a query gave");
    from = std::move(*decoded);
  }
  CO_TRY_ASSIGN(const QueryPlan plan, plan_again(*table, query, from));
  RecordStream stream(coordinator_, table, query, plan, plan.sorted ? from.place : std::string(),
                      plan.sorted ? query.limit + 1 : limits::page_entries);
  Selection selection(query.limit);
  while (!plan.sorted || !selection.overflowed()) {
    CO_TRY_ASSIGN(std::vector<FoundRecord> found, co_await stream.next());
    if (found.empty()) break;
    for (FoundRecord& record : found) {
      if (!plan.sorted) {
        CO_TRY_ASSIGN(const Record state, Record::parse(record.state));
        record.place = sort_place(*table, query.sort, state, record.id);
      }
      if (record.place > from.place) selection.offer(std::move(record));
    }
  }
  RecordPage page{selection.take(), {}, plan.index, stream.forgotten()};
  if (selection.overflowed())
    page.continuation = encode(
        Continuation{from.order, plan.index != nullptr ? plan.index->id : FieldId{0}, page.records.back().place});
  co_return page;
}

}  // namespace dendro
