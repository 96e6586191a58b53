// Runs the reader over a text, and plays the part of the store.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <string>

#include "formats/input/threaded_read.h"
#include "formats/url.h"
#include "storage/sensor/chunk.h"

namespace dendro {

inline constexpr Nanos test_now = 1'800'000'000 * nanos_per_second;  // January 2027

struct TextRead {
  std::string failure;
  IngestReport report;
  std::vector<Shipment> shipments;
  RejectedReadings rejected;
  std::map<SeriesName, std::map<Nanos, std::pair<double, std::uint32_t>>> stored;

  // "serial/channel time value [flags]", joined by "; ".
  std::string readings() const {
    std::string text = failure;
    for (const auto& [series, by_time] : stored) {
      for (const auto& [time, reading] : by_time) {
        text += fmt::format("{}{}/{} {} {}", text.empty() ? "" : "; ", series.serial, series.channel, time_text(time),
                            reading.first);
        if (reading.second != 0) text += fmt::format(" [{}]", reading.second);
      }
    }
    return text;
  }

  // " channel:unit" for each that has one.
  std::string units() const {
    std::set<std::string> all;
    for (const Shipment& shipment : shipments) {
      for (const Delivery& delivery : shipment.deliveries()) {
        if (!delivery.unit.empty()) all.insert(fmt::format(" {}:{}", delivery.series.channel, delivery.unit));
      }
    }
    return std::accumulate(all.begin(), all.end(), std::string());
  }

  std::string problems() const {
    std::string text;
    for (const Problem& problem : report.problems) text += fmt::format("{}: {}\n", problem.line, problem.message);
    return text;
  }

  void store(const Shipment& shipment) {
    WriteReport written;
    Readings chunk;
    for (std::uint32_t d = 0; d < shipment.deliveries().size(); ++d) {
      const Delivery& delivery = shipment.deliveries()[d];
      REQUIRE(unpack_chunk(delivery.chunk, chunk));
      REQUIRE(std::ranges::adjacent_find(chunk.times) == chunk.times.end());
      auto& series = stored[delivery.series];
      for (std::uint32_t i = 0; i < chunk.size(); ++i) {
        const std::pair reading(chunk.values[i], chunk.flags[i]);
        const auto [entry, is_new] = series.emplace(chunk.times[i], reading);
        if (entry->second != reading) {
          written.conflicts.push_back({d, i, entry->first, entry->second.first, entry->second.second});
        } else {
          ++(is_new ? written.stored : written.duplicates);
        }
      }
    }
    report.add(*shipment.explain(written));
  }
};

// `parameters` are as in a URL.
inline TextRead read_text(std::string_view text, std::string_view parameters = "", std::size_t threads = 1) {
  TextRead read;
  auto options = parse_read_options(Query(parameters), Spelling::flag, test_now);
  if (!options) return {options.error().message};
  const auto source = [&](std::span<char> buffer) -> Result<std::size_t> {
    const std::size_t size = text.copy(buffer.data(), buffer.size() - 1);
    text.remove_prefix(size);
    return size;
  };
  SensorReader reader(*options);
  const auto report = read_on_threads(reader, threads, source, [&](Shipment shipment) -> Status {
    read.shipments.push_back(std::move(shipment));
    return ok;
  });
  if (!report) return {report.error().message};
  read.report = *report;
  read.rejected = reader.rejected();
  for (const Shipment& shipment : read.shipments) read.store(shipment);
  return read;
}

struct Case {
  const char* text;
  const char* parameters;
  const char* expected;  // As TextRead::readings() has it, and then the units.
};

inline void check_cases(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    INFO(std::string(each.text));
    const TextRead read = read_text(each.text, each.parameters);
    CHECK(read.readings() + read.units() == each.expected);
    CHECK(read.problems() == "");
  }
}

}  // namespace dendro
