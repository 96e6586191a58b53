#include "formats/input/json/unnester.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/table/side_columns.h"

namespace dendro {
namespace {

constexpr std::size_t path_bytes_max = 1024;
constexpr std::size_t searches_max = 32;

std::string path_of(std::string_view above, std::string_view key) {
  return above.empty() || key.empty() ? fmt::format("{}{}", above, key) : fmt::format("{}.{}", above, key);
}

std::string_view last_of(std::string_view path) { return path.substr(path.rfind('.') + 1); }

bool names_serial(std::string_view key) {
  return named_one_of(key, {"serial", "serialnumber", "serialno", "serialnr", "sensorid", "deviceid", "loggerid",
                            "stationid", "deveui"});
}

bool names_unit(std::string_view key) { return named_one_of(key, {"unit", "units"}); }

// Without the keys at its end that only say that it holds data.
std::string_view telling_part(std::string_view path) {
  while (!path.empty() &&
         named_one_of(last_of(path), {"",        "values",     "value",   "data",   "readings",     "reading",
                                      "rows",    "row",        "items",   "item",   "records",      "record",
                                      "results", "result",     "series",  "feeds",  "measurements", "log",
                                      "points",  "datapoints", "samples", "entries"}))
    path = path.substr(0, path.size() - std::min(path.size(), last_of(path).size() + 1));
  return path;
}

std::string_view telling_key(std::string_view path) { return last_of(telling_part(path)); }

// Whether the object that has the key at `key` lies around what is at `path`.
bool lies_around(std::string_view key, const std::string& path) {
  return (path + '.').starts_with(key.substr(0, key.size() - last_of(key).size()));
}

// So that it counts as a name, which may tell series apart, and not as a reading.
std::string as_name(std::string_view key, std::string_view value) {
  const std::string_view text = JsonItem{{}, value}.text();
  return is_number(text) ? fmt::format(R"("{} {}")", last_of(key), text) : std::string(value);
}

bool has_value_and_name(std::string_view object) {
  bool has_value = false;
  bool has_name = false;
  for (JsonItems items(object); const auto item = items.next();) {
    has_value = has_value || named_one_of(item->key, {"value"});
    has_name = has_name || (item->is_string() && may_name_channels(item->key)) || named_one_of(item->key, {"id"});
  }
  return has_value && has_name;
}

}  // namespace

bool Unnester::is_time_key(std::string_view key) const {
  if (options_.names_column(Role::time)) return last_of(options_.named_columns[0].second) == last_of(key);
  return names_time(last_of(key)) > 0 || key == "t" || key == "dt";
}

bool Unnester::is_time(std::string_view key, const JsonItem& item) const {
  if (item.is_nested() || item.text().empty() || !(is_digit(item.text()[0]) || item.is_string())) return false;
  if (options_.names_column(Role::time)) return is_time_key(key);
  return any_date(item.text()) ||
         ((plausible_epoch_unit(item.text()) || is_compact_date(item.text())) && is_time_key(key));
}

// Of an array, it goes by the first item.
bool Unnester::holds_times(std::string_view value, std::size_t depth) const {
  for (JsonItems items(depth < limits::document_depth ? value : ""); const auto item = items.next();) {
    const bool is_in_row = item->key.empty() && !item->is_nested() && looks_like_time(item->text());
    if (is_in_row || is_time(item->key, *item) || looks_like_time(item->key) || holds_times(item->value, depth + 1))
      return true;
    if (item->key.empty() && item->is_nested()) break;
  }
  return false;
}

bool Unnester::take_columns(std::string_view object, const std::string& path, Found& found) const {
  List list{.form = List::Form::columns, .path = path};
  bool has_times = false;
  for (JsonItems items(object); const auto item = items.next();) {
    const auto first = item->is_array() ? JsonItems(item->value).next() : std::nullopt;
    if (!first || first->is_nested() || list.names.size() == limits::columns_max) continue;
    has_times = has_times || is_time(item->key, *first);
    list.names.push_back({std::string(item->key), item->value});
    list.columns.emplace_back(item->value);
  }
  if (has_times) found.lists.push_back(std::move(list));
  return has_times;
}

Status Unnester::gather(std::string_view object, const std::string& path, std::size_t depth, Found& found) const {
  if (depth > limits::document_depth)
    return error(Errc::too_large, "it is nested more than {} deep", limits::document_depth);
  const auto first = JsonItems(object).next();
  if (first && looks_like_time(first->key)) {
    found.lists.push_back({.form = List::Form::by_time, .path = path, .items = JsonItems(object)});
    return ok;
  }
  std::optional<bool> has_columns;
  std::set<std::string_view> listed;
  std::size_t searched = 0;
  JsonItems items(object);
  while (const auto item = items.next()) {
    const auto inner = item->is_array() ? JsonItems(item->value).next() : std::nullopt;
    if (inner && !inner->is_nested()) {
      if (!has_columns) has_columns = take_columns(object, path, found);
      if (*has_columns || named_one_of(item->key, {"columns"})) continue;
    }
    if (listed.contains(item->key)) continue;
    const std::size_t lists = found.lists.size();
    TRY(gather_member(*item, object, path_of(path, item->key), depth, found));
    if (found.lists.size() == lists) continue;
    const List::Form form = found.lists.back().form;
    if (form == List::Form::by_key) listed.insert(item->key);
    // For each list of these two forms, all of the object is searched.
    searched += form == List::Form::by_key || form == List::Form::rows ? object.size() : 0;
    if (searched > searches_max * options_.whole_input_limit())
      return error(Errc::too_large, "an object of {} bytes has too many lists of records", object.size());
  }
  found.is_malformed = found.is_malformed || items.is_malformed();
  return ok;
}

Status Unnester::gather_member(const JsonItem& item, std::string_view around, std::string path, std::size_t depth,
                               Found& found) const {
  if (found.leaves.size() + found.lists.size() > limits::columns_max || path.size() > path_bytes_max)
    return error(Errc::too_large, "a record has more than the limit of {} keys, or a path of over {} bytes",
                 limits::columns_max, path_bytes_max);
  if (!item.is_nested()) {
    found.leaves.push_back({std::move(path), item.value});
    return ok;
  }
  if (item.is_object()) {
    // As MongoDB's {"$date": ...} does, it may only say of what type a value is.
    const auto first = JsonItems(item.value).next();
    if (first && first->key.starts_with('$') && depth < limits::document_depth)
      return gather_member(*first, around, std::move(path), depth + 1, found);
    const bool is_record = xml_ && (holds_times(item.value) || has_value_and_name(item.value));
    if (!is_record) return gather(item.value, path, depth + 1, found);
    found.lists.push_back(
        {.form = List::Form::by_key, .path = std::move(path), .items = JsonItems(around), .only = item.key});
    return ok;
  }
  const auto first = JsonItems(item.value).next();
  if (first && first->is_nested() && (holds_times(first->value) || has_value_and_name(first->value))) {
    List list{.form = first->is_array() ? List::Form::rows : List::Form::objects,
              .path = std::move(path),
              .items = JsonItems(item.value)};
    for (JsonItems names(first->is_array() ? json_at(around, "columns") : ""); const auto name = names.next();)
      list.names.push_back({std::string(name->text())});
    found.lists.push_back(std::move(list));
    return ok;
  }
  std::size_t index = 0;
  for (JsonItems items(depth < limits::document_depth ? item.value : ""); const auto each = items.next();)
    TRY(gather_member(*each, {}, path_of(path, std::to_string(index++)), depth + 1, found));
  return ok;
}

Result<bool> Unnester::gather_next(List& list, Found& found, std::string_view& source) const {
  using Form = List::Form;
  if (list.form == Form::columns) {
    for (std::size_t i = 0; i < list.columns.size(); ++i) {
      if (const auto cell = list.columns[i].next()) found.leaves.push_back({list.names[i].key, cell->value});
    }
    if (!found.leaves.empty() && found.leaves.size() < list.columns.size())
      return error(Errc::invalid, "the arrays in {} differ in length", in_quotes(list.path));
    if (!found.leaves.empty()) source = found.leaves.front().value;
    return !found.leaves.empty();
  }
  std::optional<JsonItem> item =
      list.form == Form::one ? JsonItem{{}, std::exchange(list.only, {})} : list.items.next();
  while (list.form == Form::by_key && item && item->key != list.only) item = list.items.next();
  if (list.items.is_malformed()) return error(Errc::invalid, "the list {} is malformed", in_quotes(list.path));
  if (!item || item->value.empty()) return false;
  source = item->value;
  if (list.form == Form::by_time) found.leaves.push_back({"time", {item->key.data() - 1, item->key.size() + 2}});
  if (item->is_object()) {
    TRY(gather(item->value, {}, 0, found));
  } else if (list.form == Form::by_time) {
    TRY(gather_member(*item, {}, "value", 0, found));
  } else if (list.form == Form::rows || (list.form == Form::one && item->is_array())) {
    std::vector<JsonItem> cells;
    for (JsonItems items(item->value); const auto cell = items.next();) {
      if (cells.size() <= limits::columns_max) cells.push_back(*cell);
    }
    const auto time = std::ranges::find_if(cells, [](const JsonItem& cell) { return looks_like_time(cell.text()); });
    found.is_malformed = list.names.empty() ? time == cells.end() : list.names.size() != cells.size();
    for (std::size_t i = 0; i < cells.size() && !found.is_malformed; ++i) {
      const std::string name = &cells[i] == std::to_address(time) ? "time"
                               : cells.size() == 2                ? "value"
                                                                  : fmt::format("column{}", i + 1);
      TRY(gather_member(cells[i], {}, list.names.empty() ? name : list.names[i].key, 0, found));
    }
  } else {
    found.is_malformed = true;
  }
  return true;
}

// What occurs once cannot tell series apart, so of that only a serial, a unit and a time are inherited.
Status Unnester::descend(const List& around, Found& found, bool is_record) {
  std::vector<Leaf> inherited = around.inherited;
  std::vector<Leaf> scoped;
  for (const Leaf& leaf : found.leaves) {
    const JsonItem item{{}, leaf.value};
    const bool is_told =
        std::ranges::count(options_.named_columns, leaf.key, &std::pair<Role, std::string>::second) > 0;
    const bool is_name =
        !is_record || named_one_of(last_of(leaf.key), {"id"}) || (item.is_string() && !is_number(item.text()));
    if (!is_told && (names_unit(last_of(leaf.key)) || names_serial(last_of(leaf.key)))) {
      scoped.push_back(leaf);
    } else if (is_told || is_time(leaf.key, item) || (around.repeats && is_name)) {
      inherited.push_back({leaf.key, leaf.value, !is_told && !is_time(leaf.key, item)});
    } else if (!is_record && untimed_example_.empty() && is_number(item.text())) {
      untimed_example_ = leaf.key;
    }
  }
  std::ranges::stable_sort(scoped, {}, [](const Leaf& leaf) { return std::ranges::count(leaf.key, '.'); });
  // In XML, elements beside the records may have dates too, and say when the file was made.
  const auto is_of_many = [](const List& list) {
    std::size_t count = 0;
    for (JsonItems items = list.items; count < 2 && list.form == List::Form::by_key;) {
      const auto item = items.next();
      if (!item) return false;
      count += item->key == list.only ? 1 : 0;
    }
    return true;
  };
  const bool has_several = (xml_ ? std::ranges::count_if(found.lists, is_of_many) : std::ssize(found.lists)) > 1;
  std::multiset<std::string> short_paths{""};
  for (const List& list : found.lists) short_paths.emplace(telling_part(list.path));
  for (; !found.lists.empty(); found.lists.pop_back()) {
    List& list = found.lists.back();
    list.inherited = inherited;
    TRY(inherit_scoped(scoped, list));
    const std::string short_path(telling_part(list.path));
    list.prefix = has_several ? path_of(around.prefix, short_paths.count(short_path) == 1 ? short_path : list.path)
                              : around.prefix;
    list.repeats = around.repeats || is_of_many(list);
    if (short_path.empty()) list.path = around.path;
    lists_.push_back(std::move(list));
  }
  return ok;
}

// The nearest around the list comes last, and so counts. A serial that lies beside it counts only if there is no other.
Status Unnester::inherit_scoped(const std::vector<Leaf>& scoped, List& list) const {
  const auto is_serial = [](const Leaf& leaf) { return names_serial(last_of(leaf.key)); };
  const bool takes_any = options_.serial.empty() && std::ranges::count_if(scoped, is_serial) == 1 &&
                         std::ranges::none_of(list.inherited, is_serial);
  for (const Leaf& leaf : scoped) {
    if (lies_around(leaf.key, list.path) || (takes_any && is_serial(leaf)))
      list.inherited.push_back({is_serial(leaf) ? std::string(last_of(leaf.key)) : "unit", leaf.value});
  }
  std::size_t bytes = 0;
  for (const Leaf& leaf : list.inherited) bytes += leaf.key.size() + leaf.value.size();
  if (bytes <= limits::inherited_bytes) return ok;
  return error(Errc::too_large, "more than {} bytes of text stand around a list of records", limits::inherited_bytes);
}

// A bare "value" is named for its list.
void Unnester::write(const List& list, const std::vector<Leaf>& leaves) {
  const auto names_channel = [](const Leaf& leaf) {
    return leaf.value.starts_with('"') && may_name_channels(leaf.key);
  };
  const bool is_named = std::ranges::any_of(leaves, names_channel) ||
                        std::ranges::any_of(list.inherited, names_channel) || options_.names_column(Role::value) ||
                        options_.names_column(Role::channel);
  const bool has_time = std::ranges::any_of(leaves, [&](const Leaf& leaf) {
    return !list.inherited.empty() && is_time(leaf.key, {{}, leaf.value});
  });
  record_ = "{";
  const auto put = [&](std::string_view key, std::string_view value) {
    record_.append(1, '"').append(key).append("\":").append(value) += ',';
  };
  for (auto leaf = list.inherited.begin(); leaf != list.inherited.end(); ++leaf) {
    const auto is_same = [&](const Leaf& other) { return other.key == leaf->key; };
    const bool is_outdone = std::ranges::any_of(leaves, is_same) ||
                            std::any_of(leaf + 1, list.inherited.end(), is_same) ||
                            (has_time && is_time(leaf->key, {{}, leaf->value}));
    const bool is_hidden = leaf->is_name && std::ranges::any_of(leaves, is_same);
    if (!is_outdone || is_hidden)
      put(is_hidden ? "outer." + leaf->key : leaf->key, leaf->is_name ? as_name(leaf->key, leaf->value) : leaf->value);
  }
  for (const auto& [key, value, is_name] : leaves) {
    const bool is_bare = !is_named && key == "value";
    if (!has_time && !list.inherited.empty() && named_one_of(key, {"id"})) {
      put(key, as_name(key, value));
    } else if (is_bare && !(list.prefix.empty() && telling_key(list.path).empty())) {
      put(list.prefix.empty() ? telling_key(list.path) : list.prefix, value);
    } else if (!list.prefix.empty() && !is_named && !is_time(key, {{}, value}) &&
               is_number(JsonItem{{}, value}.text()) && !names_serial(key)) {
      put(path_of(list.prefix, key), value);
    } else {
      put(key, value);
    }
  }
  if (is_named && !list.prefix.empty()) put("list", '"' + list.prefix + '"');
  record_.back() = record_.size() > 1 ? '}' : '{';
}

void Unnester::begin(std::string_view value, bool is_one_of_many) {
  lists_.push_back({.form = List::Form::one, .only = value, .repeats = is_one_of_many});
}

Result<std::optional<std::string_view>> Unnester::next(const char*& place) {
  while (!lists_.empty()) {
    Found found;
    std::string_view source;
    TRY_ASSIGN(const bool has_next, gather_next(lists_.back(), found, source));
    if (!has_next) {
      lists_.pop_back();
      continue;
    }
    place = source.data();
    if (found.is_malformed) return std::optional(source);
    const auto is_reading = [&](const Leaf& leaf) {
      const JsonItem item{{}, leaf.value};
      return (is_number(item.text()) || truth_named(item.text())) && !is_time(leaf.key, item) &&
             !names_serial(last_of(leaf.key));
    };
    const auto is_its_time = [&](const Leaf& leaf) { return is_time(leaf.key, {{}, leaf.value}); };
    const bool is_leaf = found.lists.empty();
    if (is_leaf && (!xml_ || std::ranges::any_of(found.leaves, is_reading))) {
      if (found.leaves.empty()) continue;
      write(lists_.back(), found.leaves);
      return std::optional<std::string_view>(record_);
    }
    // What wraps a file's records may have a time and a count of its own, which is no reading.
    const List around = lists_.back();
    const bool has_time = std::ranges::any_of(found.leaves, is_its_time);
    const bool is_record = has_time && around.repeats && std::ranges::any_of(found.leaves, is_reading);
    if (is_record) write(around, found.leaves);
    TRY(descend(around, found, is_record));
    if (is_record) return std::optional<std::string_view>(record_);
  }
  return std::optional<std::string_view>();
}

}  // namespace dendro
