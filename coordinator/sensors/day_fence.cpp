#include "coordinator/sensors/day_fence.h"

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"
#include "storage/sensor/day_questions.h"

namespace dendro {
namespace {

constexpr std::size_t fenced_days_at_once = 512;
constexpr std::size_t fenced_readings_at_once = 16 * piece_readings;

// For each day, the different answers of its replicas. One that lacks the day gives no bytes.
using DayAnswers = std::vector<std::vector<std::string>>;

template <class QuestionFor>
Task<Result<DayAnswers>> ask_days(Coordinator& coordinator, std::span<const DayFence> fences, const Quorums& quorums,
                                  QuestionFor question_for) {
  std::vector<Key> keys;
  std::vector<std::string> questions;
  for (const DayFence& fence : fences) {
    keys.push_back(fence.key);
    questions.push_back(question_for(fence));
  }
  DayAnswers answers(fences.size());
  const std::function<void(std::uint32_t, ReadResult)> hear = [&](std::uint32_t day, ReadResult answer) {
    if (std::ranges::count(answers[day], answer.bytes) == 0) answers[day].push_back(std::move(answer.bytes));
  };
  if (!fences.empty()) CO_TRY(co_await ask_quorum(coordinator, keys, questions, quorums, hear));
  co_return answers;
}

Result<DayPiece> united(const std::vector<DayPiece>& pieces) {
  DayPiece whole{pieces.front().span};
  for (const DayPiece& piece : pieces) {
    whole.span = common(whole.span, piece.span);
    whole.facts.merge(piece.facts);
  }
  Run all;
  for (const DayPiece& piece : pieces) {
    TRY_ASSIGN(Run run, unpack_parts(piece.parts));
    run.drop_erased(whole.facts);
    all.unite(run, 0, run.find(whole.span.to));
  }
  whole.parts = pack_parts(all);
  whole.readings = all.size();
  return whole;
}

// Adds to `lacking` the fences that some replica does not have.
Result<std::vector<ReadPiece>> pieces_in(const DayAnswers& answers, std::span<const DayFence> fences,
                                         std::vector<DayFence>& lacking) {
  std::vector<ReadPiece> read;
  for (const DayFence& fence : fences) {
    std::vector<DayPiece> pieces;
    for (const std::string& answer : answers[read.size()]) {
      DayPiece& piece = pieces.emplace_back(DayPiece{fence.span});
      if (answer.empty()) continue;
      TRY_ASSIGN(piece, decode<DayPiece>(answer, "answer of a replica"));
      if (piece.span.to <= fence.span.from) return error(Errc::corrupt, "malformed answer of a replica");
    }
    const auto lacks_it = [&](const DayPiece& piece) { return piece.facts.generation < fence.generation; };
    if (std::ranges::any_of(pieces, lacks_it)) lacking.push_back(fence);
    const bool disputed = pieces.size() > 1;
    if (disputed) {
      TRY_ASSIGN(pieces.front(), united(pieces));
    }
    read.push_back({std::move(pieces.front()), disputed});
  }
  return read;
}

}  // namespace

Task<Status> place_fences(Coordinator& coordinator, std::span<DayFence> fences, const Quorums& quorums) {
  const auto of_extent = [](const DayFence& /*fence*/) { return ask(DayQuestion::extent); };
  CO_TRY_ASSIGN(const DayAnswers answers, co_await ask_days(coordinator, fences, quorums, of_extent));
  for (std::size_t day = 0; day < fences.size(); ++day) {
    DayFence& fence = fences[day];
    fence.readings = 0;
    for (const std::string& answer : answers[day]) {
      // A day that is not there may have been reaped.
      DayExtent extent{.generation = coordinator.topology()->document().generation};
      if (!answer.empty()) {
        CO_TRY_ASSIGN(extent, decode<DayExtent>(answer, "answer of a replica"));
      }
      fence.generation = std::max(fence.generation, extent.generation + 1);
      fence.readings = std::max(fence.readings, extent.count);
    }
  }
  co_return ok;
}

Task<Status> raise_fences(Coordinator& coordinator, std::span<const DayFence> fences, const Quorums& quorums) {
  if (fences.empty()) co_return ok;
  ChangeList changes(std::string(fences.front().key.prefix()));
  for (const DayFence& fence : fences)
    changes.add(fence.key, encode_tagged(Kind::sensor_day, DayCopy{{fence.generation}}));
  Attempts attempts(coordinator);
  const Write write{.quorums = quorums, .frees_space = true};
  const auto raised = co_await replicate(coordinator, changes, write, attempts);
  if (!raised) co_return Attempts(coordinator).verdict(raised.error());
  co_return ok;
}

std::span<DayFence> round_of(std::span<DayFence> fences) {
  std::size_t count = 0;
  for (std::uint64_t readings = 0; count < std::min(fences.size(), fenced_days_at_once); ++count) {
    readings += std::min<std::uint64_t>(fences[count].readings, piece_readings);
    if (readings > fenced_readings_at_once) break;
  }
  return fences.first(count);
}

Task<Result<std::vector<ReadPiece>>> read_pieces(Coordinator& coordinator, std::span<const DayFence> fences,
                                                 const Quorums& quorums, bool raised) {
  const auto of_piece = [](const DayFence& fence) { return encode_tagged(DayQuestion::piece, fence.span); };
  for (Attempts attempts(coordinator);;) {
    CO_TRY_ASSIGN(const DayAnswers answers, co_await ask_days(coordinator, fences, quorums, of_piece));
    std::vector<DayFence> lacking;
    auto pieces = co_await offload(coordinator.loop, coordinator.workers, Pool::bulk,
                                   [&] { return pieces_in(answers, fences, lacking); });
    if (!pieces || !raised || lacking.empty()) co_return pieces;
    const Error behind = error(Errc::stale_epoch, "a replica does not keep up with the writes");
    const bool again = co_await attempts.again(behind);
    if (!again) co_return attempts.verdict(behind);
    CO_TRY(co_await raise_fences(coordinator, lacking, quorums));
  }
}

}  // namespace dendro
