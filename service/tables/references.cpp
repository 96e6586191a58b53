#include <map>

#include "formats/tables/value_text.h"
#include "http/routes/tables/table_routes.h"

namespace dendro {
namespace {

// The JSON of the records that one field refers to, by id.
using Referents = std::map<std::string, std::string>;

// Adds to `bytes` what they will take in the reply.
Task<Result<Referents>> read_referents(Context& context, const TableAccess& access, const Field& field,
                                       std::span<const FoundRecord> records, std::int64_t as_of, std::size_t& bytes) {
  CO_TRY(context.caller->require(Right::read, Resource::table(field.references)));
  Tables tables = access.tables;
  CO_TRY_ASSIGN(const CatalogPtr other, tables.open(field.references));
  CO_TRY_ASSIGN(Projection projection,
                project(*other, context.caller->groups(Right::read, field.references), std::nullopt));
  Referents referents;
  std::map<std::string, std::size_t> uses;
  for (const FoundRecord& record : records) {
    CO_TRY_ASSIGN(const Record state, Record::parse(record.state));
    const std::string_view value = state.value(field.id);
    for (const std::string_view term : terms_of(value.empty() ? std::string_view(field.fallback) : value))
      ++uses[id_text(term)];
  }
  std::vector<std::string> ids;
  for (const auto& [id, count] : uses) {
    if (!id.empty() && id.size() <= limits::record_id_bytes) ids.push_back(id);
  }
  if (ids.size() > limits::query_records)
    co_return error(Errc::too_large, "a reply expands at most {} records: lower the limit", limits::query_records);

  const RecordQuestion question{.wanted = projection.wanted(*other),
                                .as_of = other->schema().has_history() ? as_of : end_of_time};
  CO_TRY_ASSIGN(const std::vector<std::string> answers, co_await tables.get(other, ids, question, access.quorums));
  const RecordPrinter printer(*other, std::move(projection));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (answers[i] == forgotten_answer)
      co_return error(Errc::conflict, "the history of a record that is referred to does not reach as_of");
    CO_TRY_ASSIGN(const Record state, Record::parse(answers[i]));
    if (state.exists()) printer.append_json(referents[ids[i]], ids[i], state);
  }
  for (const auto& [id, count] : uses) bytes += count * std::max(referents[id].size(), id.size());
  if (bytes > limits::query_bytes)
    co_return error(Errc::too_large, "the expanded records have more than {} bytes: lower the limit",
                    limits::query_bytes);
  co_return referents;
}

bool append_referents(std::string& out, const Field& field, std::string_view value,
                      const std::map<FieldId, Referents>& by_field) {
  const auto referents = by_field.find(field.id);
  if (referents == by_field.end()) return false;
  out += field.is_collection() ? "[" : "";
  const char* comma = "";
  for (const std::string_view term : terms_of(value)) {
    const std::string& json = referents->second.at(id_text(term));
    out.append(std::exchange(comma, ",")).append(json.empty() ? "null" : json);
  }
  out += field.is_collection() ? "]" : "";
  return true;
}

}  // namespace

Task<Result<RecordPrinter::Expander>> expand_references(Context& context, const TableAccess& access,
                                                        const std::vector<const Field*>& expanded,
                                                        std::span<const FoundRecord> records, std::int64_t as_of) {
  std::map<FieldId, Referents> by_field;
  std::size_t bytes = 0;
  for (const Field* const field : expanded) {
    CO_TRY_ASSIGN(by_field[field->id], co_await read_referents(context, access, *field, records, as_of, bytes));
  }
  RecordPrinter::Expander expander = [by_field = std::move(by_field)](std::string& out, const Field& field,
                                                                      std::string_view value) {
    return append_referents(out, field, value, by_field);
  };
  co_return expander;
}

}  // namespace dendro
