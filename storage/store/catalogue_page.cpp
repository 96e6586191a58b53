#include "storage/store/catalogue_page.h"

#include <algorithm>

#include "storage/sensor/series_key.h"

namespace dendro {
namespace {

using Sums = SeriesCatalogue::Sums;
using GroupRoles = std::vector<ScanRole>;

constexpr std::size_t series_per_page = 4096;

// Empty unless the partitions of each group all have one role, and the foreign ones none.
GroupRoles roles_of_groups(const SeriesCatalogue& catalogue, std::string_view roles) {
  const auto& groups = catalogue.groups();
  if (groups.size() != roles.size()) return {};
  std::map<SeriesCatalogue::Group, char> found{{SeriesCatalogue::foreign_group, static_cast<char>(ScanRole::none)}};
  for (std::size_t partition = 0; partition < groups.size(); ++partition) {
    if (found.try_emplace(groups[partition], roles[partition]).first->second != roles[partition]) return {};
  }
  GroupRoles by_group;
  for (const auto& [group, role] : found) by_group.push_back(static_cast<ScanRole>(role));
  return by_group;
}

// Works out what a replica says of one series, from its own copy of the entry.
class SeriesInquiry {
 public:
  SeriesInquiry(Store& store, SeriesCatalogue& catalogue, const GroupRoles& roles, const std::string& series,
                SeriesCatalogue::Entry& entry)
      : store_(store), catalogue_(catalogue), roles_(roles), series_(series), entry_(entry) {}

  Status fill(CatalogueEntry& out) {
    TRY_ASSIGN(out.witnessed, digest(ScanRole::witness));
    TRY_ASSIGN(out.answered, digest(ScanRole::answerer));
    if (out.answered.all == 0) return ok;
    // The digests were read first, so the summary is no older than they are.
    if (!entry_.memo || entry_.memo->digest != out.answered.all) {
      TRY_ASSIGN(std::string summary, summarise());
      entry_.memo =
          std::make_shared<const SeriesCatalogue::Memo>(SeriesCatalogue::Memo{out.answered.all, std::move(summary)});
      catalogue_.refine(series_, entry_);
    }
    out.summary = entry_.memo->bytes;
    return ok;
  }

 private:
  Key key_of(std::int32_t day) const { return *Key::from_bytes(series_ + date_text(day)); }

  template <class Answer>
  Result<Answer> ask_day(const Key& day, DayQuestion what) {
    const std::string question = ask(what);
    TRY_ASSIGN(const ReadResult answer, store_.read(day, {Ask::answer, question, {}}));
    return answer.bytes.empty() ? Answer() : decode<Answer>(answer.bytes, "answer about a day");
  }

  Result<std::uint64_t> share_of(std::int32_t day) {
    const Key key = key_of(day);
    TRY_ASSIGN(const ReadResult held, store_.read(key, {}));
    return SeriesCatalogue::share_of(key, held.digest);
  }

  Result<SeriesDigest> digest(ScanRole role) {
    SeriesDigest digest;
    for (const Sums& sums : entry_.sums) {
      if (roles_[sums.group] != role) continue;
      digest.all += sums.digest;
      digest.last_day = std::max(digest.last_day, sums.last_day);
    }
    bool last_is_open = false;
    for (const auto [day, group] : entry_.open) {
      if (roles_[group] != role) continue;
      TRY_ASSIGN(const std::uint64_t share, share_of(day));
      digest.all += share;
      if (day == digest.last_day) std::tie(digest.of_last_day, last_is_open) = std::pair(share, true);
    }
    if (!last_is_open && digest.last_day != INT32_MIN) {
      TRY_ASSIGN(digest.of_last_day, share_of(digest.last_day));
    }
    return digest;
  }

  // Draws the group's days in to those that have readings. With `only_first`, it leaves the last as it is.
  Status narrow(Sums& sums, bool only_first) {
    Sums narrowed = sums;
    std::tie(narrowed.first_day, narrowed.last_day) = std::pair(INT32_MAX, only_first ? sums.last_day : INT32_MIN);
    const std::string rows = layout::row_in(layout::heads, series_);
    const auto cursor = store_.engine().cursor(Walk::once);
    for (cursor->seek(rows + date_text(sums.first_day)); cursor->valid() && cursor->key().starts_with(rows);
         cursor->next()) {
      const KeyView key = KeyView::of(cursor->key().substr(1));
      const auto day = day_in_key(key);
      if (!day || catalogue_.group_of(key) != sums.group) continue;
      TRY_ASSIGN(const SeriesCatalogue::Stored stored, stored_in(cursor->value()));
      if (stored.readings > 0) narrowed.include(*day);
      if (stored.readings > 0 && only_first) break;
    }
    TRY(cursor->status());
    for (const auto [day, group] : entry_.open) {
      if (group == sums.group) narrowed.include(day);
    }
    if (narrowed.first_day == INT32_MAX) narrowed.last_day = INT32_MIN;
    sums = narrowed;
    return ok;
  }

  // Null if none of the groups that it answers for has a day.
  Sums* outermost(bool first) {
    Sums* found = nullptr;
    for (Sums& sums : entry_.sums) {
      if (roles_[sums.group] != ScanRole::answerer || sums.first_day > sums.last_day) continue;
      if (found == nullptr || (first ? sums.first_day < found->first_day : sums.last_day > found->last_day))
        found = &sums;
    }
    return found;
  }

