#include "formats/input/counted_times.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "formats/input/cell_shapes.h"

namespace dendro {
namespace {

// What instruments count seconds from, beside 1970. GPS time and the spreadsheets' days are not among them.
constexpr std::array<unsigned, 6> epoch_years{2000, 2001, 1990, 1980, 1904, 1900};

// The unit in a name such as "Time [ms]" or "elapsed_min". Zero if there is none.
Nanos unit_named_in(const Column& column) {
  for (const std::string& word : words_of(column.name + ' ' + column.unit)) {
    if (named_one_of(word, {"s", "sec", "secs", "second", "seconds"})) return nanos_per_second;
    if (named_one_of(word, {"ms", "msec", "millis", "milliseconds"})) return 1'000'000;
    if (named_one_of(word, {"us", "µs", "microseconds"})) return 1000;
    if (named_one_of(word, {"min", "mins", "minutes"})) return nanos_per_hour / 60;
    if (named_one_of(word, {"h", "hr", "hrs", "hours"})) return nanos_per_hour;
    if (named_one_of(word, {"d", "days"})) return nanos_per_day;
  }
  return named_one_of(column.name, {"xvalue"}) ? nanos_per_second : 0;
}

class OriginFinder {
 public:
  OriginFinder(const FoundTable& table, const PreambleFacts& facts, Layout& layout)
      : layout_(layout), options_(layout.options), start_(facts.start), column_(layout.columns[table.time_column]) {
    std::optional<Nanos> last_clock;
    table.sample([&](Cells cells) {
      const std::string_view cell = cells[table.time_column];
      if (example_.empty() && (is_number(cell) || whole_clock(cell))) example_ = cell;
      const auto clock = whole_clock(cell);
      if (clock) clock_turns_back_ = clock->since_midnight < std::exchange(last_clock, clock->since_midnight);
      return example_.empty() || (clock && !clock_turns_back_);
    });
    first_ = whole_value(example_, example_.find(',') == std::string::npos ? '.' : ',').value_or(0);
  }

  Status run() {
    if (clock_turns_back_) {
      return error(Errc::invalid,
                   "times such as {} have no date, and turn back: add the dates, or make a file of each day",
                   in_quotes(example_));
    }
    const bool may_be_days = first_ >= 20'000 && first_ < 80'000;  // From 1954 to 2119.
    if (options_.start) {
      count_from({*options_.start}, time_text(*options_.start));
    } else if (options_.spreadsheet_epoch &&
               (options_.epoch_unit == nanos_per_day || (options_.epoch_unit == 0 && may_be_days))) {
      options_.epoch_unit = nanos_per_day;
      layout_.origin = {*options_.spreadsheet_epoch, true};
      layout_.notices.emplace_back("times are read as a spreadsheet's counts of days");
    } else if (start_) {
      hold_against_start(*start_);
    } else if (options_.epoch_unit == 0) {
      ask(may_be_days);
    }
    return ok;
  }

 private:
  void count_from(CountOrigin origin, std::string_view text) {
    if (options_.epoch_unit == 0) options_.epoch_unit = unit_named_in(column_);
    if (options_.epoch_unit == 0) options_.epoch_unit = nanos_per_second;
    layout_.origin = origin;
    layout_.notices.push_back(
        fmt::format("times count from {}, in steps of {} s", text, seconds_text(options_.epoch_unit)));
  }

  void hold_against_start(const StatedStart& start) {
    const bool knows_unit = options_.epoch_unit != 0 || unit_named_in(column_) != 0 || whole_clock(example_);
    const Nanos unit = options_.epoch_unit != 0 ? options_.epoch_unit : std::max<Nanos>(unit_named_in(column_), 1);
    const double length = first_ * static_cast<double>(knows_unit ? unit : nanos_per_second);
    const auto days_after_start = [&](Nanos origin) {
      return (static_cast<double>(origin) + length - static_cast<double>(start.earliest)) / nanos_per_day;
    };
    if (std::fabs(days_after_start(0)) <= 2 && options_.epoch_unit != 0) return;
    for (const unsigned year : epoch_years) {
      const Nanos origin = day_of_date(year, 1, 1).value_or(0) * nanos_per_day;
      if (std::fabs(days_after_start(origin)) <= 2) return count_from({origin, true}, std::to_string(year));
    }
    constexpr double years_of_logging = 5;
    if (options_.epoch_unit != 0 && days_after_start(0) > 0 && days_after_start(0) < years_of_logging * 366) return;
    // A clock that does not begin at zero may give the time of day.
    const auto clock = whole_clock(example_);
    const bool begins_at_start = length < nanos_per_day && (!clock || clock->since_midnight < nanos_per_hour / 60);
    if (begins_at_start && knows_unit && start.time && !layout_.epoch_unit_inferred)
      return count_from(*start.time, in_quotes(start.text));
    layout_.ask(
        "start", "TIME",
        fmt::format("the file says that it starts at {}, and its first time is {}: say what that counts from "
                    "with {}, and give its unit with {} unless it is seconds",
                    in_quotes(start.text), in_quotes(example_), options_.spelt("start"), options_.spelt("time_unit")));
  }

  void ask(bool may_be_days) {
    layout_.ask(may_be_days ? "time_unit" : "start", may_be_days ? "UNIT" : "TIME",
                fmt::format("the time {} is no date from 1980 to 2099 in any unit: say what it counts from with {}, or "
                            "give its unit with {} if it counts from 1970{}",
                            in_quotes(example_), options_.spelt("start"), options_.spelt("time_unit"),
                            may_be_days ? " or, as excel, is a spreadsheet's date" : ""));
  }

  Layout& layout_;
  ReadOptions& options_;
  const std::optional<StatedStart>& start_;
  const Column& column_;
  std::string example_;
  double first_ = 0;
  bool clock_turns_back_ = false;
};

}  // namespace

Status settle_origin(const FoundTable& table, const PreambleFacts& facts, Layout& layout) {
  return OriginFinder(table, facts, layout).run();
}

}  // namespace dendro
