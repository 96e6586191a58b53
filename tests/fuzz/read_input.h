// Runs the reader over any bytes. Whatever it delivers must be fit to store.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "coordinator/operations/operation_log.h"
#include "formats/input/reader.h"
#include "formats/url.h"
#include "storage/sensor/chunk.h"

namespace dendro {

inline constexpr Nanos fuzz_now = 1'800'000'000 * nanos_per_second;

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

inline void check_shipment(const Shipment& shipment) {
  Readings readings;
  for (const Delivery& delivery : shipment.deliveries()) {
    INVARIANT(check_sensor_name("serial", delivery.series.serial) &&
              check_sensor_name("channel", delivery.series.channel));
    INVARIANT(delivery.unit.empty() || check_sensor_name("unit", delivery.unit));
    INVARIANT(static_cast<bool>(unpack_chunk(delivery.chunk, readings)));
    INVARIANT(std::ranges::adjacent_find(readings.times) == readings.times.end());
    INVARIANT(std::ranges::all_of(readings.values, [](double value) { return std::isfinite(value); }));
  }
}

// The text's length chooses the options.
inline void read_input(std::string_view text) {
  static constexpr std::array choices{"serial=S&timezone=Europe/Berlin",
                                      "timezone=UTC&missing=-200&growing=true",
                                      "serial=S&time_unit=s&timezone=-03:30&shift=-1h&allow_future=true",
                                      "serial_column=2&time_column=1&timezone=UTC&date_order=dmy&skip=b*",
                                      "serial=S&header_line=2&timezone=UTC&time_column=1&time_column=2&time_column=3",
                                      "serial=S&encoding=latin1&from=2020-01-01&to=2030-01-01"};
  SensorReader reader(*parse_read_options(Query(choices[text.size() % choices.size()]), Spelling::flag, fuzz_now));
  BlockWork work;
  std::deque<Shipment> shipments;
  for (const std::string_view bytes : {text, std::string_view()}) {
    if (reader.ended()) break;
    if (!reader.feed(bytes)) return;
    while (true) {
      const Result<bool> ready = reader.cut(work);
      if (!ready) return;
      if (!*ready) break;
      while (!work.finished()) reader.process(work, shipments);
    }
  }
  for (bool more = true; more;) more = reader.drain(shipments);
  if (const auto report = reader.finish()) report->json({});
  for (const Shipment& shipment : shipments) check_shipment(shipment);
}

}  // namespace dendro
