#include "coordinator/sensors/sensor_erase.h"

#include <algorithm>

#include "base/text.h"
#include "coordinator/quorum/asking.h"
#include "coordinator/quorum/write.h"
#include "coordinator/sensors/day_steps.h"
#include "coordinator/sensors/fates.h"
#include "coordinator/sensors/sensor_days.h"
#include "coordinator/sensors/sensors.h"

namespace dendro {
namespace {

// Of all the readings of a page, which are written at once.
constexpr std::size_t moved_readings_max = limits::write_readings / 4;

struct FoundPiece {
  SensorKey day;
  DayPiece piece;
  std::vector<Superseded> superseded;
};

// Leaves it only the readings from before its day's present generation.
Status keep_earlier_generations(DayPiece& piece) {
  std::vector<std::string> parts;
  piece.readings = 0;
  for (std::string& part : piece.parts) {
    TRY_ASSIGN(const Run run, unpack_parts(std::span(&part, 1)));
    Run earlier;
    for (std::size_t i = 0; i < run.size(); ++i) {
      if (run.marks[i].generation < piece.facts.generation) earlier.push_back(run, i);
    }
    piece.readings += earlier.size();
    if (earlier.size() == run.size()) {
      parts.push_back(std::move(part));
    } else {
      std::ranges::move(pack_parts(earlier), std::back_inserter(parts));
    }
  }
  piece.parts = std::move(parts);
  return ok;
}

// Walks the days a page at a time, and erases each page once it has been kept and, for a move, written elsewhere.
class DayEraser {
 public:
  DayEraser(Coordinator& coordinator, const DaySelection& selection, StepLog* log, const Renaming* renamed)
      : coordinator_(coordinator),
        selection_(selection),
        span_(common(selection.span, all_time)),
        log_(log),
        renamed_(renamed),
        reads_pieces_(log != nullptr && coordinator.topology()->document().level >= 2) {}

  // Erases nothing, and gives each day its next generation.
  Task<Status> raise_generations() {
    only_raises_ = true;
    return run();
  }

  Task<Status> run() {
    if (span_.from >= span_.to) co_return ok;
    ScanSpec spec = day_scan(selection_.bucket, selection_.filter, span_, quorums_to_ask(selection_.quorums));
    spec.question = reads_pieces_ ? encode_tagged(DayQuestion::piece, span_) : ask(DayQuestion::extent);
    // With less than full pages the scan fetches nothing ahead, so the generations in a page are fresh when it is used.
    spec.page_entries = limits::page_entries / 2;
    Scan scan(coordinator_, std::move(spec));
    for (bool begun = false;; begun = log_ == nullptr || !log_->dry_run()) {
      Attempts attempts(coordinator_);
      if (begun) attempts.mark_written();
      const auto page = co_await scan.next();
      if (!page) co_return attempts.verdict(page.error());
      if (page->empty()) co_return ok;
      CO_TRY_ASSIGN(std::vector<FoundPiece> pieces, pieces_in(*page));
      const Status erased = co_await erase_page(std::move(pieces), attempts);
      if (!erased) co_return erased.error().code == Errc::conflict ? erased : attempts.verdict(erased.error());
    }
  }

 private:
  Result<std::vector<FoundPiece>> pieces_in(const std::vector<Found>& page) const {
    std::vector<FoundPiece> pieces;
    for (const Found& found : page) {
      auto day = parse_sensor_key(selection_.bucket, found.name);
      if (!day) continue;
      DayPiece piece{span_};
      if (reads_pieces_) {
        TRY_ASSIGN(piece, decode<DayPiece>(found.bytes, "answer of a replica"));
      } else {
        TRY_ASSIGN(const auto extent, decode<DayExtent>(found.bytes, "answer of a replica"));
        piece.facts.generation = extent.generation;
      }
      piece.span = common(piece.span, day->span);
      pieces.push_back({std::move(*day), std::move(piece)});
    }
    return pieces;
  }

