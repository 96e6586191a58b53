#include "coordinator/sensors/write_step.h"

#include "coordinator/sensors/day_fence.h"

namespace dendro {
namespace {

class WriteKeeper {
 public:
  WriteKeeper(Coordinator& coordinator, const std::string& bucket, StepLog& log, const Quorums& quorums,
              ChangeList& changes)
      : coordinator_(coordinator),
        quorums_(quorums),
        dry_run_(log.dry_run()),
        steps_(log, bucket, log.tag()),
        changes_(changes) {}

  Task<Status> keep(const std::vector<WrittenDay>& days, Effect effect) {
    const bool can_read_pieces = coordinator_.topology()->document().level >= 2;
    for (const WrittenDay& day : days) {
      if (day.removes && can_read_pieces) {
        removing_.push_back(&day);
        fences_.push_back({*day.key, day.span, day.removes->fence});
      } else {
        steps_.add({.series = day.delivery->series,
                    .span = day.span,
                    .generation = day.generation,
                    .remembered = day.delivery->superseded},
                   {});
      }
    }
    while (done_ < fences_.size()) CO_TRY(co_await keep_round());
    steps_.count(effect);
    co_return co_await steps_.flush();
  }

 private:
  Task<Status> keep_round() {
    const std::span<const DayFence> round = round_of(std::span(fences_).subspan(done_));
    CO_TRY_ASSIGN(const std::vector<ReadPiece> pieces, co_await read_pieces(coordinator_, round, quorums_, !dry_run_));
    for (const ReadPiece& held : pieces) {
      const WrittenDay& day = *removing_[done_];
      DayFence fence = fences_[done_++];
      CO_TRY(co_await keep_displaced(day, held.piece));
      fence.span.from = held.piece.span.to;
      if (fence.span.from >= fence.span.to) continue;
      removing_.push_back(&day);
      fences_.push_back(std::move(fence));
    }
    co_return ok;
  }

  Task<Status> keep_displaced(const WrittenDay& day, const DayPiece& piece) {
    const auto weigh = [&] { return displaced_by(day.removes.value_or(Displacement()), day.delivery->series, piece); };
    CO_TRY_ASSIGN(Displaced displaced, co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, weigh));
    if (!displaced.superseded.empty()) {
      const DayCopy remembered{
          {.generation = displaced.superseded.front().generation, .superseded = std::move(displaced.superseded)}};
      changes_.add(*day.key, encode_tagged(Kind::sensor_day, remembered));
    }
    displaced.step.generation = day.generation;
    add_missing(displaced.step.remembered, day.delivery->superseded, piece.facts.superseded_within(all_time));
    steps_.add(std::move(displaced.step), {.erased = displaced.erased});
    if (steps_.full()) CO_TRY(co_await steps_.flush());
    co_return ok;
  }

  Coordinator& coordinator_;
  const Quorums& quorums_;
  bool dry_run_;
  DaySteps steps_;
  ChangeList& changes_;
  std::vector<const WrittenDay*> removing_;
  std::vector<DayFence> fences_;  // One for each of those.
  std::size_t done_ = 0;
};

}  // namespace

Task<Status> keep_write(Coordinator& coordinator, const std::vector<WrittenDay>& days, Effect effect,
                        const Quorums& quorums, StepLog& log, ChangeList& changes) {
  if (days.empty()) co_return ok;
  WriteKeeper keeper(coordinator, std::string(days.front().key->bucket()), log, quorums, changes);
  co_return co_await keeper.keep(days, effect);
}

}  // namespace dendro
