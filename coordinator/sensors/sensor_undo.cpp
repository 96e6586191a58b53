#include "coordinator/sensors/sensor_undo.h"

#include <deque>
#include <set>

#include "base/bounded.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_pieces.h"
#include "coordinator/sensors/marks.h"

namespace dendro {
namespace {

constexpr std::size_t days_undone_at_once = 64;

// Works through a step in rounds of a few days. Each reads them, keeps what it will change, and then writes.
class ReadingsUndo {
 public:
  ReadingsUndo(Coordinator& coordinator, const std::string& bucket, const ReadingsStep& step, UndoPass pass,
               StepLog& log)
      : coordinator_(coordinator), bucket_(bucket), tag_(step.tag), pass_(pass), log_(log), steps_(log, bucket, 0) {
    for (const DayStep& day : step.days) {
      if (pass == UndoPass::put_back ? day.holds_readings() : tag_ != 0) left_.push_back({&day, day.span});
    }
  }

  Task<Status> run() {
    while (!left_.empty()) CO_TRY(co_await run_round());
    co_return ok;
  }

 private:
  struct Work {
    const DayStep* day;
    TimeSpan span;  // What is still to be done of its span.
    Key key;
    ReadPiece held;
    DayReversal reversal;
  };

  // Two changes to one day must not be worked out from the same reading of it.
  std::vector<Work> take_round() {
    std::vector<Work> round;
    for (std::set<Key> keys; !left_.empty() && round.size() < days_undone_at_once; left_.pop_front()) {
      Work& work = left_.front();
      work.key = header_key(bucket_, work.day->series, day_of(work.span.from));
      if (!keys.insert(work.key).second) break;
      round.push_back(std::move(work));
    }
    return round;
  }

  Task<Status> read(Work& work) {
    CO_TRY_ASSIGN(work.held, co_await read_piece(coordinator_, work.key, work.span, quorums_));
    co_return ok;
  }

  // What a disputed read found may be an earlier try at this undo, which has yet to reach a quorum.
  Status reverse(std::vector<Work>& round, ChangeList& changes) const {
    for (Work& work : round) {
      DayPiece& piece = work.held.piece;
      work.span.from = piece.span.to;
      if (work.held.disputed) {
        const DayCopy whole{piece.facts, {piece.parts.begin(), piece.parts.end()}};
        changes.add(work.key, encode_tagged(Kind::sensor_day, whole));
      }
      TRY_ASSIGN(work.reversal, reverse_day(*work.day, tag_, pass_, std::move(piece)));
      if (!work.reversal.copy.empty()) changes.add(work.key, work.reversal.copy);
    }
    return ok;
  }

  Task<Status> run_round() {
    std::vector<Work> round = take_round();
    Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
    const auto read_one = [this](Work& work) { return read(work); };
    CO_TRY(co_await run_bounded(coordinator_.scope, round, days_undone_at_once, read_one));
    ChangeList changes(Key::bucket_prefix(sensors_type, bucket_));
    CO_TRY(
        co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&] { return reverse(round, changes); }));
    for (Work& work : round) {
      Effect effect = work.reversal.effect;
      // A dry run finds the readings that it has made way for again in the second pass.
      if (log_.dry_run() && tag_ != 0 && pass_ == UndoPass::put_back) effect.erased = 0;
      steps_.count(effect);
      if (work.reversal.step.holds_readings()) steps_.add(std::move(work.reversal.step), {});
      if (steps_.full()) CO_TRY(co_await steps_.flush());
      if (work.span.from < work.span.to) left_.push_back({work.day, work.span});
    }
    CO_TRY(co_await steps_.flush());
    const Write write{quorums_};
    if (changes.size() > 0 && !log_.dry_run()) CO_TRY(co_await replicate(coordinator_, changes, write, attempts));
    co_return ok;
  }

  Coordinator& coordinator_;
  const std::string& bucket_;
  WriterTag tag_;
  UndoPass pass_;
  StepLog& log_;
  DaySteps steps_;
  Quorums quorums_;
  std::deque<Work> left_;
};

}  // namespace

Task<Status> undo_company_step(Coordinator& coordinator, const std::string& bucket, std::string_view step,
                               UndoPass pass, StepLog& log) {
  if (has_tag(step, CompanyStep::marks)) {
    if (pass != UndoPass::put_back) co_return ok;
    CO_TRY_ASSIGN(auto change, decode_tagged<MarksChange>(CompanyStep::marks, step, "step of an operation"));
    std::swap(change.added, change.removed);
    co_return co_await change_marks(coordinator, bucket, std::move(change), &log);
  }
  CO_TRY_ASSIGN(const auto readings, decode_tagged<ReadingsStep>(CompanyStep::readings, step, "step of an operation"));
  ReadingsUndo undo(coordinator, bucket, readings, pass, log);
  co_return co_await undo.run();
}

}  // namespace dendro
