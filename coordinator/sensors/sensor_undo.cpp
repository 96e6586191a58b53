#include "coordinator/sensors/sensor_undo.h"

#include <deque>
#include <set>

#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_fence.h"
#include "coordinator/sensors/descriptions.h"
#include "coordinator/sensors/marks.h"

namespace dendro {
namespace {

constexpr std::size_t days_undone_at_once = 256;

// Works through a step in rounds of a few days. Each fences and reads them, keeps what it will change, and then writes.
class ReadingsUndo {
 public:
  ReadingsUndo(Coordinator& coordinator, const std::string& bucket, const ReadingsStep& step, UndoPass pass,
               StepLog& log)
      : coordinator_(coordinator), bucket_(bucket), tag_(step.tag), pass_(pass), log_(log), steps_(log, bucket, 0) {
    for (const DayStep& day : step.days) {
      if (pass == UndoPass::put_back ? day.has_to_put_back() : tag_ != 0) left_.push_back({&day, day.span});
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
    DayReversal reversal;
  };

  // For the first days that are left. Two changes to one day must not be worked out from the same reading of it.
  std::vector<DayFence> next_fences() const {
    std::vector<DayFence> fences;
    for (std::set<Key> keys; const Work& work : left_) {
      Key key = header_key(bucket_, work.day->series, day_of(work.span.from));
      if (fences.size() == days_undone_at_once || !keys.insert(key).second) break;
      fences.push_back({std::move(key), work.span, work.day->generation + 1});
    }
    return fences;
  }

  // What a disputed read found may be an earlier try at this undo, which has yet to reach a quorum.
  Status reverse(Work& work, const DayFence& fence, ReadPiece held, ChangeList& changes) const {
    DayPiece& piece = held.piece;
    work.span.from = piece.span.to;
    if (held.disputed) {
      const DayCopy whole{piece.facts, {piece.parts.begin(), piece.parts.end()}};
      changes.add(fence.key, encode_tagged(Kind::sensor_day, whole));
    }
    TRY_ASSIGN(work.reversal, reverse_day(*work.day, tag_, pass_, std::move(piece), fence.generation));
    if (!work.reversal.copy.empty()) changes.add(fence.key, work.reversal.copy);
    return ok;
  }

  Task<Status> run_round() {
    Attempts attempts(coordinator_);  // What the replicas say is good for no longer than a request may take.
    std::vector<DayFence> next = next_fences();
    CO_TRY(co_await place_fences(coordinator_, next, quorums_));
    const std::span<const DayFence> fences = round_of(next);
    if (!log_.dry_run()) CO_TRY(co_await raise_fences(coordinator_, fences, quorums_));
    CO_TRY_ASSIGN(std::vector<ReadPiece> pieces, co_await read_pieces(coordinator_, fences, quorums_, !log_.dry_run()));
    std::vector<Work> round;
    for (; round.size() < fences.size(); left_.pop_front()) round.push_back(std::move(left_.front()));
    ChangeList changes(Key::bucket_prefix(sensors_type, bucket_));
    CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&]() -> Status {
      for (std::size_t i = 0; i < round.size(); ++i) TRY(reverse(round[i], fences[i], std::move(pieces[i]), changes));
      return ok;
    }));
    for (Work& work : round) {
      Effect effect = work.reversal.effect;
      // A dry run finds the readings that it has made way for again in the second pass.
      if (log_.dry_run() && tag_ != 0 && pass_ == UndoPass::put_back) effect.erased = 0;
      steps_.count(effect);
      if (work.reversal.step.has_to_put_back()) steps_.add(std::move(work.reversal.step), {});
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
    std::swap(change.added_profiles, change.removed_profiles);
    co_return co_await change_marks(coordinator, bucket, std::move(change), &log);
  }
  if (has_tag(step, CompanyStep::descriptions)) {
    if (pass != UndoPass::put_back) co_return ok;
    CO_TRY_ASSIGN(auto changes, decode_tagged<std::vector<DescriptionChange>>(CompanyStep::descriptions, step,
                                                                              "step of an operation"));
    for (DescriptionChange& change : changes) std::swap(change.before, change.after);
    const Descriptions descriptions(coordinator, bucket);
    co_return co_await descriptions.change(std::move(changes), &log);
  }
  CO_TRY_ASSIGN(const auto readings, decode_tagged<ReadingsStep>(CompanyStep::readings, step, "step of an operation"));
  ReadingsUndo undo(coordinator, bucket, readings, pass, log);
  co_return co_await undo.run();
}

}  // namespace dendro
