// A question about many records, and the way to its answer. Pure functions.
#pragma once

#include <functional>

#include "base/limits_tables.h"
#include "coordinator/tables/catalog.h"
#include "storage/record/question.h"

namespace dendro {

struct SortKey {
  FieldId field = 0;
  bool descending = false;
};

struct RecordQuery {
  RecordQuestion question;
  std::vector<SortKey> sort;
  std::size_t limit = limits::query_records_default;
  std::string continuation;
  std::int64_t since = 0;  // Only the records that have been committed from then on.
  Quorums quorums;
  std::function<bool()> abandoned;  // If set, the query fails soon after this turns true.
};

struct FoundRecord {
  std::string id;
  std::string state;  // As a replica answered it.
  std::string place;  // Where it is in the order of the answer.
};

struct QueryPlan {
  struct Range {
    std::string from;
    std::string to;  // Excluded. Empty for no end.
  };
  const Field* index = nullptr;  // Without one, the ranges are of ids; with one, of its terms.
  std::vector<Range> ranges;     // Ascending.
  bool sorted = false;           // It finds the records in the order that is asked for.
  bool exact = false;            // All records in the ranges match.

  // The least term of a value of the indexed field that lies in the ranges. A record counts there, and only there.
  std::string_view first_term(std::string_view value) const;
};

// With `only_index`, it uses that field's index or, if that is zero, none.
QueryPlan plan_query(const Catalog& table, const RecordQuery& query, std::optional<FieldId> only_index = {});

// Sorts as the records are to, with the id last. What is not set comes before all values.
std::string sort_place(const Catalog& table, const std::vector<SortKey>& keys, const Record& state,
                       std::string_view id);

}  // namespace dendro
