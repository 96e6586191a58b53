#include "storage/sensor/day_piece.h"

#include "base/limits.h"
#include "storage/sensor/day_questions.h"

namespace dendro {
namespace {

Status add_to_piece(DayPiece& piece, const ChunkEntry& chunk, Parts& parts) {
  if (piece.span.covers(chunk.span)) {
    TRY_ASSIGN(const Row part, parts.get(chunk.id()));
    piece.parts.push_back(*part);
    piece.readings += chunk.count();
    return ok;
  }
  Run run;
  TRY(chunk.load(parts, run));
  const std::size_t begin = run.find(piece.span.from);
  const std::size_t end = run.find(piece.span.to);
  if (begin >= end) return ok;
  piece.parts.push_back(pack_run(run, begin, end));
  piece.readings += end - begin;
  return ok;
}

}  // namespace

Result<Answer> cut_piece(const Day& day, TimeSpan span, std::string_view resume, Parts& parts) {
  TRY_ASSIGN(const Nanos from, decode_resume(resume));
  DayPiece piece{{std::max(span.from, from), span.to}, day.facts};
  std::size_t bytes = 0;
  for (const ChunkEntry& chunk : day.within(piece.span)) {
    if (piece.readings >= piece_readings || bytes >= limits::answer_bytes ||
        piece.parts.size() >= limits::answer_parts) {
      piece.span.to = chunk.span.from;
      return Answer{encode(piece), encode_resume(chunk.span.from)};
    }
    TRY(add_to_piece(piece, chunk, parts));
    bytes += piece.parts.empty() ? 0 : piece.parts.back().size();
  }
  return Answer{encode(piece), {}};
}

}  // namespace dendro
