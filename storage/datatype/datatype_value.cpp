#include "storage/datatype/datatype_value.h"

#include <algorithm>

#include "base/limits.h"

namespace dendro {
namespace {

constexpr Kind kind = Kind::datatype;

Lifetime lifetime_of(const DotMap& map) {
  std::optional<Lifetime> all;
  for (const Entry& root : map.entries().roots()) {
    const auto decoded = decode<Lifetime>(root.payload, "lifetime");
    const Lifetime own = decoded ? *decoded : Lifetime{};
    const bool ends = own.expires != 0 && (!all || all->expires != 0);
    all = {std::max(own.written, all ? all->written : 0), ends ? std::max(own.expires, all ? all->expires : 0) : 0};
  }
  return all.value_or(Lifetime{});
}

Status merge_into(DotMap& map, std::string_view bytes, Parts& parts) {
  TRY_ASSIGN(const auto copy, decode_tagged<DotMapCopy>(kind, bytes, "copy of a data type"));
  return map.merge(copy, parts);
}

class DatatypeValue final : public Value {
 public:
  explicit DatatypeValue(DotMap map) : map_(std::move(map)) {}

  std::uint64_t digest() const override { return digest_of(map_.clock()); }
  std::vector<PartId> part_ids() const override { return map_.entries().part_ids(); }
  bool tombstone() const override { return map_.entries().roots().empty(); }
  std::uint32_t generation() const override { return 0; }
  Extent extent() const override { return {.part_bytes = map_.entries().paged_bytes()}; }
  std::int64_t written() const override { return lifetime_of(map_).written; }
  std::int64_t expires() const override { return lifetime_of(map_).expires; }
  std::string erasure() const override { return encode_tagged(kind, map_.erasure()); }

  Result<std::string> merge(std::string_view bytes, Parts& parts) override {
    TRY(merge_into(map_, bytes, parts));
    return std::string();
  }

  Result<std::string> update(std::string_view change, const Issuer& issuer, Parts& parts) override {
    TRY_ASSIGN(const auto update, decode_tagged<DatatypeUpdate>(kind, change, "update of a data type"));
    DatatypeOutcome outcome;
    if (!map_.clock().covers(update.known)) return encode(outcome);
    const std::size_t bytes_before = map_.entries().bytes();
    TRY_ASSIGN(const VersionVector base, map_.begin(issuer, update.random, update.lifetime.written));
    TRY(renew(update.lifetime, parts));
    TRY_ASSIGN(outcome.popped, carry_out(update.operation, update.lifetime.written, map_, parts));
    if (const std::size_t bytes = map_.entries().bytes(); bytes > std::max(bytes_before, limits::object_bytes)) {
      return error(Errc::too_large, "the value would take {} bytes; the limit is {}", bytes, limits::object_bytes);
    }
    TRY_ASSIGN(const DotMapCopy copy, map_.copy_for(base, parts));
    outcome.copy = encode_tagged(kind, copy);
    if (update.wants_contents) {
      TRY_ASSIGN(outcome.contents, read_contents(map_, update.range, parts));
    }
    return encode(outcome);
  }

  Result<std::string> seal(Parts& parts) override {
    TRY_ASSIGN(const DotMap::Stored stored, map_.seal(parts));
    return encode(stored);
  }

  std::unique_ptr<Tail> open_tail() const override { return nullptr; }
  std::string outline() const override { return encode(map_.clock()); }

  Result<Answer> extract(std::string_view outline, std::string_view /*resume*/, Parts& parts) const override {
    VersionVector theirs;
    if (!outline.empty()) {
      TRY_ASSIGN(theirs, decode<VersionVector>(outline, "outline of a data type"));
    }
    TRY_ASSIGN(const DotMapCopy copy, map_.copy_for(theirs, parts));
    return Answer{encode_tagged(kind, copy), {}};
  }

  Result<Answer> answer(std::string_view question, std::string_view /*resume*/, Parts& parts) const override {
    TRY_ASSIGN(const auto range, decode_tagged<std::optional<ItemRange>>(kind, question, "question to a data type"));
    if (tombstone()) return Answer{};
    TRY_ASSIGN(const Contents contents, read_contents(map_, range, parts));
    return Answer{encode(contents), {}};
  }

 private:
  // Gives the value this lifetime in place of all others, and empties it first if it has expired.
  Status renew(Lifetime lifetime, Parts& parts) {
    const auto others = [&](const Entry& root) { return root.dot.actor != map_.dot().actor; };
    if (const std::int64_t end = expires(); end != 0 && end <= lifetime.written) {
      TRY(map_.remove({}, map_.clock(), parts));
    } else if (std::ranges::any_of(map_.entries().roots(), others)) {
      TRY(map_.remove(PathRange::only({}), map_.clock(), parts));
    }
    map_.put({}, encode(lifetime));
    return ok;
  }

  DotMap map_;
};

}  // namespace

Result<std::unique_ptr<Value>> load_datatype(std::string_view head) {
  DotMap::Stored stored;
  if (!head.empty()) {
    TRY_ASSIGN(stored, decode<DotMap::Stored>(head, "head of a data type"));
  }
  TRY_ASSIGN(DotMap map, DotMap::load(std::move(stored)));
  return std::unique_ptr<Value>(std::make_unique<DatatypeValue>(std::move(map)));
}

Result<std::optional<std::pair<Contents, Lifetime>>> contents_of_copy(std::string_view copy) {
  TRY_ASSIGN(DotMap map, DotMap::load({}));
  Parts none({});
  TRY(merge_into(map, copy, none));
  if (map.entries().roots().empty()) return std::optional<std::pair<Contents, Lifetime>>();
  TRY_ASSIGN(Contents contents, read_contents(map, std::nullopt, none));
  return std::optional(std::pair(std::move(contents), lifetime_of(map)));
}

}  // namespace dendro
