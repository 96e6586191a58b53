#include "coordinator/sensors/single_readings.h"

#include <cmath>
#include <set>

#include "base/counters.h"
#include "base/prefetch.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/sensors.h"
#include "coordinator/usage/quotas.h"

namespace dendro {
namespace {

// Other cores were the last to read a batch's memory, so it is claimed this far ahead of the writes.
constexpr std::size_t prefetch_distance = 32 * cache_line_bytes;

}  // namespace

SingleReadings::SingleReadings(std::string_view company, const Document& document)
    : changes_(Key::bucket_prefix(sensors_type, document.company_bucket(company))),
      kept_(all_time),
      generation_(document.generation),
      shared_(changes_.bucket() + escape_name(company) + '-') {
  const auto settings = document.companies.find(std::string(company));
  if (settings != document.companies.end()) kept_.from = settings->second.kept_from.value_or(all_time.from);
}

void SingleReadings::reserve(std::size_t readings) {
  constexpr std::size_t usual_name_bytes = 64;
  changes_.reserve(readings, shared_.size() + usual_name_bytes + SingleCopy::bytes);
}

// Names need no further check: a reading passes only if the replicas already hold its key.
bool SingleReadings::add(std::string_view serial, std::string_view channel, SingleReading reading) {
  if (!kept_.contains(reading.time) || !std::isfinite(reading.value)) return false;
  if (serial.size() > limits::serial_bytes || channel.size() > limits::sensor_name_bytes) return false;
  if (!day_.contains(reading.time)) {
    day_ = span_of_day(day_of(reading.time));
    date_ = date_text(day_of(reading.time));
  }
  const auto copy = SingleCopy{reading, generation_}.encoded();
  const auto put_key = [&](char* out) {
    // A change takes up to two cache lines, unless its names are long.
    prefetch_to_write(out + prefetch_distance);
    prefetch_to_write(out + prefetch_distance + cache_line_bytes);
    out = put_series(std::copy(shared_.begin(), shared_.end(), out), serial, channel);
    return std::copy(date_.begin(), date_.end(), out);
  };
  changes_.add_unplaced(shared_.size() + series_bytes_max(serial, channel) + date_.size(), put_key,
                        {copy.data(), copy.size()});
  return true;
}

SingleReadings Sensors::single_readings(const std::string& company) const {
  return {company, coordinator_.topology()->document()};
}

Task<Result<std::vector<bool>>> Sensors::write_singles(const SingleReadings& readings, const Quorums& quorums) {
  const ChangeList* changes = &readings.changes();
  if (changes->size() == 0) co_return std::vector<bool>();
  const Quorums asking = quorums_to_ask(quorums);
  Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
  CO_TRY_ASSIGN(std::vector<bool> doubted, co_await screen(coordinator_, *changes, asking));
  ChangeList passed(changes->bucket());
  if (std::ranges::find(doubted, true) != doubted.end()) {
    for (std::size_t change = 0; change < doubted.size(); ++change) {
      if (!doubted[change]) passed.add(*changes, change);
    }
    changes = &passed;
  }
  if (has_quota(coordinator_, changes->bucket())) {
    Growth growth{.bytes = changes->size() * limits::reading_usage_bytes};  // Their series are not new.
    CO_TRY(co_await admit_growth(coordinator_, changes->bucket(), std::move(growth)));
  }
  const Write write{quorums};
  if (changes->size() == 0) co_return doubted;
  CO_TRY_ASSIGN(const auto remarks, co_await replicate(coordinator_, *changes, write, attempts));
  counters::readings_stored.add(changes->size());
  const std::set<std::string> fenced(remarks.begin(), remarks.end());  // See day_fence.h.
  for (std::size_t change = 0; change < doubted.size() && !fenced.empty(); ++change) {
    if (fenced.contains(encode(readings.changes().points()[change]))) doubted[change] = true;
  }
  co_return doubted;
}

}  // namespace dendro
