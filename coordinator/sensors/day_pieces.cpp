#include "coordinator/sensors/day_pieces.h"

#include "coordinator/quorum/read.h"
#include "storage/sensor/day_questions.h"

namespace dendro {

Task<Result<ReadPiece>> read_piece(Coordinator& coordinator, const Key& day, TimeSpan span, const Quorums& quorums) {
  const std::string question = encode_tagged(DayQuestion::piece, span);
  const Inquiry inquiry{Ask::answer, question, {}};
  CO_TRY_ASSIGN(const auto answers, co_await read_agreed(coordinator, std::span(&day, 1), inquiry, quorums));
  ReadPiece read{{span, {.generation = coordinator.topology()->document().generation}}, answers.front().disputed};
  if (!answers.front().bytes.empty()) {
    CO_TRY_ASSIGN(read.piece, decode<DayPiece>(answers.front().bytes, "answer of a replica"));
  }
  if (read.piece.span.to <= span.from) co_return error(Errc::corrupt, "malformed answer of a replica");
  co_return read;
}

}  // namespace dendro
