#include "service/tables/records.h"

#include <algorithm>

#include "base/limits_tables.h"
#include "coordinator/tables/rules.h"
#include "formats/tables/value_text.h"
#include "service/tables/field_rights.h"
#include "service/tables/references.h"
#include "storage/record/record_value.h"

namespace dendro::service {
namespace {

using Verdict = ChangeOutcome::Verdict;

Error no_such_record() { return error(Errc::not_found, "there is no such record"); }

// Those made later sort later, which keeps the disk's writes together.
std::string new_id(Session& session) {
  return fmt::format("{:012x}{:016x}", session.time() / std::micro::den, session.loop().random());
}

std::int64_t history_horizon(const Schema& schema, std::int64_t now) {
  if (!schema.has_history()) return end_of_time;
  return schema.history_versions > 0 ? dawn_of_time : now - schema.history_span;
}

Task<Result<ChangeOutcome>> make_change(Session& session, CatalogPtr table, RecordChange change,
                                        ChangeOptions options) {
  std::vector<RecordChange> changes;
  changes.push_back(std::move(change));
  CO_TRY_ASSIGN(auto outcomes,
                co_await write_changes(session, std::move(table), std::move(changes), std::move(options)));
  ChangeOutcome& outcome = outcomes.front();
  if (outcome.verdict == Verdict::rejected) co_return Error{outcome.code, std::move(outcome.reason)};
  if (outcome.verdict == Verdict::absent) co_return no_such_record();
  co_return std::move(outcome);
}

}  // namespace

Task<Result<std::string>> find_record_id(Session& session, CatalogPtr table, std::string_view text,
                                         std::optional<std::string_view> alias) {
  CO_TRY_ASSIGN(Coordinator* const cluster, session.authorize_any_right(Resource::table(table->name())));
  if (text.size() > limits::record_id_bytes || text == snapshots_id) co_return table->id_value(text).error();
  if (!alias || *alias == table->id_field().name) co_return std::string(text);
  CO_TRY_ASSIGN(const Field* const field,
                table->require(*alias, session.permissions().groups(Right::read, table->name())));
  if (!field->alias) co_return refuse_field(field->name, "it is no alias");
  CO_TRY_ASSIGN(
      std::string value,
      value_from_text({.name = field->name, .type = field->is_collection() ? FieldType::string : field->type}, text));
  CO_TRY_ASSIGN(auto id, co_await Tables(*cluster).resolve(table, field->id, std::move(value)));
  if (!id) co_return no_such_record();
  const RecordQuestion question{.wanted = std::vector<FieldId>(), .bounds = readable_records(session, *table)};
  if (!question.bounds.alternatives) co_return std::move(*id);
  std::vector<std::string> ids{*id};
  const Quorums majorities;
  CO_TRY_ASSIGN(const auto answers, co_await Tables(*cluster).get(table, std::move(ids), question, majorities));
  if (answers.front().empty()) co_return no_such_record();
  co_return std::move(*id);
}

Task<Result<ShownRecord>> get_record(Session& session, CatalogPtr table, std::string id, const RecordRead& read,
                                     const Quorums& quorums) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::read, table->name()));
  CO_TRY(require_readable(session, *table, read.projection.columns));
  CO_TRY(require_readable(session, *table, read.expanded));
  const RecordQuestion question{
      .wanted = read.projection.wanted(*table), .as_of = read.as_of, .bounds = readable_records(session, *table)};
  std::vector<std::string> ids{id};
  CO_TRY_ASSIGN(auto answers, co_await tables.get(table, std::move(ids), question, quorums));
  FoundRecord found{.id = std::move(id), .state = std::move(answers.front())};
  if (found.state.empty()) co_return no_such_record();
  if (found.state == forgotten_answer)
    co_return error(Errc::conflict, "the record's history does not reach back to as_of");
  CO_TRY_ASSIGN(auto expander,
                co_await expand_references(session, quorums, read.expanded, std::span(&found, 1), read.as_of));
  co_return ShownRecord{std::move(found.state), std::move(expander)};
}

Task<Result<RecordHistory>> get_history(Session& session, CatalogPtr table, std::string id, const Projection& shown,
                                        std::int64_t before, const Quorums& quorums) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::read, table->name()));
  CO_TRY(require_readable(session, *table, shown.columns));
  CO_TRY_ASSIGN(const std::string copy, co_await tables.get_whole(table, std::move(id), quorums));
  const RecordBounds bounds = readable_records(session, *table);
  const auto select = [&, now = session.time()]() -> Result<RecordHistory> {
    TRY_ASSIGN(const Record record, record_of_copy(copy));
    if (record.updated() == dawn_of_time || !bounds.admit(record)) return no_such_record();
    RecordHistory history{only_shown(record, *table, shown), record.versions(),
                          std::max(history_horizon(table->schema(), now), record.horizon)};
    std::vector<std::int64_t>& times = history.versions;
    // The last version that began by the horizon was still in force then.
    const auto later = std::ranges::upper_bound(times, history.horizon);
    times.erase(times.begin(), later == times.begin() ? later : later - 1);
    std::erase_if(times, [&](std::int64_t time) {
      return time >= before || !bounds.admit(record, std::max(time, history.horizon));
    });
    std::ranges::reverse(times);
    return history;
  };
  co_return co_await session.compute(select);
}

Task<Result<WrittenRecord>> write_record(Session& session, CatalogPtr table, RecordWrite write,
                                         const Quorums& quorums) {
  RecordChange& change = write.change;
  const Field& id_field = table->id_field();
  if (change.action == RecordChange::Action::create && change.id.empty() && !id_field.required &&
      id_field.type == FieldType::string) {
    change.id = new_id(session);
  }
  ChangeOptions options{.source = std::move(write.source), .quorums = quorums, .wants_state = true};
  if (write.replaces) {
    for (const Field& field : table->schema().columns) options.unset_unless_given.push_back(field.id);
  }
  WrittenRecord written{.id = change.id};
  CO_TRY_ASSIGN(ChangeOutcome outcome, co_await make_change(session, table, std::move(change), std::move(options)));
  written.created = outcome.verdict == Verdict::created;
  written.passed_over = std::move(outcome.passed_over);

  std::optional<std::vector<std::string>> chosen;
  CO_TRY_ASSIGN(const Record state, Record::parse(outcome.state));
  if (!readable_records(session, *table).admit(state)) chosen.emplace();
  CO_TRY_ASSIGN(written.shown, project(*table, session.permissions().groups(Right::read, table->name()), chosen));
  written.state = only_shown(state, *table, written.shown);
  co_return written;
}

Task<Status> delete_record(Session& session, CatalogPtr table, RecordWrite write, const Quorums& quorums) {
  write.change.action = RecordChange::Action::remove;
  ChangeOptions options{.source = std::move(write.source), .quorums = quorums};
  CO_TRY_ASSIGN(const ChangeOutcome outcome,
                co_await make_change(session, std::move(table), std::move(write.change), std::move(options)));
  if (outcome.verdict == Verdict::older)
    co_return error(Errc::conflict, "the record has been written since that time, and stays");
  co_return ok;
}

}  // namespace dendro::service
