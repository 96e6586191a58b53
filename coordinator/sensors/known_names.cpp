#include "coordinator/sensors/known_names.h"

#include <algorithm>

#include "coordinator/admin/vitals.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/sensor_days.h"
#include "ring/document/dropping.h"

namespace dendro {
namespace {

// The patterns without a wildcard whose names are not among `seen`, each once.
std::set<std::string> unseen_among(const std::vector<std::string>& patterns, const std::set<std::string_view>& seen) {
  std::set<std::string> unseen;
  for (const std::string& pattern : patterns) {
    if (is_exact(pattern) && !seen.contains(without_escapes(pattern))) unseen.insert(pattern);
  }
  return unseen;
}

}  // namespace

Task<Result<bool>> KnownNames::may_exist(SeriesFilter filter) const {
  const auto topology = coordinator_.topology();
  const auto is_down = [&](const Member& member) { return !coordinator_.peers.up(member.id); };
  const bool several_down = std::ranges::count_if(topology->document().members, is_down) > 1;
  if (several_down && !quorums_.r && Vitals(coordinator_).health().without_quorum > 0) co_return true;
  const auto exists = co_await has_readings(coordinator_, company_, std::move(filter), all_time, quorums_);
  co_return exists || exists.error().code != Errc::unavailable ? exists : Result<bool>(true);
}

Task<Status> KnownNames::lacks(std::string what) const {
  CO_TRY(co_await check_company());
  co_return error(Errc::not_found, "company \"{}\" has no readings of {}", company_, what);
}

Task<Status> KnownNames::check_company() const {
  const auto topology = coordinator_.topology();
  const Document& document = topology->document();
  if (knows_company(document, company_) || document.quotas.contains({std::string(sensors_type), company_}))
    co_return ok;
  SeriesFilter all;
  CO_TRY_ASSIGN(const bool exists, co_await may_exist(std::move(all)));
  if (!exists) co_return error(Errc::not_found, "there is no company \"{}\"", company_);
  co_return ok;
}

Task<Status> KnownNames::check_filter(const SeriesFilter& filter, const SeenNames& seen) const {
  const std::set<std::string> serials = unseen_among(filter.serials, seen.serials);
  const std::set<std::string> channels = unseen_among(filter.channels, seen.channels);
  if (seen.serials.empty() && serials.empty() && channels.empty()) co_return co_await check_company();
  for (const std::string& serial : serials) {
    SeriesFilter only{{serial}, {}};
    CO_TRY_ASSIGN(const bool exists, co_await may_exist(std::move(only)));
    if (exists) continue;
    std::string what = fmt::format("serial \"{}\"", without_escapes(serial));
    co_return co_await lacks(std::move(what));
  }
  for (const std::string& channel : channels) {
    SeriesFilter only{filter.serials, {channel}};
    CO_TRY_ASSIGN(const bool exists, co_await may_exist(std::move(only)));
    if (exists) continue;
    std::string what = fmt::format("channel \"{}\"{}", without_escapes(channel),
                                   filter.serials.empty() ? "" : " in the serials asked for");
    co_return co_await lacks(std::move(what));
  }
  co_return ok;
}

Task<Status> KnownNames::check_labels(const std::vector<Label>& labels) const {
  const std::optional<Nanos> kept_from = Companies(coordinator_).settings(company_).kept_from;
  std::set<SeriesName> checked;
  for (const Label& label : labels) {
    for (const Label::Source& source : label.sources) {
      if (source.span.to <= kept_from || !checked.insert(source.series).second) continue;
      SeriesFilter only = exact_filter(source.series);
      CO_TRY_ASSIGN(const bool exists, co_await may_exist(std::move(only)));
      if (exists) continue;
      std::string what = fmt::format(R"(serial "{}", channel "{}", which is a source of "{}")", source.series.serial,
                                     source.series.channel, label.name);
      co_return co_await lacks(std::move(what));
    }
  }
  co_return ok;
}

}  // namespace dendro
