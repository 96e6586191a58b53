#include "formats/input/preview.h"

#include "base/limits_input.h"
#include "formats/text/json_writer.h"
#include "storage/sensor/chunk.h"

namespace dendro {

void Preview::add(const Shipment& shipment) {
  Readings chunk;
  for (const Delivery& delivery : shipment.deliveries()) {
    INVARIANT(static_cast<bool>(unpack_chunk(delivery.chunk, chunk)));
    readings_ += chunk.size();
    if (series_.size() == limits::previewed_series && !series_.contains(delivery.series)) continue;
    Figures& figures = series_[delivery.series];
    if (!delivery.unit.empty()) figures.unit = delivery.unit;
    figures.span = {std::min(figures.span.from, chunk.times.front()),
                    std::max(figures.span.to, chunk.times.back() + 1)};
    figures.summary.add(summarise(chunk.values));
  }
}

void Preview::describe(const Layout& layout) {
  constexpr std::array syntaxes{"table", "JSON", "line protocol"};
  constexpr std::array orders{"", "dmy", "mdy", "ymd"};
  const ReadOptions& options = layout.options;
  const auto fact = [&](const char* name, std::string value) {
    if (!value.empty()) facts_.emplace_back(name, std::move(value));
  };
  fact("format", syntaxes[static_cast<std::size_t>(layout.syntax)]);
  columns_ = layout.columns;
  if (layout.syntax == Syntax::table) {
    fact("separator", layout.separator == '\t'  ? "tab"
                      : layout.separator == ' ' ? "space"
                                                : std::string{layout.separator});
    fact("decimal_mark", options.decimal_mark == ',' ? "comma" : "point");
    fact("first_row", fmt::format("line {}", layout.table_line));
  }
  fact("serial", options.serial);
  fact("timezone", options.zone ? options.zone->name() : "");
  fact("date_order", orders[static_cast<std::size_t>(options.date_order)]);
  const auto* unit = std::ranges::find(epoch_units, options.epoch_unit, &TimeUnit::length);
  fact("time_unit", unit != epoch_units.end() ? std::string(unit->name) : "");
}

void Preview::write_json(JsonWriter& json) const {
  json.open_object();
  for (const auto& [name, value] : facts_) json.member(name, value);
  json.key("columns").open_array();
  for (const Column& column : columns_)
    json.open_object().member("name", column.name).member("role", role_name(column.role)).close_object();
  json.close_array().member("readings", readings_).key("series").open_array();
  for (const auto& [name, figures] : series_) {
    json.open_object().member("serial", name.serial).member("channel", name.channel);
    json.key("unit").text_or_null(figures.unit);
    json.member("first", time_text(figures.span.from)).member("last", time_text(figures.span.to - 1));
    json.member("count", figures.summary.count).member("min", figures.summary.min).member("max", figures.summary.max);
    json.close_object();
  }
  json.close_array().close_object();
}

}  // namespace dendro
