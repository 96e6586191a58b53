// What replication knows of a value, whatever its kind.
//
// A value is a head and, when large, immutable parts. It travels as a *copy*: all of it, or any piece, in bytes that
// only its kind can read. Merging copies is commutative, associative and idempotent, so a write is just a small copy.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/msgpack.h"
#include "storage/engine/engine.h"
#include "storage/index.h"

namespace dendro {

// The first byte of every copy, update and key filter. Where one key is given values of two kinds, the greater kind
// stays.
enum class Kind : std::uint8_t { object = 1, sensor_day = 2, datatype = 3, record = 4 };

// Encodes `value` after one byte that says what it is.
template <class Tag, class T>
std::string encode_tagged(Tag tag, const T& value) {
  std::string out;
  out.reserve(128);
  out.push_back(static_cast<char>(tag));
  encode_to(out, value);
  return out;
}

template <class Tag>
bool has_tag(std::string_view bytes, Tag tag) {
  return !bytes.empty() && bytes.front() == static_cast<char>(tag);
}

template <class T, class Tag>
Result<T> decode_tagged(Tag tag, std::string_view bytes, const char* what) {
  if (!has_tag(bytes, tag)) return error(Errc::corrupt, "malformed {}", what);
  return decode<T>(bytes.substr(1), what);
}

// For a question that a scan asks of many values. It lasts until this thread decodes another of its type.
template <class T, class Tag>
Result<const T*> decode_question(Tag tag, std::string_view bytes) {
  thread_local std::string last_bytes;
  thread_local T last;
  if (bytes.empty() || bytes != last_bytes) {
    TRY_ASSIGN(last, decode_tagged<T>(tag, bytes, "question"));
    last_bytes = bytes;
  }
  return &std::as_const(last);
}

// Within one value, an id always names the same bytes.
using PartId = std::pair<std::uint64_t, std::uint64_t>;

// The parts of one value: those on disk, and those added since it was loaded.
class Parts {
 public:
  using Loader = std::function<Result<Row>(PartId)>;
  explicit Parts(Loader load) : load_(std::move(load)) {}

  // Never null: a part that is gone is Errc::not_found.
  Result<Row> get(PartId id);
  void add(PartId id, std::string bytes) { added_[id] = std::make_shared<const std::string>(std::move(bytes)); }
  // How many it has had to load.
  std::size_t reads() const { return reads_; }

 private:
  Loader load_;
  std::map<PartId, Row> added_;
  std::size_t reads_ = 0;
};

constexpr bool has_expired(std::int64_t expires, std::int64_t now) { return expires != 0 && expires <= now; }

// A reply of bounded size. If `resume` is not empty there is more, to be had by asking again with it.
struct Answer {
  std::string bytes;
  std::string resume;
};

// The replica that puts a change in order.
struct Issuer {
  // Whether it is sure to hold all that it ever ordered for the key. Its disk alone cannot say, as that may have been
  // salvaged or put back from a copy. It is sure once it has caught up with all other replicas since it started.
  enum class Past : std::uint8_t { in_doubt, unchecked, whole };

  std::uint32_t boot = 0;  // Differs each time that the node starts, or may have lost a dot that has left it.
  std::uint32_t node = 0;  // Does not.
  Past past = Past::in_doubt;
  std::size_t runs_named = limits::runs_named;

