#include "coordinator/sensors/sensor_erase.h"

#include <algorithm>

#include "base/text.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_fence.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/fates.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {
namespace {

// Of all the readings of a round, which are written at once.
constexpr std::size_t moved_readings_max = limits::write_readings / 4;

struct FoundPiece {
  SeriesName series;
  DayFence fence;
  DayPiece piece;
  std::vector<Superseded> superseded;
};

// Leaves it only the readings that are below its fence.
Status keep_fenced(FoundPiece& found) {
  const auto is_fenced = [&](const auto& marked) { return marked.second.generation < found.fence.generation; };
  DayPiece& piece = found.piece;
  for (std::string& part : std::exchange(piece.parts, {})) {
    TRY_ASSIGN(const PackedRun packed, decode<PackedRun>(part, "part of a sensor day"));
    if (std::ranges::all_of(packed.marks, is_fenced)) {
      piece.parts.push_back(std::move(part));
      continue;
    }
    TRY_ASSIGN(const Run run, unpack_parts(std::span(&part, 1)));
    Run fenced;
    run.marks.for_each(0, run.size(), [&](std::size_t begin, std::size_t end, const Mark& mark) {
      if (mark.generation < found.fence.generation) fenced.append(run, begin, end);
    });
    piece.readings -= run.size() - fenced.size();
    std::ranges::move(pack_parts(fenced), std::back_inserter(piece.parts));
  }
  return ok;
}

// Walks the days in rounds, and erases each once it has been kept and, for a move, written elsewhere.
class DayEraser {
 public:
  DayEraser(Coordinator& coordinator, const DaySelection& selection, StepLog* log, const Renaming* renamed)
      : coordinator_(coordinator),
        selection_(selection),
        span_(common(selection.span, all_time)),
        asking_(quorums_to_ask(selection.quorums)),
        log_(log),
        dry_run_(log != nullptr && log->dry_run()),
        renamed_(renamed) {}

  Task<Status> run() {
    if (span_.from >= span_.to) co_return ok;
    ScanSpec spec = day_scan(selection_.bucket, selection_.filter, span_, asking_);
    spec.question = ask(DayQuestion::extent);
    // With less than full pages the scan fetches nothing ahead, so the generations in a page are fresh when it is used.
    spec.page_entries = limits::page_entries / 2;
    Scan scan(coordinator_, std::move(spec));
    for (bool begun = false;; begun = !dry_run_) {
      Attempts attempts(coordinator_);
      if (begun) attempts.mark_written();
      if (fences_.empty()) {
        const auto page = co_await scan.next();
        if (!page) co_return attempts.verdict(page.error());
        if (page->empty()) co_return ok;
        CO_TRY(add_days(*page));
      }
      const Status erased = co_await erase_round(attempts);
      if (!erased) co_return erased.error().code == Errc::conflict ? erased : attempts.verdict(erased.error());
    }
  }

 private:
  Status add_days(const std::vector<Found>& page) {
    for (const Found& found : page) {
      auto day = parse_sensor_key(selection_.bucket, found.name);
      if (!day || !day->span.overlaps(span_)) continue;
      TRY_ASSIGN(const auto extent, decode<DayExtent>(found.bytes, "answer of a replica"));
      fences_.push_back({header_key(selection_.bucket, day->series, day->day), common(span_, day->span),
                         extent.generation + 1, extent.count});
      series_.push_back(std::move(day->series));
    }
    return ok;
  }

  // Takes a round of the days, and leaves behind them what a piece does not reach.
  Task<Result<std::vector<FoundPiece>>> take_round(bool with_readings) {
    const std::span<const DayFence> round = with_readings ? round_of(fences_) : fences_;
    std::vector<ReadPiece> read;
    if (with_readings && !dry_run_) CO_TRY(co_await raise_fences(coordinator_, round, selection_.quorums));
    if (with_readings) {
      CO_TRY_ASSIGN(read, co_await read_pieces(coordinator_, round, asking_, !dry_run_));
    }
    std::vector<FoundPiece> pieces;
    for (std::size_t i = 0; i < round.size(); ++i)
      pieces.push_back({series_[i], round[i], with_readings ? std::move(read[i].piece) : DayPiece{round[i].span}});
    fences_.erase(fences_.begin(), fences_.begin() + std::ssize(pieces));
    series_.erase(series_.begin(), series_.begin() + std::ssize(pieces));
    for (const FoundPiece& found : pieces) {
      if (found.piece.span.to >= found.fence.span.to) continue;
      fences_.emplace_back(found.fence).span.from = found.piece.span.to;
      series_.push_back(found.series);
    }
    co_return pieces;
  }

