#include "coordinator/tables/query.h"

#include <algorithm>

#include "storage/index.h"

namespace dendro {
namespace {

using Ranges = std::vector<QueryPlan::Range>;

// Beyond this many lookups, one walk is quicker.
constexpr std::size_t ranges_max = 2000;

QueryPlan::Range only(const std::string& term) { return {term, term + '\0'}; }

// The terms of which every matching record has one. An index holds no record that lacks the field.
std::optional<Ranges> ranges_of(const Filter& filter) {
  if (filter.negated || filter.test == Test::patterns || filter.passes(filter.fallback)) return std::nullopt;
  if (filter.test == Test::between) return Ranges{{filter.operands.at(0), filter.operands.at(1)}};
  if (filter.test == Test::all_of)
    return filter.operands.empty() ? std::nullopt : std::optional(Ranges{only(filter.operands.front())});
  if (filter.operands.size() > ranges_max) return std::nullopt;
  Ranges ranges;
  std::ranges::transform(filter.operands, std::back_inserter(ranges), only);
  return ranges;
}

// Keys sort as string ids do. Integers can only be looked up.
std::optional<Ranges> as_ids(const Field& id, const Filter& filter, Ranges ranges) {
  const auto bound = [](std::string_view term) { return std::string(text_of(term).value_or("")); };
  if (id.type != FieldType::string && filter.test == Test::between) return std::nullopt;
  for (QueryPlan::Range& range : ranges) {
    range =
        filter.test == Test::between ? QueryPlan::Range{bound(range.from), bound(range.to)} : only(id_text(range.from));
  }
  std::ranges::sort(ranges, {}, &QueryPlan::Range::from);
  return ranges;
}

bool gives_order(const Catalog& table, const QueryPlan& plan, const std::vector<SortKey>& sort) {
  if (sort.empty()) return true;
  const Field& field = plan.index != nullptr ? *plan.index : table.id_field();
  const bool in_order = plan.index != nullptr ? !field.is_collection() : field.type == FieldType::string;
  return in_order && sort.size() == 1 && sort.front().field == field.id && !sort.front().descending;
}

}  // namespace

std::string_view QueryPlan::first_term(std::string_view value) const {
  std::string_view first;
  for (const std::string_view term : terms_of(value)) {
    const auto after =
        std::ranges::upper_bound(ranges, term, {}, [](const Range& range) { return std::string_view(range.from); });
    if (after != ranges.begin() && term < after[-1].to && (first.empty() || term < first)) first = term;
  }
  return first;
}

// Of the filters that an index fits, it takes the one that is likely to leave the fewest records.
QueryPlan plan_query(const Catalog& table, const RecordQuery& query, std::optional<FieldId> only_index) {
  std::vector<Filter> filters = query.question.filters;
  if (const auto& bounds = query.question.bounds.alternatives; bounds && bounds->size() == 1)
    filters.insert(filters.end(), bounds->front().begin(), bounds->front().end());
  QueryPlan best{nullptr, {{}}, false, filters.empty()};
  int best_score = 0;
  for (const Filter& filter : filters) {
    const Field* const field = table.find(filter.field);
    auto ranges = field != nullptr ? ranges_of(filter) : std::nullopt;
    if (!ranges) continue;
    QueryPlan plan{field, *ranges, false, filters.size() == 1 && filter.test != Test::all_of};
    if (auto ids = field == &table.id_field() ? as_ids(*field, filter, std::move(*ranges)) : std::nullopt) {
      plan.index = nullptr;
      plan.ranges = std::move(*ids);
    } else if (field->index != IndexState::ready || query.question.as_of != end_of_time || query.since != 0 ||
               only_index.value_or(field->id) != field->id) {
      continue;
    }
    const bool lookup = filter.test != Test::between;
    const bool unique = lookup && (plan.index == nullptr || field->alias);
    const bool few_values = field->type == FieldType::boolean || !field->choices.empty();
    const int score =
        1 + (unique ? 8 : 0) + (lookup ? (few_values ? 2 : 4) : 0) + (gives_order(table, plan, query.sort) ? 1 : 0);
    if (score > best_score) std::tie(best, best_score) = std::pair(std::move(plan), score);
  }
  best.sorted = gives_order(table, best, query.sort);
  return best;
}

std::string sort_place(const Catalog& table, const std::vector<SortKey>& keys, const Record& state,
                       std::string_view id) {
  std::string place;
  std::string scratch;
  for (const SortKey key : keys) {
    const Field* const field = table.find(key.field);
    for (const char byte : index_place(
             shown_value(state, key.field, field != nullptr ? std::string_view(field->fallback) : "", scratch))) {
      place += key.descending ? static_cast<char>(~byte) : byte;
    }
  }
  return place.append(id);
}

}  // namespace dendro
