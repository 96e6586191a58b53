#pragma once

#include <array>
#include <cstring>
#include <deque>
#include <string>
#include <string_view>
#include <unordered_map>

#include "http/formats/input/layout.h"
#include "http/formats/input/rows.h"

namespace dendro {

// Finds the series that a row's serial, channel, unit and interval cells name, within one block.
class RowLabels {
 public:
  // By role, from Role::serial on.
  using LabelCells = std::array<std::string_view, 4>;

  struct Entry {
    std::string key;
    std::uint32_t first_label = 0;  // Of the first value column. The other columns' follow it.
    std::string problem;            // If the cells name no series.
    std::string_view prefix;        // The text of the cells, if they lead a row, with the separator after them.
    Entry* follower = nullptr;      // That of the next row, last time. Sorted by series or by time, it is again.
  };

  // Appends to `labels`.
  RowLabels(const Layout& layout, std::vector<SeriesLabel>& labels) : layout_(layout), labels_(labels) {}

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
  Status add_labels(const LabelCells& cells);

  const Layout& layout_;
  std::vector<SeriesLabel>& labels_;
  std::deque<Entry> entries_;
  std::unordered_map<std::string_view, Entry*> by_key_;
  Entry* last_ = nullptr;
  std::string key_;
};

}  // namespace dendro
