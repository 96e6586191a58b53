// What a read asks of one stored value, whatever its kind.
#pragma once

#include <string>
#include <vector>

#include "base/msgpack.h"
#include "storage/value.h"

namespace dendro {

// What to find out about a value, beside its digest.
enum class Ask : std::uint8_t {
  digest = 0,
  // These call the Value method of that name.
  answer = 1,
  outline = 2,
  extract = 3,
  live = 4,  // live_answer, or nothing for a tombstone.
  // A byte that says whether the value is live, and then Value::erasure(). A dead one has an erasure too, because what
  // killed it may not be on a quorum.
  erasure = 5,
  expiry = 6,  // The same, but only if the value has expired.
  // As extract, but large_answer for a value that has parts or a large head. Of format level 2.
  small_copy = 7
};

inline constexpr std::string_view live_answer = "y";
inline constexpr std::string_view large_answer = "L";
// The first byte of an answer to Ask::erasure or Ask::expiry.
inline constexpr char erases_live = 1;
inline constexpr char erases_dead = 0;

struct Inquiry {
  Ask ask = Ask::digest;
  std::string_view argument;  // The question, or the outline to extract for.
  std::string_view resume;
  // A value that has expired by this time gives only its digest. Zero is before all expiry.
  std::int64_t now = 0;
  std::string_view index;  // If set, bytes that are found come as an IndexedAnswer.
  DENDRO_FIELDS(ask, argument, resume, now, index)
};

// A quorum read as of this time also finds the values that have expired.
inline constexpr std::int64_t before_all_expiry = 1;

struct IndexedAnswer {
  std::vector<std::string> terms;  // The value's, in the index that was asked about.
  std::string bytes;
  DENDRO_FIELDS(terms, bytes)
};

struct ReadResult {
  std::uint64_t digest = 0;  // Zero, with nothing else, if the key is absent.
  std::string bytes;
  std::string resume;
  DENDRO_FIELDS(digest, bytes, resume)
  bool disputed = false;  // Set by a quorum read whose replicas differed, so that what it found may be on only one.
};

// Turns the result of an inquiry with an index into a plain one, which has nothing unless the value has that term.
Status keep_if_indexed(ReadResult& result, std::string_view term);

// Inquires of the value whose head is `head_row` (empty if it has none) and whose tail has the copy `tail`.
Result<ReadResult> inspect(std::string_view head_row, std::string_view tail, const Inquiry& inquiry, Parts& parts);

}  // namespace dendro
