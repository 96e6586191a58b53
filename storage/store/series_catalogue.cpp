#include "storage/store/series_catalogue.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/sensor/series_key.h"

namespace dendro {

std::vector<SeriesCatalogue::Group> SeriesCatalogue::groups_in(const Placement& ring, NodeId self) {
  const std::size_t n_val = ring.n_val(Key::bucket_prefix(sensors_type, {}));
  std::map<std::set<NodeId>, Group> numbers;
  std::vector<Group> groups;
  for (std::uint32_t partition = 0; partition < ring.partitions(); ++partition) {
    const Replicas replicas = ring.replicas(start_of_partition(partition, ring.partitions()), n_val);
    const auto next = static_cast<Group>(numbers.size() + 1);
    groups.push_back(contains(replicas, self)
                         ? numbers.try_emplace({replicas.begin(), replicas.end()}, next).first->second
                         : foreign_group);
  }
  return groups;
}

std::size_t SeriesCatalogue::bytes_of(const Entries::value_type& series) {
  constexpr std::size_t overhead_bytes = 48;
  const auto& [name, entry] = series;
  return sizeof series + overhead_bytes + name.size() + (entry.sums.capacity() - 1) * sizeof(Sums) +
         (entry.memo ? sizeof(Memo) + overhead_bytes + entry.memo->bytes.size() : 0);
}

void SeriesCatalogue::give_up_on(std::string_view bucket) {
  auto next = entries_.lower_bound(bucket);
  for (; next != entries_.end() && next->first.starts_with(bucket); next = entries_.erase(next))
    bytes_ -= bytes_of(*next);
  given_up_.emplace(bucket);
}

// `change` is given the day's entry, its sums and its number.
template <class Change>
void SeriesCatalogue::edit(KeyView day, Change change) {
  const auto number = is_bulky(day) ? day_in_key(day) : std::nullopt;
  const Group group = group_of(day);
  if (!number || group == foreign_group) return;
  const std::string_view series = series_in_key(day);
  const std::scoped_lock lock(mutex_);
  if (given_up_.contains(day.prefix())) return;
  auto found = entries_.lower_bound(series);
  if (found == entries_.end() || found->first != series) {
    if (bytes_ >= limits::catalogue_bytes) return give_up_on(day.prefix());
    found = entries_.emplace_hint(found, series, Entry());
  } else {
    bytes_ -= bytes_of(*found);
  }
  Entry& entry = found->second;
  entry.version = ++changes_;
  auto sums = std::ranges::find(entry.sums, group, &Sums::group);
  if (sums == entry.sums.end()) sums = entry.sums.insert(sums, Sums{.group = group});
  change(entry, *sums, *number);
  if (sums->digest == 0 && std::ranges::count(entry.open, group, &OpenDay::group) == 0) entry.sums.erase(sums);
  if (entry.sums.empty()) {
    entries_.erase(found);
  } else {
    bytes_ += bytes_of(*found);
  }
}

void SeriesCatalogue::change(KeyView day, Stored before, Stored after) {
  edit(day, [&](Entry& entry, Sums& sums, std::int32_t number) {
    if (const auto open = std::ranges::find(entry.open, number, &OpenDay::day); open != entry.open.end()) {
      entry.open.erase(open);
      before = {};
    }
    sums.digest += share_of(day, after.digest) - share_of(day, before.digest);
    sums.readings += after.readings - before.readings;
    if (after.readings > 0) sums.include(number);
  });
}

void SeriesCatalogue::add(KeyView day, Stored stored) {
  edit(day, [&](Entry& /*entry*/, Sums& sums, std::int32_t number) {
    sums.digest += share_of(day, stored.digest);
    sums.readings += stored.readings;
    if (stored.readings > 0) sums.include(number);
  });
}

void SeriesCatalogue::open(KeyView day, Stored stored) {
  edit(day, [&](Entry& entry, Sums& sums, std::int32_t number) {
    entry.open.push_back({number, sums.group});
    sums.digest -= share_of(day, stored.digest);
    sums.readings -= stored.readings;
    sums.include(number);
  });
}

Result<std::optional<std::pair<std::string, SeriesCatalogue::Entry>>> SeriesCatalogue::find(
    std::string_view bucket, std::string_view from) const {
  const std::scoped_lock lock(mutex_);
  if (given_up_.contains(bucket)) return error(Errc::too_large, "the company has too many series for the catalogue");
  std::optional<std::pair<std::string, Entry>> first;
  if (const auto next = entries_.lower_bound(from); next != entries_.end() && next->first.starts_with(bucket))
    first = *next;
  return first;
}

void SeriesCatalogue::refine(const std::string& series, const Entry& entry) {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(series);
  if (found == entries_.end()) return;
  bytes_ -= bytes_of(*found);
  if (bytes_ < limits::catalogue_bytes) found->second.memo = entry.memo;
  if (found->second.version == entry.version) found->second.sums = entry.sums;
  bytes_ += bytes_of(*found);
}

}  // namespace dendro
