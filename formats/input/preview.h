// What a dry run shows: how some input was understood, and the series that it would store.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/input/layout.h"
#include "formats/input/shipment.h"
#include "formats/text/json_writer.h"

namespace dendro {

class Preview {
 public:
  struct Figures {
    std::string unit;
    TimeSpan span{all_time.to, all_time.from};
    Summary summary;
  };

  // Requires a shipment that a reader made.
  void add(const Shipment& shipment);
  void describe(const Layout& layout);

  // Such as "separator" and "semicolon", in a fixed order.
  const std::vector<std::pair<std::string, std::string>>& facts() const { return facts_; }
  const std::vector<Column>& columns() const { return columns_; }
  // The first limits::previewed_series that were met.
  const std::map<SeriesName, Figures>& series() const { return series_; }
  std::uint64_t readings() const { return readings_; }
  void write_json(JsonWriter& json) const;

 private:
  std::vector<std::pair<std::string, std::string>> facts_;
  std::vector<Column> columns_;
  std::map<SeriesName, Figures> series_;
  std::uint64_t readings_ = 0;
};

}  // namespace dendro
