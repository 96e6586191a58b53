#include "storage/sensor/day_filter.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "base/text.h"

namespace dendro {
namespace {

constexpr std::int32_t shared_days_min = 128;

struct Wanted {
  std::string company;
  SeriesFilter filter;
  std::string first_date;
  std::string last_date;
  // The quarters of the years of each series are dealt out to this many shares.
  std::uint8_t shares = 1;
  std::uint8_t share = 0;
  DENDRO_FIELDS(company, filter, first_date, last_date, shares, share)
};

bool has_star(std::string_view pattern) { return pattern.find('*') != std::string_view::npos; }

// Patterns as replicas take them. There may be thousands without a wildcard.
class ReplicaPatterns {
 public:
  explicit ReplicaPatterns(const std::vector<std::string>& patterns) {
    for (const std::string& pattern : patterns) (has_star(pattern) ? wild_ : exact_).emplace_back(pattern);
    std::ranges::sort(exact_);
  }

  bool takes(std::string_view name) const {
    return (exact_.empty() && wild_.empty()) || std::ranges::binary_search(exact_, name) ||
           std::ranges::any_of(wild_, [&](std::string_view pattern) { return matches_unescaped(pattern, name); });
  }

 private:
  std::vector<std::string_view> exact_;
  std::vector<std::string_view> wild_;
};

// What the keys of the names that match `pattern` have in that name's place.
std::string literal_start(std::string_view pattern) {
  return escape_name(pattern.substr(0, pattern.find('*'))) + (has_star(pattern) ? "" : "-");
}

class DayFilter final : public KeyFilter {
 public:
  explicit DayFilter(Wanted wanted) : wanted_(std::move(wanted)) {
    const std::string company = escape_name(wanted_.company) + "-";
    const auto& [serials, channels] = wanted_.filter.fields();
    for (const std::string& serial : serials) {
      const bool one_channel = !has_star(serial) && channels.size() == 1;
      starts_.push_back(company + literal_start(serial) + (one_channel ? literal_start(channels.front()) : ""));
    }
    if (serials.empty()) starts_.push_back(company);
    std::ranges::sort(starts_);
    const auto within = [](const std::string& outer, const std::string& inner) { return inner.starts_with(outer); };
    starts_.erase(std::unique(starts_.begin(), starts_.end(), within), starts_.end());
  }

  std::optional<std::string> skip(std::string_view name) override {
    if (name.size() != series_.size() + date_bytes || series_.empty() || !name.starts_with(series_)) {
      const auto next = std::upper_bound(starts_.begin(), starts_.end(), name);
      if (next == starts_.begin() || !name.starts_with(next[-1])) return next == starts_.end() ? "\xff" : *next;
      const auto key = parse_sensor_key(wanted_.company, name);
      if (!key || key->interval != 0) return std::string(name) + '\0';
      series_ = name.substr(0, name.size() - date_bytes);
      first_share_ = hash64(series_) % wanted_.shares;
      matched_ = serials_.takes(key->series.serial) && channels_.takes(key->series.channel);
    }
    const std::string_view date = name.substr(series_.size());
    if (!matched_ || date > wanted_.last_date) return after_prefix(series_);
    if (date < wanted_.first_date) return series_ + wanted_.first_date;
    return wanted_.shares == 1 ? std::nullopt : skip_to_share(date);
  }

 private:
  std::optional<std::string> skip_to_share(std::string_view date) const {
    const unsigned quarter = 4 * leading_number<unsigned>(date) + (leading_number<unsigned>(date.substr(5)) - 1) / 3;
    const std::uint64_t wait =
        (wanted_.share + wanted_.shares - (first_share_ + quarter) % wanted_.shares) % wanted_.shares;
    if (wait == 0) return std::nullopt;
    return fmt::format("{}{:04}-{:02}", series_, (quarter + wait) / 4, (quarter + wait) % 4 * 3 + 1);
  }

  Wanted wanted_;
  ReplicaPatterns serials_{wanted_.filter.serials};
  ReplicaPatterns channels_{wanted_.filter.channels};
  std::vector<std::string> starts_;  // Every wanted key begins with one of these. Sorted, and none within another.
  std::string series_;               // The prefix of the last series seen,
  bool matched_ = false;             // whether the filter takes it,
  std::uint64_t first_share_ = 0;    // and where its quarters are dealt from.
};

}  // namespace

SeriesFilter filter_for_replicas(SeriesFilter filter) {
  const auto choice = std::exchange(filter.choice, nullptr);
  const bool names_serials = !filter.serials.empty() && std::ranges::all_of(filter.serials, is_exact);
  if (choice && !choice->serials.empty() && !names_serials) filter.serials = choice->serials;
  for (std::string& serial : filter.serials) serial = without_escapes(serial);
  for (std::string& channel : filter.channels) channel = without_escapes(channel);
  return filter;
}

std::vector<std::string> encode_day_filters(std::string_view company, const SeriesFilter& filter, TimeSpan span,
                                            std::size_t shares) {
  const std::int32_t first = day_of(span.from);
  const std::int32_t last = day_of(span.to - 1);
  Wanted wanted{std::string(company_of(company)), filter_for_replicas(filter), date_text(first), date_text(last)};
  if (last - first >= shared_days_min) wanted.shares = static_cast<std::uint8_t>(shares);
  std::vector<std::string> key_filters;
  for (; wanted.share < wanted.shares; ++wanted.share) key_filters.push_back(encode_tagged(Kind::sensor_day, wanted));
  return key_filters;
}

Result<std::unique_ptr<KeyFilter>> load_day_filter(std::string_view bytes) {
  TRY_ASSIGN(Wanted wanted, decode_tagged<Wanted>(Kind::sensor_day, bytes, "choice of series"));
  if (wanted.share >= wanted.shares) return error(Errc::corrupt, "malformed choice of series");
  return std::unique_ptr<KeyFilter>(std::make_unique<DayFilter>(std::move(wanted)));
}

}  // namespace dendro
