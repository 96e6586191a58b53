#include "formats/input/row_labels.h"

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/text/csv_text.h"

namespace dendro {

void ChannelTags::add(std::string_view tag) {
  if (tag.empty()) {
    ++gaps_;
    return;
  }
  if (!text_.empty()) text_ += '.';
  for (; gaps_ > 0; --gaps_) text_ += "_.";
  text_ += tag;
}

std::string tagged_channel(std::string_view tags, std::string_view channel) {
  if (tags.empty()) return std::string(channel);
  return named_one_of(channel, {"value"}) ? std::string(tags) : fmt::format("{}.{}", tags, channel);
}

void RowCells::take(Role role, std::string_view cell) {
  if (role == Role::watched) {
    watched_.append(cell) += '\0';
  } else if (role == Role::tag) {
    tags_.add(cell);
  } else {
    cells_[static_cast<std::size_t>(role) - static_cast<std::size_t>(Role::serial)] = cell;
  }
}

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
  const auto& [serial, channel, unit, interval, tags, watched] = cells;
  const bool is_table = layout_.syntax == Syntax::table;
  SeriesLabel label{.unit = options.unit, .interval = options.interval};
  TRY_ASSIGN(label.series.serial, name("serial", serial, options.serial));
  const bool rows_name_channel = !is_table || layout_.has(Role::channel);
  if (!options.channel.empty() || rows_name_channel) {
    TRY_ASSIGN(const std::string own, name("channel", channel, options.channel));
    entry.unwanted =
        rows_name_channel && !options.wants(own) && (options.skips(own) || !options.wants(tagged_channel(tags, own)));
    if (entry.unwanted) return ok;
    TRY_ASSIGN(label.series.channel, channel_of(tags, own));
  }
  const bool is_line = layout_.syntax == Syntax::line_protocol;
  if (is_line && watched != label.series.serial) label.line_name = watched;
  if (!unit.empty()) {
    TRY_ASSIGN(label.unit, name("unit", unit, {}));
  }
  if (!interval.empty()) {
    const auto length = whole_interval(interval, options.decimal_mark);
    if (!length)
      return error(Errc::invalid, "the interval {} is not a positive number of seconds", in_quotes(interval));
    label.interval = *length;
  }
  std::vector<SeriesLabel> added;
  if (!is_table) added.push_back(label);
  for (const Column& column : is_table ? std::span(layout_.columns) : std::span<const Column>()) {
    if (column.role != Role::value) continue;
    SeriesLabel& own = added.emplace_back(label);
    if (label.unit.empty()) own.unit = column.unit;
    if (!label.series.channel.empty()) continue;
    TRY_ASSIGN(own.series.channel, channel_of(tags, column.name));
  }
  for (SeriesLabel& own : added) {
    bytes_ += sizeof(SeriesLabel) + own.name_bytes();
    labels_.push_back(std::move(own));
  }
  if (!watched.empty() && !is_line) {
    watched_.resize(entry.first_label);
    watched_.resize(labels_.size(), std::string_view(entry.key).substr(entry.key.size() - watched.size()));
  }
  return ok;
}

// A new name may be given for the channel with its tags, or without.
Result<std::string> RowLabels::channel_of(std::string_view tags, std::string_view name) const {
  const ReadOptions& options = layout_.options;
  if (tags.empty()) return options.renamed(std::string(name));
  std::string channel = options.renamed(tagged_channel(tags, options.renamed(std::string(name))));
  TRY(options.check_name("channel", channel));
  return channel;
}

}  // namespace dendro
