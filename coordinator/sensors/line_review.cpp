#include "coordinator/sensors/line_review.h"

#include <unordered_map>

#include "base/text.h"
#include "coordinator/sensors/companies.h"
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

// A description's time moves on by the hour, so that a line that comes late cannot bring older tags back.
bool outdates(const Sighting& sighting, const Description& held) {
  if (held.line_name.empty()) return true;
  return sighting.line_name == held.line_name ? sighting.time - nanos_per_hour >= held.time : sighting.time > held.time;
}

}  // namespace

std::string stranger_notice(const Sighting& stranger) {
  return fmt::format(
      "another measurement gives the channel {} of {}, so such lines as {} keep that name as their serial",
      in_quotes(stranger.channel), in_quotes(stranger.serial), in_quotes(stranger.line_name));
}

LineReview::LineReview(Coordinator& coordinator, const std::string& bucket, const Quorums& quorums)
    : coordinator_(coordinator),
      seed_(hash64(bucket)),
      kept_from_(Companies(coordinator).kept_from(std::string(company_of(bucket)))),
      descriptions_(coordinator, bucket, quorums) {
  if (!coordinator.known_descriptions) coordinator.known_descriptions = std::make_shared<KnownDescriptions>();
}

LineReview::Verdict LineReview::verdict_on(const Sighting& sighting) const {
  return {hash64(measurement_in(sighting.line_name), hash64(sighting.channel, hash64(sighting.serial, seed_))),
          hash64(sighting.line_name)};
}

Task<Result<std::vector<bool>>> LineReview::find_strangers(std::span<const Sighting> sightings) {
  std::vector<bool> strangers(sightings.size());
  std::map<SeriesName, std::vector<std::size_t>> unknown;
  const Duration now = coordinator_.loop.now();
  for (std::size_t i = 0; i < sightings.size(); ++i) {
    if (sightings[i].time < kept_from_) continue;
    const Verdict wanted = verdict_on(sightings[i]);
    const auto known = coordinator_.known_descriptions->is_stranger(wanted.subject, wanted.name, now);
    if (known && sightings.size() > few_sightings) {
      strangers[i] = *known;
    } else {
      unknown[{std::string(sightings[i].serial), std::string(sightings[i].channel)}].push_back(i);
    }
  }
  std::vector<SeriesName> series;
  series.reserve(unknown.size());
  for (const auto& [name, indexes] : unknown) series.push_back(name);
  CO_TRY_ASSIGN(std::vector<Description> held, co_await descriptions_.read(series));
  for (auto before = held.begin(); const auto& [name, indexes] : unknown) {
    Description after = *before;
    Nanos latest = after.time;
    for (const std::size_t i : indexes) {
      const Sighting& sighting = sightings[i];
      strangers[i] = !after.line_name.empty() && measurement_in(after.line_name) != measurement_in(sighting.line_name);
      verdicts_.emplace_back(verdict_on(sighting)).is_stranger = strangers[i];
      if (strangers[i] || (!after.line_name.empty() && sighting.time < latest)) continue;
      if (outdates(sighting, after)) after = {std::string(sighting.line_name), sighting.time};
      latest = sighting.time;
    }
    if (after != *before) changes_.push_back({name, *before, std::move(after)});
    ++before;
  }
  co_return strangers;
}

Task<Status> LineReview::keep(StepLog* log) {
  CO_TRY(co_await descriptions_.change(std::exchange(changes_, {}), log));
  // An operation's descriptions may be undone, or not be written at all.
  if (log != nullptr) co_return ok;
  for (const Verdict& verdict : std::exchange(verdicts_, {}))
    coordinator_.known_descriptions->learn(verdict.subject, verdict.name, verdict.is_stranger, coordinator_.loop.now());
  co_return ok;
}

}  // namespace dendro
