#include "service/tables/imports.h"

#include "base/limits_input.h"
#include "base/limits_tables.h"
#include "formats/tables/record_import.h"
#include "formats/tables/value_text.h"
#include "service/failures.h"
#include "service/tables/field_rights.h"
#include "service/upload.h"
#include "storage/record/field_value.h"

namespace dendro::service {
namespace {

// JSON is stored as text, and shown as it is, so what did not come through our own parser goes through it now.
Result<PackedRecords> unpack_records(const Catalog& table, std::string_view body) {
  auto packed = decode<PackedRecords>(body, "body", limits::packed_record_items);
  if (!packed || packed->format != packed_records_format)
    return error(Errc::invalid, "the body is not packed records of format {}", packed_records_format);
  if (packed->incarnation != table.schema().incarnation)
    return error(Errc::conflict, "the table has been dropped and defined again");
  if (packed->options.unset_unless_given.size() > limits::table_fields)
    return error(Errc::too_large, "the body names more fields than a table can have");
  for (RecordChange& change : packed->changes) {
    for (FieldEdit& edit : change.edits) {
      const Field* const field = table.find(edit.field);
      if (field == nullptr || field->type != FieldType::json || edit.value.empty()) continue;
      TRY_ASSIGN(edit.value, value_from_text(*field, text_of(edit.value).value_or("")));
    }
  }
  return packed;
}

// About what the changes take until they are written, without their values.
std::size_t unfolded_bytes(const std::vector<RecordChange>& changes) {
  std::size_t bytes = 0;
  for (const RecordChange& change : changes) bytes += sizeof change + change.edits.size() * sizeof(FieldEdit);
  return 2 * bytes;
}

Task<Status> import_rows(Session& session, const CatalogPtr& table, ImportOptions options, const Quorums& quorums,
                         StepLog* log, ImportReport& report) {
  UploadReader upload(session);
  CO_TRY_ASSIGN(const std::vector<InputPart> parts, co_await upload.parts(options.read, report.faults.open));
  if (!parts.empty()) {
    CO_TRY(check_one_part(parts));
    CO_TRY(co_await upload.turn_to(parts.front()));
    options.read = parts.front().adapt(std::move(options.read));
  }
  RecordImport rows(*table, options, report.faults);
  for (std::string bytes; !rows.ended();) {
    CO_TRY_ASSIGN(auto batches, co_await session.compute([&] { return rows.take(); }));
    if (batches) {
      CO_TRY(upload.count_text(rows.last_block_bytes()));
      std::size_t unfolded = 0;
      for (const RecordBatch& batch : *batches) unfolded += unfolded_bytes(batch.changes);
      CO_TRY(upload.count_work(unfolded));
      report.faults.faulty_lines = {};
      ChangeOptions of_rows = rows.change_options();
      of_rows.quorums = quorums;
      of_rows.log = log;
      for (RecordBatch& batch : *batches) {
        CO_TRY_ASSIGN(const auto outcomes, co_await write_changes(session, table, std::move(batch.changes), of_rows));
        report.add(batch.lines, outcomes);
      }
    } else if (!rows.ended()) {
      bytes.clear();
      CO_TRY(co_await upload.read(bytes, limits::block_bytes));
      CO_TRY(co_await session.compute([&] { return rows.feed(bytes); }));
    }
  }
  co_return ok;
}

}  // namespace

Task<Result<ImportOutcome>> import_file(Session& session, CatalogPtr table, const ImportOptions& options,
                                        const Quorums& quorums, StepLog* log) {
  CO_TRY(authorize_table(session, Right::write, table->name()));
  ImportOutcome outcome;
  outcome.finished = co_await import_rows(session, table, options, quorums, log, outcome.report);
  if (outcome.finished || !is_cluster_failure(outcome.finished.error())) co_return outcome;
  co_return error(Errc::unknown, "{}; it is harmless to send all again, unless rows append or increment",
                  outcome.finished.error().message);
}

Task<Result<std::vector<ChangeOutcome>>> import_packed(Session& session, CatalogPtr table, const Quorums& quorums,
                                                       StepLog* log) {
  CO_TRY(authorize_table(session, Right::write, table->name()));
  std::string body;
  CO_TRY(co_await session.read_all(body, limits::value_bytes, "the body"));
  CO_TRY_ASSIGN(PackedRecords packed, co_await session.compute([&] { return unpack_records(*table, body); }));
  CO_TRY(session.input().grow_for_work(unfolded_bytes(packed.changes)));
  packed.options.quorums = quorums;
  packed.options.log = log;
  co_return co_await write_changes(session, table, std::move(packed.changes), std::move(packed.options));
}

Result<Schema> writable_schema(Session& session, const Catalog& table) {
  TRY(authorize_table(session, Right::write, table.name()));
  const FieldGroups writable = session.permissions().groups(Right::write, table.name());
  Schema schema = table.schema();
  std::erase_if(schema.columns, [&](const Field& field) { return !table.covers(writable, *table.find(field.id)); });
  return schema;
}

}  // namespace dendro::service
