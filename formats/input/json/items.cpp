#include "formats/input/json/items.h"

#include "formats/text/json_cursor.h"

namespace dendro {

std::optional<JsonItem> JsonItems::next() {
  JsonCursor cursor(rest_);
  if (cursor.ended() || cursor.take(has_keys_ ? '}' : ']')) return std::nullopt;
  JsonItem item;
  if (has_keys_) item.key = cursor.take_value();
  const bool has_its_key = !has_keys_ || (item.key.starts_with('"') && cursor.take(':'));
  item.value = has_its_key ? cursor.take_value() : std::string_view();
  const bool goes_on = cursor.take(',');
  is_malformed_ = item.value.empty() || (!goes_on && !JsonCursor(cursor).take(has_keys_ ? '}' : ']'));
  rest_ = is_malformed_ ? std::string_view() : cursor.rest();
  if (is_malformed_) return std::nullopt;
  if (has_keys_) item.key = item.key.substr(1, item.key.size() - 2);
  return item;
}

std::string_view json_at(std::string_view object, std::string_view path) {
  while (object.starts_with('{')) {
    const std::string_view key = path.substr(0, path.find('.'));
    JsonItems items(object);
    std::optional<JsonItem> item = items.next();
    while (item && item->key != key) item = items.next();
    if (!item || key.size() == path.size()) return item ? item->value : std::string_view();
    object = item->value;
    path.remove_prefix(key.size() + 1);
  }
  return {};
}

}  // namespace dendro