  Task<Status> erase_round(Attempts& attempts) {
    const bool keeps = log_ != nullptr && coordinator_.topology()->document().level >= 2;
    CO_TRY_ASSIGN(std::vector<FoundPiece> pieces, co_await take_round(keeps));
    if (keeps)
      CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&] { return weigh(pieces); }));
    if (renamed_ != nullptr) CO_TRY(co_await copy_round(pieces));
    ChangeList changes(Key::bucket_prefix(sensors_type, selection_.bucket));
    for (const auto& [series, fence, piece, superseded] : pieces) {
      if (piece.span.from >= piece.span.to) continue;
      const DayCopy copy{
          {.generation = fence.generation, .erases = {{piece.span, fence.generation}}, .superseded = superseded}};
      changes.add(fence.key, encode_tagged(Kind::sensor_day, copy));
    }
    if (keeps) CO_TRY(co_await keep_round(pieces));
    const Write write{.quorums = selection_.quorums, .frees_space = true};
    if (changes.size() > 0 && !dry_run_) CO_TRY(co_await replicate(coordinator_, changes, write, attempts));
    co_return ok;
  }

  Status weigh(std::vector<FoundPiece>& pieces) const {
    for (FoundPiece& found : pieces) {
      TRY(keep_fenced(found));
      if (!selection_.corrects) continue;
      TRY_ASSIGN(const Run held, unpack_parts(found.piece.parts));
      found.superseded = superseded_in(found.piece.span, held, held, found.piece.facts, found.fence.generation);
    }
    return ok;
  }

  Task<Status> keep_round(std::vector<FoundPiece>& pieces) {
    DaySteps steps(*log_, selection_.bucket, 0);
    for (auto& [series, fence, piece, superseded] : pieces) {
      DayStep step = DayStep::before(series, piece);
      step.erased = std::move(piece.parts);
      step.note_superseded(piece.span, piece.facts, superseded);
      if (!step.has_to_put_back()) continue;
      if (renamed_ != nullptr) step.moved_to = (*renamed_)(series);
      steps.add(std::move(step), {.erased = piece.readings});
      if (steps.full()) CO_TRY(co_await steps.flush());
    }
    co_return co_await steps.flush();
  }

  // It draws the piece's span in to its readings.
  Status add_deliveries(FoundPiece& found, std::vector<Delivery>& deliveries) const {
    TimeSpan copied{all_time.to, all_time.from};
    const SeriesName series = (*renamed_)(found.series);
    for (const std::string& part : found.piece.parts) {
      TRY_ASSIGN(const TimeSpan span, deliveries_of_part(series, found.piece.facts, part, deliveries));
      copied = hull(copied, span);
    }
    found.piece.span = copied;
    return ok;
  }

  Task<Status> copy_round(std::vector<FoundPiece>& pieces) {
    const std::string company(company_of(selection_.bucket));
    for (auto next = pieces.begin(); next != pieces.end();) {
      std::vector<Delivery> deliveries;
      const auto gather = [&]() -> Status {
        for (std::size_t readings = 0; next != pieces.end() && readings < moved_readings_max; ++next) {
          readings += next->piece.readings;
          TRY(add_deliveries(*next, deliveries));
        }
        return ok;
      };
      CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, gather));
      std::vector<SeriesName> names;
      names.reserve(deliveries.size());
      for (const Delivery& delivery : deliveries) names.push_back(delivery.series);
      CO_TRY_ASSIGN(const WriteReport written,
                    co_await Sensors(coordinator_)
                        .write(company, std::move(deliveries), selection_.quorums, OnConflict::move, log_));
      if (written.conflicts.empty()) continue;
      const Conflict& first = written.conflicts.front();
      co_return error(Errc::conflict,
                      "{} {} has other values at the same instants, the first on {}: erase one or the other",
                      in_quotes(names[first.delivery].serial), in_quotes(names[first.delivery].channel),
                      date_text(day_of(first.time)));
    }
    co_return ok;
  }

  Coordinator& coordinator_;
  const DaySelection& selection_;
  TimeSpan span_;
  Quorums asking_;
  StepLog* log_;
  bool dry_run_;
  const Renaming* renamed_;
  std::vector<DayFence> fences_;    // Of the days of the last page that are left,
  std::vector<SeriesName> series_;  // and their series.
};

}  // namespace

Task<Status> erase_days(Coordinator& coordinator, const DaySelection& selection, StepLog* log) {
  DayEraser eraser(coordinator, selection, log, nullptr);
  co_return co_await eraser.run();
}

Task<Status> move_days(Coordinator& coordinator, const DaySelection& selection, const Renaming& renamed, StepLog& log) {
  CO_TRY(require_level(coordinator.topology()->document(), 2, "renaming"));
  DayEraser eraser(coordinator, selection, &log, &renamed);
  co_return co_await eraser.run();
}

}  // namespace dendro
