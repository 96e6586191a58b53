#include "service/tables/references.h"

#include <map>

#include "base/limits_tables.h"
#include "service/tables/field_rights.h"
#include "storage/record/field_value.h"

namespace dendro::service {
namespace {

// The JSON of the records that one field refers to, by id.
using Referents = std::map<std::string, std::string>;

// Adds to `bytes` what they will take in the reply.
Task<Result<Referents>> read_referents(Session& session, const Quorums& quorums, const Field& field,
                                       std::span<const FoundRecord> records, std::int64_t as_of, std::size_t& bytes) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::read, field.references));
  CO_TRY_ASSIGN(const CatalogPtr other, tables.open(field.references));
  CO_TRY_ASSIGN(Projection projection,
                project(*other, session.permissions().groups(Right::read, field.references), std::nullopt));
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
                                .as_of = other->schema().has_history() ? as_of : end_of_time,
                                .bounds = readable_records(session, *other)};
  CO_TRY_ASSIGN(const std::vector<std::string> answers, co_await tables.get(other, ids, question, quorums));
  const RecordPrinter printer(*other, std::move(projection));
  for (std::size_t i = 0; i < ids.size(); ++i) {
    if (answers[i] == forgotten_answer)
      co_return error(Errc::conflict, "the history of a record that is referred to does not reach as_of");
    CO_TRY_ASSIGN(const Record state, Record::parse(answers[i]));
    JsonWriter json(referents[ids[i]]);
    if (state.exists()) printer.write_json(json, ids[i], state);
  }
  for (const auto& [id, count] : uses) bytes += count * std::max(referents[id].size(), id.size());
  if (bytes > limits::query_bytes)
    co_return error(Errc::too_large, "the expanded records have more than {} bytes: lower the limit",
                    limits::query_bytes);
  co_return referents;
}

bool write_referents(JsonWriter& json, const Field& field, std::string_view value,
                     const std::map<FieldId, Referents>& by_field) {
  const auto referents = by_field.find(field.id);
  if (referents == by_field.end()) return false;
  if (field.is_collection()) json.open_array();
  for (const std::string_view term : terms_of(value)) {
    const std::string& record = referents->second.at(id_text(term));
    record.empty() ? json.value(nullptr) : json.raw(record);
  }
  if (field.is_collection()) json.close_array();
  return true;
}

}  // namespace

Task<Result<RecordPrinter::Expander>> expand_references(Session& session, const Quorums& quorums,
                                                        const std::vector<const Field*>& expanded,
                                                        std::span<const FoundRecord> records, std::int64_t as_of) {
  std::map<FieldId, Referents> by_field;
  std::size_t bytes = 0;
  for (const Field* const field : expanded) {
    CO_TRY_ASSIGN(by_field[field->id], co_await read_referents(session, quorums, *field, records, as_of, bytes));
  }
  RecordPrinter::Expander expander = [by_field = std::move(by_field)](JsonWriter& json, const Field& field,
                                                                      std::string_view value) {
    return write_referents(json, field, value, by_field);
  };
  co_return expander;
}

}  // namespace dendro::service