  // For a value that has a name for each of `runs` runs of its replicas: whether to go on under one from an earlier
  // run, so as to grow no further. Fails with Cause::past_unchecked if it would be worth finding out.
  Result<bool> resumes(std::size_t runs) const;
};

// What a value counts as in its bucket's usage, beside its key and its head.
struct Extent {
  std::uint64_t part_bytes = 0;
  std::uint64_t readings = 0;
  bool exists = true;  // False for what is kept only to remember a deletion.
};

// The small copies that a value has taken since it was last written whole. They live in memory and in the journal.
class Tail {
 public:
  virtual ~Tail() = default;
  // True if the copy plainly contradicts nothing, and no erase here could remove it. When in doubt, false.
  virtual bool admits(std::string_view copy) const = 0;
  // False, and nothing changes, if this copy needs a full merge.
  virtual bool absorb(std::string_view copy) = 0;
  // Of the value with all that was absorbed.
  virtual std::uint64_t digest() const = 0;
  // All that was absorbed.
  virtual std::string copy() const = 0;
  // What Value::answer would say, if the tail alone can tell.
  virtual std::optional<std::string> answer(std::string_view question) const = 0;
  virtual std::size_t memory() const = 0;
  // Of all that was absorbed.
  virtual Extent extent() const = 0;
  // Where absorb() is likely to write next, to be prefetched.
  virtual const void* end() const = 0;
};

// The remark on a copy whose writer has missed the value's generation. The store sends the key's encoded point instead.
inline constexpr std::string_view outdated_remark = "<";

// A value in memory. One whose method failed is discarded.
class Value {
 public:
  virtual ~Value() = default;

  // Equal for values of equal logical content, however they are packed. Zero for the empty value only.
  virtual std::uint64_t digest() const = 0;
  virtual std::vector<PartId> part_ids() const = 0;
  // True if it only records a deletion, and can be forgotten once every replica has it.
  virtual bool tombstone() const = 0;

  // For a tombstone: the least generation that a write must take once it has been forgotten, so that a replica which
  // still has it cannot swallow that write. Zero for a kind whose writes never reuse a name.
  virtual std::uint32_t generation() const = 0;

  // It follows from the head alone.
  virtual Extent extent() const = 0;
  // When it was last written, in nanoseconds since 1970. The memory back end evicts by this.
  virtual std::int64_t written() const { return 0; }
  // True if the last merge changed nothing that a reader sees, so that the value keeps the time of its commit.
  virtual bool merged_quietly() const { return false; }
  // True if the copy that the last update gave may reach other replicas even if this one then loses it.
  virtual bool may_leave_unsynced() const { return false; }
  // From when it counts as deleted, or zero for never. A merge has the later time of the two, or never.
  virtual std::int64_t expires() const { return 0; }
  // A copy that deletes all that this value holds, wherever it is merged, and leaves what it has not seen. Merged into
  // this value, it makes a tombstone. Empty for a kind that cannot be deleted so.
  virtual std::string erasure() const { return {}; }
  // Its entries in the bucket's indexes, in any order. They follow from the head and BucketProps::indexing alone, and a
  // merge has no entry that neither side had.
  virtual std::vector<IndexEntry> index_entries(std::string_view /*indexing*/) const { return {}; }

  // Returns what the writer of the copy should know, which is usually nothing.
  virtual Result<std::string> merge(std::string_view copy, Parts& parts) = 0;
  // Makes a change that one replica must put in order, and returns the copy that tells the others.
  virtual Result<std::string> update(std::string_view change, const Issuer& issuer, Parts& parts) = 0;
  // Tidies the parts, and returns the head to store.
  virtual Result<std::string> seal(Parts& parts) = 0;
  // Null for a kind that has no tails.
  virtual std::unique_ptr<Tail> open_tail() const = 0;

  // What another replica needs to know to send only what this one lacks.
  virtual std::string outline() const = 0;
  // A copy for a replica with that outline, which is empty if it has nothing.
  virtual Result<Answer> extract(std::string_view outline, std::string_view resume, Parts& parts) const = 0;
  // Filters or reduces. No bytes means that nothing matched.
  virtual Result<Answer> answer(std::string_view question, std::string_view resume, Parts& parts) const = 0;
};

// Picks the keys that a scan looks at by name alone, or the entries of an index by their place.
class KeyFilter {
 public:
  virtual ~KeyFilter() = default;
  // Empty if `name` is wanted. Otherwise a greater name, below which no other is wanted.
  virtual std::optional<std::string> skip(std::string_view name) = 0;
};

}  // namespace dendro
