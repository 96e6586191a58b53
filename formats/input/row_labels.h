#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/limits_input.h"
#include "formats/input/layout.h"
#include "formats/input/rows.h"

namespace dendro {

// Joins a row's tags by dots. An empty one keeps its place as "_" if a later one is not, so that "1" in one tag and "1"
// in another name different channels.
class ChannelTags {
 public:
  void clear() {
    text_.clear();
    gaps_ = 0;
  }
  void add(std::string_view tag);
  std::string_view text() const { return text_; }

 private:
  std::string text_;
  std::size_t gaps_ = 0;  // Since the last tag that had a value.
};

// "north.temp" for the tags "north". A channel that is only called "value" takes their name.
std::string tagged_channel(std::string_view tags, std::string_view channel);

// Finds the series that a row's cells name. It is kept from block to block, because
// a file sorted by time names thousands of series in each.
class RowLabels {
 public:
  // By role, from Role::serial on. The tags are joined by dots, and each watched cell ends in a zero byte. Line
  // protocol has the line's name in place of those.
  using LabelCells = std::array<std::string_view, 6>;

  struct Entry {
    std::string key;
    std::uint32_t first_label = 0;  // Of the first value column. The other columns' follow it.
    std::string problem;            // If the cells name no series.
    bool unwanted = false;          // The user leaves this channel out, so it has no labels.
    std::string prefix;             // The text of the cells, if they lead a row, with the separator after them.
    Entry* follower = nullptr;      // That of the next row, last time. Sorted by series or by time, it is again.
  };

  explicit RowLabels(const Layout& layout) : layout_(layout) {}

  // Only ever appended to.
  const std::vector<SeriesLabel>& labels() const { return labels_; }
  // The watched cells of the rows that have each label. Empty if the layout watches none.
  const std::vector<std::string_view>& watched() const { return watched_; }
  // About how much memory it takes.
  std::size_t bytes() const { return bytes_; }
  bool full() const { return bytes_ >= limits::step_label_bytes; }

  // The entry expected next, if `text` begins with its prefix. Call accept() once the row is taken as that entry's.
  Entry* expected_at(std::string_view text) const {
    Entry* expected = last_ != nullptr ? last_->follower : nullptr;
    return expected != nullptr && begins_with(text, expected->prefix) ? expected : nullptr;
  }
  void accept(Entry& entry) { last_ = &entry; }
  Entry& find(const LabelCells& cells);

 private:
  // False for an empty prefix. One of a usual length is compared as two words, without a call.
  static bool begins_with(std::string_view text, std::string_view prefix) {
    const std::size_t size = prefix.size();
    if (size < 8 || size > 16 || size > text.size()) return size > 0 && text.starts_with(prefix);
    return std::memcmp(text.data(), prefix.data(), 8) == 0 && std::memcmp(&text[size - 8], &prefix[size - 8], 8) == 0;
  }
  Status add_labels(const LabelCells& cells, Entry& entry);
  Result<std::string> channel_of(std::string_view tags, std::string_view name) const;

  const Layout& layout_;
  std::vector<SeriesLabel> labels_;
  std::vector<std::string_view> watched_;
  std::size_t bytes_ = 0;
  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_key_;
  Entry* last_ = nullptr;
  std::string key_;
};

// Gathers the cells of one row that label its series.
class RowCells {
 public:
  void clear() {
    cells_ = {};
    tags_.clear();
    watched_.clear();
  }
  // Requires the watched ones in the order of the layout's columns.
  void take(Role role, std::string_view cell);
  RowLabels::LabelCells all() const { return {cells_[0], cells_[1], cells_[2], cells_[3], tags_.text(), watched_}; }

 private:
  std::array<std::string_view, 4> cells_;
  ChannelTags tags_;
  std::string watched_;
};

}  // namespace dendro
