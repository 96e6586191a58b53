// Walking a company's series-days.
#pragma once

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/scan.h"
#include "storage/sensor/day_filter.h"
#include "storage/sensor/day_questions.h"

namespace dendro {

// It takes the name of the company's bucket. Requires a span that is not empty. Each node scans a long one on up to
// `shares` threads.
ScanSpec day_scan(const std::string& company, const SeriesFilter& filter, TimeSpan span, const Quorums& quorums,
                  std::size_t shares = 1);

// How many scans of one query run side by side on each node.
std::size_t shares_of(Coordinator& coordinator);
// That of its present incarnation.
std::string bucket_of_company(Coordinator& coordinator, const std::string& company);

// A day that gives no answer has the default.
template <class Answer>
Task<Result<std::vector<Answer>>> ask_days(Coordinator& coordinator, std::span<const Key> keys, DayQuestion what,
                                           const Quorums& quorums) {
  constexpr std::size_t days_per_read = 256;
  const std::string question = ask(what);
  const Inquiry inquiry{Ask::answer, question, {}};
  std::vector<Answer> answers(keys.size());
  for (std::size_t begin = 0; begin < keys.size(); begin += days_per_read) {
    const auto some = keys.subspan(begin, std::min(days_per_read, keys.size() - begin));
    CO_TRY_ASSIGN(const auto results, co_await read_agreed(coordinator, some, inquiry, quorums));
    for (std::size_t i = 0; i < some.size(); ++i) {
      if (results[i].bytes.empty()) continue;
      CO_TRY_ASSIGN(answers[begin + i], decode<Answer>(results[i].bytes, "answer of a replica"));
    }
  }
  co_return answers;
}

// Names the series of each key of a scan, parsing it once for all its days.
class SeriesOfKeys {
 public:
  explicit SeriesOfKeys(std::string company) : company_(std::move(company)) {}
  Result<const SeriesName*> of(std::string_view name);

 private:
  std::string company_;
  std::string prefix_;
  SeriesName series_;
};

// Calls `visit` with the series and the extent of each day that has readings, until it returns false.
using DayVisitor = std::function<bool(const SeriesName&, const DayExtent&)>;
Task<Status> for_each_day(Coordinator& coordinator, ScanSpec spec, const DayVisitor& visit);

// Whether any series of the filter has a reading on a day of the span.
Task<Result<bool>> has_readings(Coordinator& coordinator, const std::string& company, SeriesFilter filter,
                                TimeSpan span, Quorums quorums);

}  // namespace dendro
