#include "formats/input/slicer.h"

#include <algorithm>

#include "base/limits_input.h"

namespace dendro {

void Slicer::add(const ParsedBlock& block, std::uint64_t first_line, std::span<const SeriesLabel> labels,
                 Bindings& bindings, std::vector<DaySlice>& out) {
  if (std::exchange(bindings.generation_, generation_) != generation_) bindings.by_label_.clear();
  bindings.by_label_.resize(labels.size());
  const ParsedReading* const end = block.rows.data() + block.rows.size();
  for (const ParsedReading* row = block.rows.data(); row != end;) {
    const std::uint32_t label = row->label;
    Binding& binding = bindings.by_label_[label];
    if (binding.series == nullptr) binding = bind(labels[label]);
    Series& series = *binding.series;
    if (series.label != binding.label) {
      if (!series.label || *series.label != *binding.label) {
        release(series, out);
        series.label = binding.label;
      }
      binding.label = series.label;
    }
    if (series.open == nullptr || !series.span.contains(row->time)) open_day(series, day_of(row->time), out);

    std::vector<ParsedReading>& rows = *series.open;
    const TimeSpan span = series.span;
    const ParsedReading* const full = row + std::min<std::size_t>(end - row, limits::chunk_readings - rows.size());
    held_rows_ -= rows.capacity();
    for (; row != full && row->label == label && span.contains(row->time); ++row) {
      rows.emplace_back(*row).line = row->line + first_line;
    }
    held_rows_ += rows.capacity();
    if (rows.size() == limits::chunk_readings) {
      release_day(series, rows, out);
      series.days.erase(day_of(span.from));
    }
  }
  if (held_rows_ >= limits::held_readings || std::max(held_slices_, series_.size()) >= limits::held_slices) finish(out);
}

void Slicer::finish(std::vector<DaySlice>& out) {
  for (auto& [key, series] : series_) release(series, out);
  series_.clear();
  ++generation_;
}

Slicer::Binding Slicer::bind(const SeriesLabel& label) {
  key_.assign(label.series.serial).append(1, '\0').append(label.series.channel);
  Series& series = series_[key_];
  return {&series, series.label && *series.label == label ? series.label : std::make_shared<const SeriesLabel>(label)};
}

void Slicer::open_day(Series& series, std::int32_t day, std::vector<DaySlice>& out) {
  if (series.open != nullptr) {
    (day > day_of(series.span.from) ? series.went_forward : series.went_back) = true;
    if (!series.went_forward || !series.went_back) release(series, out);
  }
  const auto [entry, is_new] = series.days.try_emplace(day);
  series.open = &entry->second;
  series.span = span_of_day(day);
  if (is_new) {
    ++held_slices_;
    series.open->reserve(std::exchange(series.expected_rows, 0));
    held_rows_ += series.open->capacity();
  }
}

void Slicer::release(Series& series, std::vector<DaySlice>& out) {
  for (auto& [day, rows] : series.days) release_day(series, rows, out);
  series.days.clear();
}

void Slicer::release_day(Series& series, std::vector<ParsedReading>& rows, std::vector<DaySlice>& out) {
  held_rows_ -= rows.capacity();
  --held_slices_;
  series.expected_rows = rows.size();
  series.open = nullptr;
  out.push_back({series.label, std::move(rows)});
}

}  // namespace dendro
