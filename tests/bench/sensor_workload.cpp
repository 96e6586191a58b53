// Prints the reference workload: sensors that report from 2015-01-01, with a daily cycle, a random walk and
// noise. Each sensor's totals go to standard error. All arithmetic is on integers, so a seed gives the same bytes on
// every machine, and a sensor's readings depend on nothing but the seed and its number.
#include <fmt/chrono.h>
#include <fmt/compile.h>
#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <string>
#include <vector>

#include "base/hash.h"

namespace {

constexpr std::int64_t start_ms = 1'420'070'400'000;
constexpr std::int64_t step_ms = 5000;
constexpr std::int64_t steps_per_day = 86'400'000 / step_ms;

class SplitMix {
 public:
  explicit SplitMix(std::uint64_t seed) : state_(seed) {}
  std::uint64_t next() { return dendro::mix64(state_ += 0x9e3779b97f4a7c15); }
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(high - low + 1));
  }
  // The sum of four uniform numbers, which is near enough to normal.
  std::int64_t normal(std::int64_t sigma) {
    const std::uint64_t bits = next();
    std::int64_t sum = 0;
    for (const unsigned shift : {0U, 16U, 32U, 48U}) sum += static_cast<std::int64_t>(bits >> shift & 0xffffU);
    return (sum - 131'070) * sigma / 37'837;
  }

 private:
  std::uint64_t state_;
};

// A sine with a period of one day, by Bhaskara's approximation.
std::int64_t daily_cycle(std::int64_t step, std::int64_t amplitude) {
  constexpr std::int64_t half = steps_per_day / 2;
  const std::int64_t arch = step % half * (half - step % half);
  const std::int64_t height = amplitude * 16 * arch / (5 * half * half - 4 * arch);
  return step % steps_per_day < half ? height : -height;
}

std::string decimal(std::int64_t thousandths) {
  return fmt::format(FMT_COMPILE("{}{}.{:03}"), thousandths < 0 ? "-" : "", std::abs(thousandths) / 1000,
                     std::abs(thousandths) % 1000);
}

enum class Form : std::uint8_t { csv, line_protocol, wide };

class Sensor {
 public:
  // It reports at every `stride`th step.
  Sensor(std::uint64_t seed, std::uint64_t number, std::int64_t stride)
      : random_(SplitMix(SplitMix(seed).next() + number).next()),
        serial_(fmt::format("S{}", 100'001 + number)),
        stride_(stride) {}

  const std::string& serial() const { return serial_; }

  void print_reading(fmt::memory_buffer& out, Form form, bool jitter) {
    if (jitter && random_.next() % 1000 == 0) lost_ms_ += random_.between(1, 100) * step_ms;
    const std::int64_t time = start_ms + count_ * stride_ * step_ms + lost_ms_ + (jitter ? random_.between(0, 40) : 0);
    walk_ += random_.normal(2000);
    const std::int64_t value =
        (base_ + daily_cycle(count_ * stride_ + phase_, amplitude_) + walk_ + random_.normal(20'000)) / 1000;
    const int flags = random_.next() % 10'000 == 0 ? 1 << random_.between(0, 2) : 0;
    ++count_;
    sum_ += value;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    if (form == Form::wide) {
      fmt::format_to(fmt::appender(out), FMT_COMPILE(",{}"), decimal(value));
    } else if (form == Form::line_protocol) {
      fmt::format_to(fmt::appender(out), FMT_COMPILE("reading,channel=1,serial={} value={},flags={}i {}\n"), serial_,
                     decimal(value), flags, time);
    } else {
      fmt::format_to(fmt::appender(out), FMT_COMPILE("{},1,{},{},{}\n"), serial_, time, decimal(value), flags);
    }
  }

  std::string totals() const {
    return fmt::format("{},{},{},{},{}\n", serial_, count_, decimal(min_), decimal(max_), decimal(sum_));
  }

 private:
  SplitMix random_;
  std::string serial_;
  std::int64_t stride_;
  // In millionths.
  std::int64_t base_ = random_.between(10'000'000, 30'000'000);
  std::int64_t amplitude_ = random_.between(2'000'000, 8'000'000);
  std::int64_t phase_ = random_.between(0, steps_per_day - 1);
  std::int64_t walk_ = 0;
  std::int64_t lost_ms_ = 0;  // To gaps.
  // In thousandths.
  std::int64_t count_ = 0;
  std::int64_t sum_ = 0;
  std::int64_t min_ = INT64_MAX;
  std::int64_t max_ = INT64_MIN;
};

}  // namespace

int main(int argc, char** argv) {
  std::uint64_t count = 20;
  std::uint64_t days = 365;
  std::uint64_t steps = 0;
  std::uint64_t seed = 1;
  std::int64_t stride = 1;
  bool time_major = false;
  bool line_protocol = false;
  bool wide = false;
  bool jitter = false;
  CLI::App app("Prints the reference sensor workload, and its totals on standard error");
  app.add_option("--sensors", count)->check(CLI::Range(1, 899'999));
  app.add_option("--days", days)->check(CLI::Range(1, 36'500));
  app.add_option("--steps", steps, "Readings for each sensor, instead of whole days");
  app.add_option("--seed", seed);
  app.add_option("--stride", stride, "A reading every so many times 5 s")->check(CLI::PositiveNumber);
  app.add_flag("--time-major", time_major, "Sort by time instead of by sensor");
  app.add_flag("--line-protocol", line_protocol, "InfluxDB line protocol, in milliseconds, instead of CSV");
  app.add_flag("--wide", wide, "A column for each sensor, after one of dates and times");
  app.add_flag("--jitter", jitter, "Times up to 40 ms late, and a gap after one reading in a thousand");
  CLI11_PARSE(app, argc, argv);
  const Form form = wide ? Form::wide : line_protocol ? Form::line_protocol : Form::csv;
  if (steps == 0) steps = days * steps_per_day / stride;

  std::vector<Sensor> sensors;
  sensors.reserve(count);
  for (std::uint64_t number = 0; number < count; ++number) sensors.emplace_back(seed, number, stride);
  fmt::memory_buffer out;
  if (form == Form::csv) out.append(std::string_view("serial,channel,time,value,flags\n"));
  if (wide) {
    out.append(std::string_view("time"));
    for (const Sensor& sensor : sensors) out.append("," + sensor.serial());
    out.push_back('\n');
  }
  for (std::uint64_t row = 0; row < count * steps; ++row) {
    if (wide && row % count == 0) {
      const std::time_t second = (start_ms + static_cast<std::int64_t>(row / count) * stride * step_ms) / 1000;
      fmt::format_to(fmt::appender(out), "{:%F %T}", fmt::gmtime(second));
    }
    sensors[time_major || wide ? row % count : row / steps].print_reading(out, form, jitter);
    if (wide && (row + 1) % count == 0) out.push_back('\n');
    if (out.size() < 1 << 20 && row + 1 < count * steps) continue;
    if (std::fwrite(out.data(), 1, out.size(), stdout) != out.size() || std::fflush(stdout) != 0) {
      std::perror("sensor_workload");
      return 1;
    }
    out.clear();
  }
  fmt::print(stderr, "serial,count,min,max,sum\n");
  for (const Sensor& sensor : sensors) fmt::print(stderr, "{}", sensor.totals());
}
