#include "coordinator/sensors/write_step.h"

#include "base/bounded.h"
#include "coordinator/sensors/day_pieces.h"

namespace dendro {
namespace {

constexpr std::size_t days_kept_at_once = 16;

class WriteKeeper {
 public:
  WriteKeeper(Coordinator& coordinator, const std::string& bucket, StepLog& log, const Quorums& quorums,
              ChangeList* corrections)
      : coordinator_(coordinator), quorums_(quorums), steps_(log, bucket, log.tag()), corrections_(corrections) {}

  Task<Status> keep(const std::vector<WrittenDay>& days, const WriteReport& report) {
    std::vector<const WrittenDay*> removing;
    const bool can_read_pieces = coordinator_.topology()->document().level >= 2;
    for (const WrittenDay& day : days) {
      if (day.removes && can_read_pieces) {
        removing.push_back(&day);
      } else {
        steps_.add({.series = *day.series, .span = day.span}, {});
      }
    }
    const auto keep_one = [this](const WrittenDay* day) { return keep_displaced(*day); };
    CO_TRY(co_await run_bounded(coordinator_.scope, removing, days_kept_at_once, keep_one));
    const std::uint64_t changed = std::min(report.stored, report.replaced);
    steps_.count({.added = report.stored - changed, .changed = changed});
    co_return co_await steps_.flush();
  }

 private:
  Task<Status> keep_displaced(const WrittenDay& day) {
    for (TimeSpan span = day.span; span.from < span.to;) {
      CO_TRY_ASSIGN(const ReadPiece held, co_await read_piece(coordinator_, *day.key, span, quorums_));
      span.from = held.piece.span.to;
      const auto weigh = [&] { return displaced_by(day.removes.value_or(Displacement()), *day.series, held.piece); };
      CO_TRY_ASSIGN(Displaced displaced, co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, weigh));
      if (corrections_ != nullptr && !displaced.superseded.empty()) {
        const DayCopy remembered{
            {.generation = displaced.superseded.front().generation, .superseded = std::move(displaced.superseded)}};
        corrections_->add(*day.key, encode_tagged(Kind::sensor_day, remembered));
      }
      steps_.add(std::move(displaced.step), {.erased = displaced.erased});
      if (steps_.full()) CO_TRY(co_await steps_.flush());
    }
    co_return ok;
  }

  Coordinator& coordinator_;
  const Quorums& quorums_;
  DaySteps steps_;
  ChangeList* corrections_;
};

}  // namespace

Task<Status> keep_write(Coordinator& coordinator, const std::vector<WrittenDay>& days, const WriteReport& report,
                        const Quorums& quorums, StepLog& log, ChangeList* corrections) {
  if (days.empty()) co_return ok;
  WriteKeeper keeper(coordinator, std::string(days.front().key->bucket()), log, quorums, corrections);
  co_return co_await keeper.keep(days, report);
}

}  // namespace dendro