  Task<Status> erase_page(std::vector<FoundPiece> pieces, Attempts& attempts) {
    if (renamed_ != nullptr) CO_TRY(co_await copy_page(pieces));
    if (selection_.corrects && reads_pieces_)
      CO_TRY(co_await offload(coordinator_.loop, coordinator_.workers, Pool::bulk, [&] { return supersede(pieces); }));
    ChangeList changes(Key::bucket_prefix(sensors_type, selection_.bucket));
    for (const auto& [day, piece, superseded] : pieces) {
      if (piece.span.from >= piece.span.to) continue;
      const Erase erase{piece.span, piece.facts.generation + (renamed_ == nullptr ? 1 : 0)};
      DayCopy copy{.facts = {.generation = erase.generation, .superseded = superseded}};
      if (!only_raises_) copy.facts.erases.push_back(erase);
      changes.add(header_key(selection_.bucket, day.series, day.day), encode_tagged(Kind::sensor_day, copy));
    }
    if (log_ != nullptr) CO_TRY(co_await keep_page(pieces));
    const Write write{.quorums = selection_.quorums, .frees_space = true};
    if (changes.size() > 0 && (log_ == nullptr || !log_->dry_run()))
      CO_TRY(co_await replicate(coordinator_, changes, write, attempts));
    co_return ok;
  }

  static Status supersede(std::vector<FoundPiece>& pieces) {
    for (auto& [day, piece, superseded] : pieces) {
      TRY_ASSIGN(const Run held, unpack_parts(piece.parts));
      superseded = superseded_in(piece.span, held, held, piece.facts, piece.facts.generation + 1);
    }
    return ok;
  }

  Task<Status> keep_page(std::vector<FoundPiece>& pieces) {
    DaySteps steps(*log_, selection_.bucket, 0);
    for (auto& [day, piece, superseded] : pieces) {
      if (piece.parts.empty()) continue;
      DayStep step = DayStep::before(day.series, piece);
      step.erased = std::move(piece.parts);
      if (renamed_ != nullptr) step.moved_to = (*renamed_)(day.series);
      steps.add(std::move(step), {.erased = piece.readings});
      if (steps.full()) CO_TRY(co_await steps.flush());
    }
    co_return co_await steps.flush();
  }

  // It draws the piece's span in to its readings.
  Status add_deliveries(FoundPiece& found, std::vector<Delivery>& deliveries) const {
    if (!log_->dry_run()) TRY(keep_earlier_generations(found.piece));
    TimeSpan copied{all_time.to, all_time.from};
    const SeriesName series = (*renamed_)(found.day.series);
    for (const std::string& part : found.piece.parts) {
      TRY_ASSIGN(const TimeSpan span, deliveries_of_part(series, found.piece.facts, part, deliveries));
      copied = hull(copied, span);
    }
    found.piece.span = copied;
    return ok;
  }

  Task<Status> copy_page(std::vector<FoundPiece>& pieces) {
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
  StepLog* log_;
  const Renaming* renamed_;
  bool reads_pieces_;
  bool only_raises_ = false;
};

}  // namespace

Task<Status> erase_days(Coordinator& coordinator, const DaySelection& selection, StepLog* log) {
  DayEraser eraser(coordinator, selection, log, nullptr);
  co_return co_await eraser.run();
}

Task<Status> move_days(Coordinator& coordinator, const DaySelection& selection, const Renaming& renamed, StepLog& log) {
  CO_TRY(require_level(coordinator.topology()->document(), 2, "renaming"));
  // An erase would also take the readings that came after the copy. So the days get a new generation, the writes that
  // may still have the old one are waited for, and only what is of older generations moves.
  if (!log.dry_run()) {
    DayEraser fence(coordinator, selection, nullptr, nullptr);
    CO_TRY(co_await fence.raise_generations());
    co_await sleep(coordinator.loop, coordinator.timing.request + coordinator.timing.call);
  }
  DayEraser eraser(coordinator, selection, &log, &renamed);
  co_return co_await eraser.run();
}

}  // namespace dendro
