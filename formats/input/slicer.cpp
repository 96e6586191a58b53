#include "formats/input/slicer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/limits_input.h"

namespace dendro {

namespace {

constexpr std::size_t slice_overhead_bytes = 96;
constexpr std::size_t series_overhead_bytes = 480;  // Its entry, its label, and what the allocator adds to them.

std::size_t bytes_of(const std::vector<ParsedReading>& rows) { return rows.capacity() * sizeof(ParsedReading); }

DaySlice slice_of_rows(std::shared_ptr<const SeriesLabel> label, std::vector<ParsedReading> rows) {
  // From both ends at once, as each step waits for the one before it.
  std::array<double, 2> low{HUGE_VAL, HUGE_VAL};
  std::array<double, 2> high{-HUGE_VAL, -HUGE_VAL};
  for (std::size_t front = 0, back = rows.size(); front < back; ++front) {
    const std::array<double, 2> values{rows[front].value, rows[--back].value};
    for (std::size_t end = 0; end < values.size(); ++end) {
      low[end] = std::min(low[end], values[end]);
      high[end] = std::max(high[end], values[end]);
    }
  }
  return {std::move(label), std::move(rows), false, std::min(low[0], low[1]), std::max(high[0], high[1])};
}

}  // namespace

void Slicer::add_provisional(const SeriesLabel& label, const ParsedReading& row) {
  ready_.push_back({std::make_shared<const SeriesLabel>(label), {row}, true, row.value, row.value});
}

std::size_t Slicer::add(std::span<const ParsedReading> rows, std::uint64_t first_line,
                        std::span<const SeriesLabel> labels, Bindings& bindings) {
  if (std::exchange(bindings.generation_, generation_) != generation_) bindings.by_label_.clear();
  bindings.by_label_.resize(labels.size());
  const ParsedReading* row = rows.data();
  const ParsedReading* const end = row + rows.size();
  while (row != end) {
    const std::uint32_t label = row->label;
    Binding& binding = bindings.by_label_[label];
    if (binding.series == nullptr) binding = bind(labels[label]);
    Series& series = *binding.series;
    if (series.label != binding.label) {
      if (!series.label || *series.label != *binding.label) {
        release(series);
        series.label = binding.label;
      }
      binding.label = series.label;
    }
    if (series.open == nullptr || !series.span.contains(row->time)) {
      if (ready_.size() >= limits::step_slices) break;
      open_day(series, day_of(row->time));
    }

    std::vector<ParsedReading>& slice = *series.open;
    const TimeSpan span = series.span;
    const ParsedReading* const full = row + std::min<std::size_t>(end - row, limits::chunk_readings - slice.size());
    held_bytes_ -= bytes_of(slice);
    for (; row != full && row->label == label && span.contains(row->time); ++row) {
      slice.emplace_back(*row).line = row->line + first_line;
    }
    held_bytes_ += bytes_of(slice);
    if (slice.size() == limits::chunk_readings) {
      release_day(series, slice);
      series.days.erase(day_of(span.from));
    }
    if (held_bytes_ >= room_) break;
  }
  if (held_bytes_ >= room_ || std::max(held_slices_, series_.size()) >= limits::held_slices) flush();
  return row - rows.data();
}

void Slicer::flush() {
  for (auto& [key, series] : series_) release(series);
  series_.clear();
  held_bytes_ = 0;
  ++generation_;
}

bool Slicer::hand_out(std::vector<DaySlice>& out) {
  for (; !ready_.empty() && out.size() < limits::step_slices; ready_.pop_front())
    out.push_back(std::move(ready_.front()));
  return out.size() < limits::step_slices;
}

Slicer::Binding Slicer::bind(const SeriesLabel& label) {
  key_.assign(label.series.serial).append(1, '\0').append(label.series.channel);
  const auto [entry, is_new] = series_.try_emplace(key_);
  if (is_new) held_bytes_ += series_overhead_bytes + label.name_bytes();
  Series& series = entry->second;
  return {&series, series.label && *series.label == label ? series.label : std::make_shared<const SeriesLabel>(label)};
}

void Slicer::open_day(Series& series, std::int32_t day) {
  if (series.open != nullptr) {
    (day > day_of(series.span.from) ? series.went_forward : series.went_back) = true;
    if (!series.went_forward || !series.went_back) release(series);
  }
  const auto [entry, is_new] = series.days.try_emplace(day);
  series.open = &entry->second;
  series.span = span_of_day(day);
  if (is_new) {
    ++held_slices_;
    series.open->reserve(std::exchange(series.expected_rows, 0));
    held_bytes_ += slice_overhead_bytes + bytes_of(*series.open);
  }
}

void Slicer::release(Series& series) {
  for (auto& [day, rows] : series.days) release_day(series, rows);
  series.days.clear();
}

void Slicer::release_day(Series& series, std::vector<ParsedReading>& rows) {
  held_bytes_ -= slice_overhead_bytes + bytes_of(rows);
  --held_slices_;
  series.expected_rows = rows.size();
  series.open = nullptr;
  ready_.push_back(slice_of_rows(series.label, std::move(rows)));
}

}  // namespace dendro
