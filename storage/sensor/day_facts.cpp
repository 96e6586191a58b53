#include "storage/sensor/day_facts.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "base/hash.h"

namespace dendro {
namespace {

// The first erase that ends after `time`.
auto first_reaching(const std::vector<Erase>& erases, Nanos time) {
  return std::ranges::upper_bound(erases, time, {}, [](const Erase& erase) { return erase.span.to; });
}

Generation generation_at(const std::vector<Erase>& erases, Nanos time) {
  const auto found = first_reaching(erases, time);
  return found != erases.end() && found->span.contains(time) ? found->generation : 0;
}

std::vector<Erase> merge_erases(const std::vector<Erase>& a, const std::vector<Erase>& b) {
  std::vector<Nanos> edges;
  for (const auto* erases : {&a, &b}) {
    for (const Erase& erase : *erases) edges.insert(edges.end(), {erase.span.from, erase.span.to});
  }
  std::ranges::sort(edges);
  std::vector<Erase> merged;
  for (std::size_t i = 1; i < edges.size(); ++i) {
    const TimeSpan span{edges[i - 1], edges[i]};
    const Generation generation = std::max(generation_at(a, span.from), generation_at(b, span.from));
    if (span.from == span.to || generation == 0) continue;
    if (!merged.empty() && merged.back().span.to == span.from && merged.back().generation == generation) {
      merged.back().span.to = span.to;
    } else {
      merged.push_back({span, generation});
    }
  }
  return merged;
}

auto identity(const DeclaredUnit& declared) { return std::tie(declared.generation, declared.unit); }

auto identity(const DeclaredInterval& declared) { return std::tie(declared.generation, declared.interval); }

auto order_of(const Withdrawal& each) {
  return std::tuple(each.generation, each.writer, each.span.from, each.span.to, each.with_units);
}

// The latest first.
auto order_of(const Superseded& each) {
  return std::tuple(each.span.from, each.span.to, each.digest, ~each.generation, each.undone);
}

template <class Fact>
void add_facts(std::vector<Fact>& facts, const std::vector<Fact>& more) {
  facts.insert(facts.end(), more.begin(), more.end());
  std::ranges::sort(facts, {}, [](const Fact& each) { return order_of(each); });
  facts.erase(std::unique(facts.begin(), facts.end()), facts.end());
}

bool has_ended(const Superseded& superseded, const DayFacts& facts) {
  return std::ranges::any_of(facts.erases, [&](const Erase& each) {
    return each.generation > superseded.generation && each.span.overlaps(superseded.span);
  });
}

// False if no writer is left.
template <class Declared>
bool withdraw_from(Declared& declared, const std::vector<Withdrawal>& withdrawals) {
  for (const Withdrawal& withdrawal : withdrawals) {
    if (!withdrawal.with_units || withdrawal.generation <= declared.generation) continue;
    const std::optional<Writers> left = declared.writers.without(withdrawal.writer);
    if (!left) return false;
    declared.writers = *left;
  }
  return true;
}

template <class Declared>
void add_declared(std::vector<Declared>& all, const std::vector<Declared>& more,
                  const std::vector<Withdrawal>& withdrawals) {
  const auto identity_of = [](const Declared& each) { return identity(each); };
  for (Declared declared : more) {
    if (!withdraw_from(declared, withdrawals)) continue;
    const auto place = std::ranges::lower_bound(all, identity(declared), std::less{}, identity_of);
    if (place == all.end() || identity(*place) != identity(declared)) {
      all.insert(place, std::move(declared));
      continue;
    }
    if constexpr (requires { declared.span; }) place->span = hull(place->span, declared.span);
    place->writers = place->writers.joined(declared.writers);
  }
}

Nanos smaller_interval(Nanos a, Nanos b) { return a == 0 || (b > 0 && b < a) ? b : a; }

}  // namespace

void DayFacts::merge(const DayFacts& other) {
  generation = std::max(generation, other.generation);
  interval = smaller_interval(interval, std::max<Nanos>(other.interval, 0));
  if (!other.erases.empty()) erases = merge_erases(erases, other.erases);
  if (!other.withdrawals.empty()) {
    add_facts(withdrawals, other.withdrawals);
    add_declared(units, std::exchange(units, {}), withdrawals);
    add_declared(intervals, std::exchange(intervals, {}), withdrawals);
  }
  add_declared(units, other.units, withdrawals);
  add_declared(intervals, other.intervals, withdrawals);
  if (!other.superseded.empty()) add_facts(superseded, other.superseded);
  superseded.erase(std::unique(superseded.begin(), superseded.end(), std::mem_fn(&Superseded::is_about)),
                   superseded.end());
  std::erase_if(superseded, [this](const Superseded& each) { return has_ended(each, *this); });
}

std::uint64_t DayFacts::digest() const {
  std::uint64_t digest = mix64(mix64(generation) + static_cast<std::uint64_t>(interval));
  const auto add = [&](TimeSpan span, std::uint64_t detail) {
    digest = mix64(mix64(digest + static_cast<std::uint64_t>(span.from)) + static_cast<std::uint64_t>(span.to));
    digest = mix64(digest + detail);
  };
  for (const Erase& erase : erases) add(erase.span, erase.generation);
  for (const DeclaredUnit& declared : units)
    add(declared.span, hash64(declared.unit, declared.generation) + declared.writers.digest());
  for (const Superseded& each : superseded)
    add(each.span, mix64(each.digest + each.generation) + (each.undone ? 1 : 0));
  for (const DeclaredInterval& each : intervals) add({each.interval, each.generation}, each.writers.digest());
  for (const Withdrawal& each : withdrawals)
    add(each.span, mix64(std::uint64_t{each.generation} << 32U | each.writer) + (each.with_units ? 1 : 0));
  return digest;
}

Generation DayFacts::erased_below(Nanos time) const { return generation_at(erases, time); }

std::vector<Erase> DayFacts::erases_within(TimeSpan span) const {
  std::vector<Erase> within;
  for (auto erase = first_reaching(erases, span.from); erase != erases.end() && erase->span.from < span.to; ++erase) {
    within.push_back(*erase);
  }
  return within;
}

std::optional<Mark> DayFacts::standing(Nanos time, Mark mark) const {
  if (mark.generation < erased_below(time)) return std::nullopt;
  for (const Withdrawal& withdrawal : withdrawals) {
    if (withdrawal.generation <= mark.generation || !withdrawal.span.contains(time)) continue;
    const std::optional<Writers> left = mark.writers.without(withdrawal.writer);
    if (!left) return std::nullopt;
    mark.writers = *left;
  }
  return mark;
}

Nanos DayFacts::next_removal_edge(Nanos time) const {
  const auto edge_of = [time](TimeSpan span) {
    if (span.from > time) return span.from;
    return span.to > time ? span.to : all_time.to;
  };
  const auto erase = first_reaching(erases, time);
  Nanos next = erase == erases.end() ? all_time.to : edge_of(erase->span);
  for (const Withdrawal& withdrawal : withdrawals) next = std::min(next, edge_of(withdrawal.span));
  return next;
}

std::vector<Superseded> DayFacts::superseded_within(TimeSpan span) const {
  std::vector<Superseded> within;
  std::ranges::copy_if(superseded, std::back_inserter(within),
                       [span](const Superseded& each) { return !each.undone && each.span.overlaps(span); });
  return within;
}

Nanos DayFacts::declared_interval() const {
  Nanos smallest = interval;
  for (const DeclaredInterval& each : intervals) smallest = smaller_interval(smallest, each.interval);
  return smallest;
}

std::string_view DayFacts::unit_at(Nanos time) const {
  // Greater is better: a span that holds the time, then the last to end before it, then the first to begin after it.
  const auto fit = [&](const DeclaredUnit& declared) {
    const TimeSpan span = declared.span;
    if (span.contains(time)) return std::tuple{2, Nanos{declared.generation}, span.from};
    if (span.to <= time) return std::tuple{1, span.to, Nanos{declared.generation}};
    return std::tuple{0, ~span.from, Nanos{declared.generation}};
  };
  return units.empty() ? std::string_view() : std::ranges::max_element(units, std::less{}, fit)->unit;
}

Nanos DayFacts::next_unit_change(Nanos time) const {
  Nanos next = all_time.to;
  if (units.size() < 2) return next;
  for (const DeclaredUnit& declared : units) {
    for (const Nanos edge : {declared.span.from, declared.span.to}) {
      if (edge > time) next = std::min(next, edge);
    }
  }
  return next;
}

}  // namespace dendro
