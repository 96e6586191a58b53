#include "service/sensors/marks.h"

#include "service/admin/access.h"
#include "service/operations/operations.h"
#include "service/sensors/companies.h"
#include "service/sensors/erase.h"

namespace dendro::service {
namespace {

// Two patterns with wildcards are taken to have a name in common.
bool may_share_a_name(const std::string& pattern, const std::vector<std::string>& others) {
  if (is_exact(pattern)) return matches_any(others, without_escapes(pattern));
  const auto fits = [&](const std::string& other) {
    return !is_exact(other) || matches_any({pattern}, without_escapes(other));
  };
  return others.empty() || std::ranges::any_of(others, fits);
}

Task<Result<MarkOutcome>> change_mark(Session& session, Coordinator& cluster, const std::string& company, SpanMark mark,
                                      bool adds, bool dry_run) {
  const SeriesFilter filter{{mark.serial}, {mark.channel}};
  AuditHead head{.action = adds ? "mark" : "unmark",
                 .detail = fmt::format("{}{}: {}", mark.invalid ? "invalid, " : "",
                                       describe_selection(filter, mark.span), mark.reason),
                 .reversal = {UndoMethod::By::steps}};
  CO_TRY_ASSIGN(OperationLog log, begin_operation(session, company_owner(company), std::move(head),
                                                  {.dry_run = dry_run}, {.urgent = true}));
  SensorQuery marked{.company = company, .filter = filter, .span = mark.span};
  auto counts = co_await count_readings(session, std::move(marked));
  if (!counts && counts.error().code == Errc::not_found && !adds) counts = SeriesCounts();
  CO_TRY(counts);
  MarksChange change;
  (adds ? change.added : change.removed).push_back(mark);
  const BucketId bucket = company_bucket(cluster, company);
  CO_TRY(co_await change_marks(cluster, bucket.name, std::move(change), &log));
  const Effect effect{.changed = total_of(*counts)};
  CO_TRY(co_await log.note(bucket, effect));
  CO_TRY_ASSIGN(const OperationOutcome operation, co_await log.finish(bucket));
  co_return MarkOutcome{std::move(mark), operation};
}

}  // namespace

Task<Result<std::vector<SpanMark>>> list_marks(Session& session, const SensorQuery& query) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::read, query.company));
  const BucketId bucket = company_bucket(*cluster, query.company);
  CO_TRY_ASSIGN(const auto marks, co_await marks_of(*cluster, bucket.name));
  std::vector<SpanMark> found;
  std::ranges::copy_if(marks->all(), std::back_inserter(found), [&](const SpanMark& mark) {
    return mark.span.overlaps(query.span) && may_share_a_name(mark.serial, query.filter.serials) &&
           may_share_a_name(mark.channel, query.filter.channels);
  });
  co_return found;
}

Task<Result<MarkOutcome>> add_mark(Session& session, const std::string& company, SpanMark mark, bool dry_run) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  CO_TRY(authorize_removal(session, Resource::company(company)));
  CO_TRY_ASSIGN(const Identity caller, who_is(session));
  mark.token = session.token_id();
  mark.created = session.time();
  if (mark.author.empty() && caller.token) mark.author = caller.token->label.empty() ? mark.token : caller.token->label;
  if (mark.author.empty()) mark.author = "administrator";
  CO_TRY(check_mark(mark));
  co_return co_await change_mark(session, *cluster, company, std::move(mark), true, dry_run);
}

Task<Result<MarkOutcome>> remove_mark(Session& session, const std::string& company, const std::string& id) {
  CO_TRY_ASSIGN(Coordinator* const cluster, authorize_company(session, Right::write, company));
  CO_TRY(authorize_removal(session, Resource::company(company)));
  const BucketId bucket = company_bucket(*cluster, company);
  CO_TRY_ASSIGN(const auto marks, co_await marks_of(*cluster, bucket.name));
  const auto mark = std::ranges::find(marks->all(), id, &SpanMark::id);
  if (mark == marks->all().end()) co_return error(Errc::not_found, "there is no mark {}", in_quotes(id));
  co_return co_await change_mark(session, *cluster, company, *mark, false, false);
}

}  // namespace dendro::service
