#include "service/sensors/rename.h"

#include "coordinator/sensors/descriptions.h"
#include "coordinator/sensors/marks.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"

namespace dendro::service {
namespace {

// Each mark that is on a series which moves gets a like one under the new name. One that names the old one exactly
// goes, unless it is also on series that stay. If the new name `is_shared` with other series, they are left unmarked.
MarksChange marks_after(const Marks& marks, const SeriesRename& rename, const SeriesCounts& moved, bool is_shared) {
  std::map<std::string, SpanMark> added;
  MarksChange change;
  for (const SpanMark& mark : marks.all()) {
    const std::string& own = rename.channel ? mark.channel : mark.serial;
    const bool goes = is_exact(own) && (!rename.channel || is_exact(mark.serial) || rename.serial == "*");
    bool is_on_any = false;
    for (const auto& [series, count] : moved) {
      if (!mark.is_on(series) || mark.is_on(rename.of(series))) continue;
      is_on_any = true;
      SpanMark like = mark;
      if (is_shared || (rename.channel && !goes)) like.serial = exact_pattern(series.serial);
      if (is_shared) like.channel = exact_pattern(series.channel);
      (rename.channel ? like.channel : like.serial) = exact_pattern(rename.to);
      added.emplace(like.id(), like);
    }
    if (is_on_any && goes) change.removed.push_back(mark);
  }
  for (auto& [id, mark] : added) change.added.push_back(std::move(mark));
  return change;
}

// A series that has a description keeps it. One whose old serial showed tags gets that, until a line brings others.
Task<Status> move_descriptions(Descriptions descriptions, const SeriesRename& rename, const SeriesCounts& moved,
                               StepLog& log) {
  std::vector<SeriesName> names;
  for (const auto& [series, count] : moved) names.push_back(series);
  CO_TRY_ASSIGN(const std::vector<Description> held, co_await descriptions.read(names));
  std::map<SeriesName, Description> added;
  std::vector<DescriptionChange> changes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (rename.of(names[i]) == names[i]) continue;
    if (!held[i].line_name.empty()) {
      added[rename.of(names[i])] = held[i];
      changes.push_back({names[i], held[i], {}});
    } else if (!rename.channel && !tags_in(names[i].serial).empty()) {
      added[rename.of(names[i])] = {names[i].serial, all_time.from};
    }
  }
  for (auto& [series, description] : added) changes.push_back({series, {}, std::move(description)});
  co_return co_await descriptions.change(std::move(changes), &log);
}

}  // namespace

Task<Result<OperationOutcome>> rename_series(Session& session, const std::string& company, const SeriesRename& rename,
                                             const OperationOptions& options) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  CO_TRY(authorize_removal(session, Resource::company(company)));
  const BucketId bucket = company_bucket(*cluster, company);
  const DaySelection days{bucket.name, rename.filter()};
  const AuditHead head{.action = "rename",
                       .detail = fmt::format("{} to \"{}\"", describe_selection(days.filter, days.span), rename.to),
                       .reversal = {UndoMethod::By::steps}};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(company), head, options));
  CO_TRY_ASSIGN(OperationLog trial, begin_operation(session, company_owner(company), head, {.dry_run = true}));
  SensorQuery old{.company = company, .filter = days.filter};
  CO_TRY_ASSIGN(const SeriesCounts moved, co_await count_readings(session, std::move(old)));
  const Renaming renamed = [&rename](SeriesName series) { return rename.of(std::move(series)); };
  CO_TRY(co_await move_days(*cluster, days, renamed, trial));
  if (options.dry_run) co_return trial.outcome();

  SensorQuery named{.company = company};
  (rename.channel ? named.filter.channels : named.filter.serials).push_back(exact_pattern(rename.to));
  const auto namesakes = co_await count_readings(session, std::move(named));
  if (!namesakes && namesakes.error().code != Errc::not_found) co_return namesakes.error();
  const bool is_shared = namesakes && !namesakes->empty();

  // The new marks come first and the old go last, so that no invalid reading shows meanwhile.
  CO_TRY_ASSIGN(const auto marks, co_await marks_of(*cluster, bucket.name));
  MarksChange adding = co_await session.compute([&] { return marks_after(*marks, rename, moved, is_shared); });
  MarksChange removing{.removed = std::exchange(adding.removed, {})};
  if (!adding.added.empty()) CO_TRY(co_await change_marks(*cluster, bucket.name, std::move(adding), &log));
  CO_TRY(co_await move_days(*cluster, days, renamed, log));
  CO_TRY(co_await move_descriptions(Descriptions(*cluster, bucket.name), rename, moved, log));
  if (!removing.removed.empty()) CO_TRY(co_await change_marks(*cluster, bucket.name, std::move(removing), &log));
  co_return co_await log.finish(bucket);
}

}  // namespace dendro::service
