#include "formats/input/row_labels.h"

#include "base/text.h"
#include "formats/text/csv_text.h"

namespace dendro {

RowLabels::Entry& RowLabels::find(const LabelCells& cells) {
  key_.clear();
  for (const std::string_view cell : cells) {
    const auto size = static_cast<std::uint32_t>(cell.size());
    key_.append(reinterpret_cast<const char*>(&size), sizeof size).append(cell);
  }
  Entry* entry = last_ != nullptr ? last_->follower : nullptr;
  if (entry == nullptr || entry->key != key_) {
    const auto known = by_key_.find(key_);
    entry = known != by_key_.end() ? known->second : nullptr;
  }
  if (entry == nullptr) {
    entry = &entries_.emplace_back(Entry{key_, static_cast<std::uint32_t>(labels_.size())});
    by_key_.emplace(entry->key, entry);
    if (const Status added = add_labels(cells, *entry); !added) entry->problem = added.error().message;
    constexpr std::size_t index_bytes = 48;
    bytes_ += sizeof(Entry) + index_bytes + key_.size() + entry->problem.size();
  }
  if (last_ != nullptr) last_->follower = entry;
  last_ = entry;
  return *entry;
}

Status RowLabels::add_labels(const LabelCells& cells, Entry& entry) {
  const ReadOptions& options = layout_.options;
  const auto name = [&](const char* what, std::string_view cell, std::string_view given) -> Result<std::string> {
    const std::string_view text = cell.empty()                      ? given
                                  : layout_.syntax == Syntax::table ? without_formula_guard(cell)
                                                                    : cell;
    TRY(options.check_name(what, text));
    return std::string(text);
  };
  const auto& [serial, channel, unit, interval] = cells;
  SeriesLabel label{.unit = options.unit, .interval = options.interval};
  TRY_ASSIGN(label.series.serial, name("serial", serial, options.serial));
  if (!options.channel.empty() || layout_.has(Role::channel)) {
    TRY_ASSIGN(label.series.channel, name("channel", channel, options.channel));
    entry.unwanted = layout_.has(Role::channel) && !options.wants(label.series.channel);
    if (entry.unwanted) return ok;
    label.series.channel = options.renamed(std::move(label.series.channel));
  }
  if (!unit.empty()) {
    TRY_ASSIGN(label.unit, name("unit", unit, {}));
  }
  if (!interval.empty()) {
    const auto length = whole_interval(interval, options.decimal_mark);
    if (!length)
      return error(Errc::invalid, "the interval {} is not a positive number of seconds", in_quotes(interval));
    label.interval = *length;
  }
  for (const Column& column : layout_.columns) {
    if (column.role != Role::value) continue;
    labels_.push_back(label);
    if (label.series.channel.empty()) labels_.back().series.channel = options.renamed(column.name);
    if (label.unit.empty()) labels_.back().unit = column.unit;
    bytes_ += sizeof(SeriesLabel) + labels_.back().name_bytes();
  }
  return ok;
}

}  // namespace dendro