  // Asks the first or the last day that has readings. Each group is narrowed at most once, unless an erase races.
  template <class Answer>
  Result<Answer> ask_edge(bool first, DayQuestion what, std::uint64_t (*count_in)(const Answer&)) {
    for (std::size_t narrowed = 0; narrowed <= entry_.sums.size(); ++narrowed) {
      Sums* const sums = outermost(first);
      if (sums == nullptr) return Answer();
      TRY_ASSIGN(Answer answer, ask_day<Answer>(key_of(first ? sums->first_day : sums->last_day), what));
      if (count_in(answer) > 0) return answer;
      TRY(narrow(*sums, first));
    }
    return error(Errc::too_large, "the series changes too quickly for the catalogue");
  }

  Result<std::string> summarise() {
    SeriesSummary summary;
    TRY_ASSIGN(summary.last_day,
               ask_edge<DayBrief>(false, DayQuestion::brief, [](const DayBrief& brief) { return brief.extent.count; }));
    const DayExtent& last = summary.last_day.extent;
    if (last.count == 0) return std::string();
    const std::int32_t last_day = day_of(last.span.from);
    summary.first = last.span.from;
    if (const Sums* const earliest = outermost(true); earliest != nullptr && earliest->first_day != last_day) {
      TRY_ASSIGN(const DayExtent first,
                 ask_edge<DayExtent>(true, DayQuestion::extent, [](const DayExtent& extent) { return extent.count; }));
      if (first.count > 0) summary.first = first.span.from;
    }
    for (const Sums& sums : entry_.sums) summary.count += roles_[sums.group] == ScanRole::answerer ? sums.readings : 0;
    for (const auto [day, group] : entry_.open) {
      if (roles_[group] != ScanRole::answerer) continue;
      TRY_ASSIGN(const DayExtent open, day == last_day ? last : ask_day<DayExtent>(key_of(day), DayQuestion::extent));
      summary.count += open.count;
    }
    if (summary.first == last.span.from) return encode(summary);
    if (const Key before = key_of(last_day - 1); roles_[catalogue_.group_of(before)] == ScanRole::answerer) {
      TRY_ASSIGN(const DayExtent extent, ask_day<DayExtent>(before, DayQuestion::extent));
      if (extent.count > 0) summary.evening = extent.span.to - 1;
    }
    return encode(summary);
  }

  Store& store_;
  SeriesCatalogue& catalogue_;
  const GroupRoles& roles_;
  const std::string& series_;
  SeriesCatalogue::Entry& entry_;
};

Result<CataloguePage> list_series(Store& store, SeriesCatalogue& catalogue, const GroupRoles& roles,
                                  const CatalogueQuestion& question) {
  TRY_ASSIGN(const auto key_filter, load_key_filter(question.key_filter));
  const std::string bucket = Key::bucket_prefix(sensors_type, question.bucket);
  CataloguePage page{.usable = true};
  std::size_t bytes = 0;
  std::size_t steps = 0;
  for (std::string from = bucket + question.from;; ++steps) {
    TRY_ASSIGN(auto found, catalogue.find(bucket, from));
    if (!found) return page;
    auto& [series, entry] = *found;
    std::string name = series.substr(bucket.size());
    if (page.entries.size() == series_per_page || bytes >= limits::page_bytes || steps == limits::page_steps) {
      page.next = std::move(name);
      return page;
    }
    from = series + '\0';
    if (const auto skip_to = key_filter ? key_filter->skip(name + date_text(0)) : std::nullopt) {
      const std::string first_wanted = bucket + *skip_to;
      from = std::max(from, first_wanted);
      continue;
    }
    CatalogueEntry listed{std::move(name)};
    TRY(SeriesInquiry(store, catalogue, roles, series, entry).fill(listed));
    bytes += listed.series.size() + listed.summary.size();
    if (listed.witnessed.all != 0 || listed.answered.all != 0) page.entries.push_back(std::move(listed));
  }
}

}  // namespace

Result<CataloguePage> catalogue_page(Store& store, const CatalogueQuestion& question) {
  TRY(check_bucket(sensors_type, question.bucket));
  const auto catalogue = store.catalogue();
  const GroupRoles roles = catalogue ? roles_of_groups(*catalogue, question.roles) : GroupRoles();
  if (roles.empty()) return CataloguePage();
  auto page = list_series(store, *catalogue, roles, question);
  return page || page.error().code != Errc::too_large ? std::move(page) : CataloguePage();
}

Result<SeriesCatalogue::Stored> stored_in(std::string_view head_row) {
  if (head_row.empty()) return SeriesCatalogue::Stored();
  TRY_ASSIGN(const layout::Head head, layout::decode_head(head_row));
  TRY_ASSIGN(const auto value, load_value(head.kind, head.body));
  return SeriesCatalogue::Stored{head.digest, head.tombstone ? 0 : value->extent().readings};
}

std::string start_of_days() {
  return layout::row_in(layout::heads, Key::type_prefix(Key::bucket_prefix(sensors_type, {})));
}

Result<bool> add_days(Cursor& cursor, SeriesCatalogue& catalogue) {
  const std::string start = start_of_days();
  for (std::size_t step = 0; step < limits::page_entries; ++step, cursor.next()) {
    TRY(cursor.status());
    if (!cursor.valid() || !cursor.key().starts_with(start)) return true;
    TRY_ASSIGN(const Key key, Key::from_bytes(cursor.key().substr(1)));
    TRY_ASSIGN(const SeriesCatalogue::Stored stored, stored_in(cursor.value()));
    catalogue.add(key, stored);
  }
  return false;
}

}  // namespace dendro
