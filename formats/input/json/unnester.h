// Finds the records in nested JSON, and writes each as one flat object.
//
// The key of a nested value is its path, such as "energy.power". An object's *lists* are what holds records of their
// own: arrays of objects or of rows that have times, arrays side by side of which one has times, and members that are
// named for times. Their records inherit from the objects around them whatever may tell their series.
#pragma once

#include <string>
#include <vector>

#include "formats/input/json/items.h"
#include "formats/input/read_options.h"

namespace dendro {

class Unnester {
 public:
  // In `xml`, a key may repeat, and an element with a time is a record even if it is the only one.
  Unnester(const ReadOptions& options, bool xml) : options_(options), xml_(xml) {}

  // Begins with a whole value, which must outlast the calls of next(). `is_one_of_many` if others lie beside it.
  void begin(std::string_view value, bool is_one_of_many);
  // The next record and where it lies in the value, or nothing at the end. One that is malformed comes as it is.
  Result<std::optional<std::string_view>> next(const char*& place);
  bool has_more() const { return !lists_.empty(); }
  // The first of the numbers that have been left out as they have no time.
  const std::string& untimed_example() const { return untimed_example_; }

 private:
  struct Leaf {
    std::string key;
    std::string_view value;
    bool is_name = false;  // Even if it is a number.
  };
  struct List {
    enum class Form : std::uint8_t { one, objects, rows, columns, by_time, by_key };
    Form form = Form::objects;
    std::string path;
    JsonItems items;
    std::string_view only;    // Of `one`: the object. Of `by_key`: the key of the members that count.
    std::vector<Leaf> names;  // Of `rows`, for their cells, and of `columns`.
    std::vector<JsonItems> columns;
    std::string prefix;  // For its channels.
    std::vector<Leaf> inherited;
    bool repeats = true;
  };
  struct Found {
    std::vector<Leaf> leaves;
    std::vector<List> lists;
    bool is_malformed = false;
  };

  Status gather(std::string_view object, const std::string& path, std::size_t depth, Found& found) const;
  Status gather_member(const JsonItem& item, std::string_view around, std::string path, std::size_t depth,
                       Found& found) const;
  bool take_columns(std::string_view object, const std::string& path, Found& found) const;
  bool is_time_key(std::string_view key) const;
  bool is_time(std::string_view key, const JsonItem& item) const;
  bool holds_times(std::string_view value, std::size_t depth = 0) const;
  // False at the list's end.
  Result<bool> gather_next(List& list, Found& found, std::string_view& source) const;
  Status descend(const List& around, Found& found, bool is_record);
  Status inherit_scoped(const std::vector<Leaf>& scoped, List& list) const;
  void write(const List& list, const std::vector<Leaf>& leaves);

  const ReadOptions& options_;
  bool xml_;
  std::vector<List> lists_;  // The last is the next to be read.
  std::string record_;
  std::string untimed_example_;
};

}  // namespace dendro
