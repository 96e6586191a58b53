#include "formats/input/json/dialects.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/input/cell_shapes.h"
#include "formats/input/json/items.h"

namespace dendro {
namespace {

// A number with an exponent is good for no more than a microsecond.
std::optional<Nanos> senml_seconds(std::string_view text) {
  if (Nanos time = 0; parse_count(text.begin(), text.end(), nanos_per_second, '.', time) == text.end()) return time;
  const double seconds = whole_value(text).value_or(HUGE_VAL);
  return std::fabs(seconds) < 4e9 ? std::optional(std::llround(seconds * 1e6) * 1000) : std::nullopt;
}

// A name ends in its channel, after the last colon or slash, unless the base name leaves off before that.
std::pair<std::string, std::string> senml_series(std::string_view base, std::string_view name, std::string_view unit) {
  constexpr std::string_view joiners = ":/.\\";
  const std::size_t cut = base.empty() ? name.find_last_of(":/") : std::string_view::npos;
  if (cut != std::string_view::npos)
    return {std::string(trimmed(name.substr(0, cut), joiners)), std::string(name.substr(cut + 1))};
  return {std::string(trimmed(base, joiners)), std::string(!name.empty() ? name : !unit.empty() ? unit : "value")};
}

// What is nested counts as two.
std::size_t numbers_in(std::string_view object) {
  std::size_t count = 0;
  for (JsonItems items(object); const auto item = items.next();)
    count += item->is_nested() ? 2 : cell_value(item->text(), '.') ? 1 : 0;
  return count;
}

struct UplinkForm {
  std::string_view device;
  std::string_view serial;
  std::string_view time;
  std::string_view payload;
  std::string_view raw;
};
constexpr std::array<UplinkForm, 2> uplink_forms{{
    {"end_device_ids", "end_device_ids.device_id", "received_at", "uplink_message.decoded_payload",
     "uplink_message.frm_payload"},
    {"deviceInfo", "deviceInfo.devEui", "time", "object", "data"},
}};

}  // namespace

bool SenmlPack::begins_with(std::string_view record) {
  constexpr std::array labels{"bn", "bt", "bu", "bv", "bs", "bver", "n", "u", "v", "vs", "vb", "vd", "s", "t", "ut"};
  bool has_name = false;
  for (JsonItems items(record); const auto item = items.next();) {
    if (std::ranges::count(labels, item->key) == 0) return false;
    has_name = has_name || (item->is_string() && (item->key == "n" || item->key == "bn"));
  }
  return has_name;
}

Result<std::string> SenmlPack::resolve(std::string_view record, const ReadOptions& options) {
  std::string_view name;
  std::optional<std::string_view> unit;
  std::optional<Nanos> time = 0;
  std::optional<JsonItem> value;
  for (JsonItems items(record); const auto item = items.next();) {
    const std::string_view key = item->key;
    const std::string_view text = item->text();
    const auto base_time = key == "bt" ? senml_seconds(text) : base_time_;
    if (key == "t") time = senml_seconds(text);
    if (key.ends_with('_') || !base_time || !time || (key != "vs" && key != "vd" && text.size() > limits::serial_bytes))
      return error(Errc::invalid, "the SenML field {} is not understood", in_quotes(key));
    base_time_ = *base_time;
    if (key == "bn") base_name_ = text;
    if (key == "bu") base_unit_ = text;
    if (key == "bv" || key == "bs") (key == "bv" ? base_value_ : base_sum_) = whole_value(text).value_or(NAN);
    if (key == "n") name = text;
    if (key == "u") unit = text;
    if (key == "v" || key == "vb" || (key == "s" && !value)) value = item;
  }
  if (!value) return std::string();
  Nanos instant = 0;
  constexpr Nanos least_absolute = (Nanos{1} << 28U) * nanos_per_second;
  if (__builtin_add_overflow(base_time_, time.value_or(0), &instant) || (instant < least_absolute && !options.start)) {
    return error(Errc::invalid, "its SenML time is relative to when it was sent: give that with {}",
                 options.spelt("start"));
  }
  if (instant < least_absolute)
    instant = std::max(instant, all_time.from / 2) +
              std::clamp(options.start.value_or(0), all_time.from / 2, all_time.to / 2);
  const double base = value->key == "v" ? base_value_ : value->key == "s" ? base_sum_ : 0;
  const auto number = base != 0 ? whole_value(value->value) : std::nullopt;
  const auto [serial, channel] = senml_series(base_name_, name, unit.value_or(base_unit_));
  return fmt::format(R"({{"serial":"{}","channel":"{}","unit":"{}","time":"{}","value":{}}})", serial, channel,
                     unit.value_or(base_unit_), time_text(std::min(instant, all_time.to)),
                     number ? fmt::format("{:.15g}", base + *number) : value->value);
}

Result<std::optional<std::string>> payload_of_uplink(std::string_view record, const ReadOptions& options) {
  const auto form = std::ranges::find_if(uplink_forms, [&](const UplinkForm& each) {
    return record.find(each.device) != std::string_view::npos && !json_at(record, each.serial).empty();
  });
  if (form == uplink_forms.end()) return std::optional<std::string>();
  const std::string_view payload = json_at(record, form->payload);
  if (!payload.starts_with('{')) {
    if (json_at(record, form->raw).size() <= 2) return std::optional(std::string());
    return error(Errc::invalid, "the uplink has no {}: give the device a payload decoder", form->payload);
  }
  const std::size_t numbers = numbers_in(payload);
  if (numbers == 0) return std::optional(std::string());
  std::string object = "{";
  const auto put = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) fmt::format_to(std::back_inserter(object), R"("{}":{},)", key, value);
  };
  if (!options.names_column(Role::serial)) put("serial", json_at(record, form->serial));
  if (!options.names_column(Role::time)) put("time", json_at(record, form->time));
  for (const auto& [role, path] : options.named_columns) put(path, json_at(record, path));
  // Channels go by their own names, unless the user has called them by their paths.
  const auto is_by_path = [&](std::string_view name) { return name.starts_with(form->payload); };
  if (std::ranges::any_of(options.picked, is_by_path) ||
      std::ranges::any_of(options.renames, is_by_path, &std::pair<std::string, std::string>::first)) {
    put(form->payload, payload);
  } else {
    for (JsonItems items(payload); const auto item = items.next();) {
      // Nothing says which of several numbers has it.
      if (numbers > 1 && item->is_string() && named_one_of(item->key, {"unit", "units"})) continue;
      const bool has_role = named_one_of(item->key, {"time", "serial", "channel", "flags", "interval"});
      put(has_role ? fmt::format("payload {}", item->key) : item->key, item->value);
    }
  }
  object.back() = '}';
  return std::optional(std::move(object));
}

}  // namespace dendro
