#include "storage/store/inquiry.h"

#include <algorithm>

#include "storage/kinds.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

// An outline begins with its kind, and one of another kind counts as none.
Result<Answer> ask_value(const Value& value, Kind kind, const Inquiry& inquiry, Parts& parts) {
  switch (inquiry.ask) {
    case Ask::digest:
      return Answer{};
    case Ask::answer:
      return value.answer(inquiry.argument, inquiry.resume, parts);
    case Ask::outline:
      return Answer{static_cast<char>(kind) + value.outline(), {}};
    case Ask::extract:
    case Ask::small_copy:
      return value.extract(has_tag(inquiry.argument, kind) ? inquiry.argument.substr(1) : "", inquiry.resume, parts);
    case Ask::live:
      return Answer{std::string(value.tombstone() ? "" : live_answer), {}};
    case Ask::erasure:
    case Ask::expiry:
      if (const std::string copy = value.erasure(); !copy.empty()) {
        const bool dead = value.tombstone() || has_expired(value.expires(), inquiry.now);
        return Answer{(dead ? erases_dead : erases_live) + copy, {}};
      }
      return Answer{};
  }
  return error(Errc::invalid, "a node asked what no value can answer");
}

// Whether the inquiry gets only the digest of a value that has, or has not, expired.
bool is_hidden_from(Ask ask, bool expired) {
  if (ask == Ask::erasure) return false;
  if (ask == Ask::expiry) return !expired;
  return expired;
}

}  // namespace

Result<ReadResult> inspect(std::string_view head_row, std::string_view tail, const Inquiry& inquiry, Parts& parts) {
  if (head_row.empty() && tail.empty()) return ReadResult{};
  layout::Head head;
  if (head_row.empty()) {
    head.kind = static_cast<Kind>(tail.front());
  } else {
    TRY_ASSIGN(head, layout::decode_head(head_row));
  }
  const bool hidden = is_hidden_from(inquiry.ask, has_expired(head.expires, inquiry.now));
  if (tail.empty() && (inquiry.ask == Ask::digest || hidden)) return ReadResult{head.digest, {}, {}};
  if (tail.empty() && inquiry.ask == Ask::live && inquiry.index.empty()) {
    return ReadResult{head.digest, std::string(head.tombstone ? "" : live_answer), {}};
  }

  if (tail.empty() && inquiry.ask == Ask::answer && inquiry.index.empty()) {
    if (auto answer = answer_unloaded(head.kind, head.body, inquiry.argument)) {
      TRY(*answer);
      return ReadResult{head.digest, std::move(**answer), {}};
    }
  }

  TRY_ASSIGN(const auto value, layout::load_with_part(head, parts));
  if (inquiry.ask == Ask::small_copy && (head.body.size() > limits::inline_value_bytes || !value->part_ids().empty()))
    return ReadResult{head.digest, std::string(large_answer), {}};
  if (!tail.empty()) {
    TRY(value->merge(tail, parts));
    head.digest = value->digest();
  }
  TRY_ASSIGN(Answer answer, ask_value(*value, head.kind, inquiry, parts));
  if (!inquiry.index.empty() && !answer.bytes.empty()) {
    IndexedAnswer indexed{{}, std::move(answer.bytes)};
    for (IndexEntry& entry : value->index_entries(head.indexing)) {
      if (entry.index == inquiry.index && !value->tombstone()) indexed.terms.push_back(std::move(entry.term));
    }
    answer.bytes = encode(indexed);
  }
  return ReadResult{head.digest, std::move(answer.bytes), std::move(answer.resume)};
}

Status keep_if_indexed(ReadResult& result, std::string_view term) {
  if (result.bytes.empty()) return ok;
  TRY_ASSIGN(IndexedAnswer answer, decode<IndexedAnswer>(result.bytes, "answer about an index"));
  result.bytes = std::move(answer.bytes);
  if (std::ranges::count(answer.terms, term) == 0) result = {result.digest, {}, {}};
  return ok;
}

}  // namespace dendro
