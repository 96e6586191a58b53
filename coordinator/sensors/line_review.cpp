#include "coordinator/sensors/line_review.h"

#include <unordered_map>

#include "base/text.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/sensors/companies.h"
#include "coordinator/sensors/series_walk.h"
#include "storage/sensor/line_name.h"

namespace dendro {

// What this loop has lately found of some lines. It spares a large batch a read for each of its series.
class KnownDescriptions {
 public:
  std::optional<bool> is_stranger(std::uint64_t subject, std::uint64_t name, Duration now) const {
    const auto found = entries_.find(subject);
    if (found == entries_.end() || found->second.name != name || found->second.until <= now) return std::nullopt;
    return found->second.is_stranger;
  }

  // Entries last from one to two minutes, so that those of one batch do not all end at once.
  void learn(std::uint64_t subject, std::uint64_t name, bool is_stranger, Duration now) {
    if (entries_.size() >= entries_max) entries_.clear();
    entries_[subject] = {name, now + std::chrono::seconds(60 + subject % 60), is_stranger};
  }

 private:
  static constexpr std::size_t entries_max = 200'000;
  struct Entry {
    std::uint64_t name = 0;
    Duration until{};
    bool is_stranger = false;
  };
  std::unordered_map<std::uint64_t, Entry> entries_;
};

namespace {

// Reading so many descriptions costs little beside the write, so they are never taken from memory.
constexpr std::size_t few_sightings = 64;

// The last of those with this measurement. Of several at that instant, one with the very name, or else the first.
const Sighting* latest_like(std::string_view line_name, std::span<const Sighting> sightings,
                            std::span<const std::size_t> indexes) {
  const Sighting* latest = nullptr;
  const auto rank = [&](const Sighting& each) { return std::pair(each.time, each.line_name == line_name); };
  for (const std::size_t i : indexes) {
    if (measurement_in(sightings[i].line_name) != measurement_in(line_name)) continue;
    if (latest == nullptr || rank(sightings[i]) > rank(*latest)) latest = &sightings[i];
  }
  return latest;
}

// It differs after each announce_change(), so that nothing known before counts.
std::uint64_t seed_for(const Document& document, const std::string& company) {
  const std::string bucket = document.company_bucket(company);
  const auto changed = document.marks_changed.find(bucket);
  return hash64(bucket, changed == document.marks_changed.end() ? 0 : changed->second);
}

}  // namespace

std::string stranger_notice(const Sighting& stranger) {
  return fmt::format(
      "another measurement gives the channel {} of {}, so such lines as {} keep that name as their serial",
      in_quotes(stranger.channel), in_quotes(stranger.serial), in_quotes(stranger.line_name));
}

LineReview::LineReview(Coordinator& coordinator, const std::string& company, const Quorums& quorums, StepLog* log)
    : coordinator_(coordinator),
      company_(company),
      quorums_(quorums),
      log_(log),
      seed_(seed_for(coordinator.peers.topology()->document(), company)),
      descriptions_(coordinator, bucket_of_company(coordinator, company), quorums) {
  if (!coordinator.known_descriptions) coordinator.known_descriptions = std::make_shared<KnownDescriptions>();
}

std::uint64_t LineReview::subject_of(std::string_view serial, std::string_view channel,
                                     std::string_view line_name) const {
  return hash64(measurement_in(line_name), hash64(channel, hash64(serial, seed_)));
}

void LineReview::learn(const SeriesName& series, std::string_view line_name, bool is_stranger) const {
  if (log_ != nullptr && log_->dry_run()) return;
  coordinator_.known_descriptions->learn(subject_of(series.serial, series.channel, line_name), hash64(line_name),
                                         is_stranger, coordinator_.loop.now());
}

void LineReview::judge(const DescribedSeries& held, std::span<const Sighting> sightings,
                       std::span<const std::size_t> indexes, std::vector<bool>& strangers) {
  const std::string& line_name = held.description.line_name;
  for (const std::size_t i : indexes) {
    strangers[i] = measurement_in(line_name) != measurement_in(sightings[i].line_name);
    if (strangers[i]) learn(held.series, sightings[i].line_name, true);
  }
  learn(held.series, line_name, false);
  const Sighting* const latest = latest_like(line_name, sightings, indexes);
  if (latest != nullptr && latest->line_name != line_name)
    changes_.push_back({held.series, held.description, {std::string(latest->line_name), latest->time}});
}

Task<Result<std::vector<bool>>> LineReview::find_strangers(std::span<const Sighting> sightings) {
  std::vector<bool> strangers(sightings.size());
  std::map<SeriesName, std::vector<std::size_t>> unknown;
  const Duration now = coordinator_.loop.now();
  const Nanos kept_from = Companies(coordinator_).kept_from(company_);
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    const auto& [serial, channel, line_name, time] = sightings[i];
    if (time < kept_from) continue;
    const auto known =
        coordinator_.known_descriptions->is_stranger(subject_of(serial, channel, line_name), hash64(line_name), now);
    if (known && sightings.size() > few_sightings) {
      strangers[i] = *known;
    } else {
      unknown[{std::string(serial), std::string(channel)}].push_back(i);
    }
  }
  std::vector<SeriesName> series;
  series.reserve(unknown.size());
  for (const auto& [name, indexes] : unknown) series.push_back(name);
  CO_TRY_ASSIGN(std::vector<Description> held, co_await descriptions_.read(series));
  std::vector<DescribedSeries> claims;
  for (auto each = held.begin(); const auto& [name, indexes] : unknown) {
    if (each->line_name.empty()) {
      const Sighting* const latest = latest_like(sightings[indexes.front()].line_name, sightings, indexes);
      claims.push_back({name, {std::string(latest->line_name), latest->time}});
    }
    ++each;
  }
  CO_TRY(co_await descriptions_.claim(claims, log_));
  auto claim = claims.begin();
  for (auto each = held.begin(); const auto& [name, indexes] : unknown) {
    judge(each->line_name.empty() ? std::move(*claim++) : DescribedSeries{name, std::move(*each)}, sightings, indexes,
          strangers);
    ++each;
  }
  co_return strangers;
}

// Of the series that have changes.
Task<Result<std::map<SeriesName, Nanos>>> LineReview::last_instants() const {
  std::set<SeriesName> wanted;
  for (const DescriptionChange& change : changes_) wanted.insert(change.series);
  const SensorQuery query{.company = company_, .filter = filter_for(wanted), .quorums = quorums_to_ask(quorums_)};
  std::map<SeriesName, Nanos> lasts;
  for (SeriesWalk walk(coordinator_, query);;) {
    CO_TRY_ASSIGN(std::vector<SeriesInfo> page, co_await walk.next());
    if (page.empty()) co_return lasts;
    for (SeriesInfo& info : page) lasts.emplace(std::move(info.series), info.last);
  }
}

Task<Status> LineReview::keep() {
  if (changes_.empty() || (log_ != nullptr && log_->dry_run())) co_return ok;
  CO_TRY_ASSIGN(auto lasts, co_await last_instants());
  // A reading that is dated in the future must not keep its tags in place until then.
  const Nanos now = coordinator_.time();
  std::erase_if(changes_, [&](const DescriptionChange& change) {
    const Nanos last = lasts[change.series];
    return change.after.time < (last <= now ? last : change.before.time <= now ? change.before.time : all_time.from);
  });
  CO_TRY(co_await descriptions_.change(changes_, log_));
  for (const DescriptionChange& change : std::exchange(changes_, {}))
    learn(change.series, change.after.line_name, false);
  co_return ok;
}

}  // namespace dendro
