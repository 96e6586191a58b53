#include "storage/object/object_value.h"

#include <algorithm>

#include "base/hash.h"
#include "base/limits_objects.h"

namespace dendro {
namespace {

// The actor of the tombstones that erasure() leaves. Any replica may issue its dots, as they all stand for the same.
// Clients never see such a tombstone. It keeps the first version of a repeated write hidden.
constexpr std::uint64_t eraser = 1;

// A sibling whose value, if large, is left out and kept as the parts (tag, 0), (tag, 1) and so on.
struct Version {
  Sibling sibling;
  std::uint32_t parted_bytes = 0;
  bool hides_older = false;
  DENDRO_FIELDS(sibling, parted_bytes, hides_older)

  Dot dot() const { return sibling.dot; }
  auto age() const { return std::pair(sibling.modified, sibling.tag); }
  std::size_t size() const { return sibling.content.value.size() + parted_bytes; }
  std::size_t part_count() const { return (parted_bytes + limits::part_bytes - 1) / limits::part_bytes; }
};

struct State {
  VersionVector clock;
  std::vector<Version> versions;  // Ordered by dot.
  DENDRO_FIELDS(clock, versions)

  bool holds(Dot dot) const { return std::ranges::binary_search(versions, dot, std::less{}, &Version::dot); }
  // A write that was repeated stands for its first version, which is then hidden. It is not removed, because it may
  // have replaced something; where such versions are all that is left, they show.
  bool hides_as_repeated(const Version& version) const {
    const auto repeated = [&](const Version& each) {
      return each.dot().actor != each.sibling.tag && clock.counter(each.sibling.tag) != 0;
    };
    return repeated(version) && !std::ranges::all_of(versions, repeated);
  }
  bool hides(const Version& version) const {
    const auto is_later = [&](const Version& other) {
      return other.hides_older && other.age() > version.age() && !hides_as_repeated(other);
    };
    return hides_as_repeated(version) || std::ranges::any_of(versions, is_later);
  }
  bool shows(const Version& version) const { return version.dot().actor != eraser && !hides(version); }
  bool is_live(const Version& version) const { return !version.sibling.content.deleted && !hides(version); }
  bool has_replaced(Dot dot) const { return clock.covers(dot) && !holds(dot); }
};

struct Copy {
  State state;
  std::map<PartId, std::string_view> parts;
  DENDRO_FIELDS(state, parts)
};

struct ObjectHead {
  State state;
  Dot issued;  // The last dot that this replica gave out for the key. It is never sent to another.
  DENDRO_FIELDS(state, issued)
};

Result<Copy> decode_copy(std::string_view bytes) {
  TRY_ASSIGN(Copy copy, decode_tagged<Copy>(Kind::object, bytes, "copy of an object"));
  const State& state = copy.state;
  const auto seen = [&](const Version& version) { return state.clock.covers(version.dot()); };
  const auto out_of_order = [](const Version& a, const Version& b) { return !(a.dot() < b.dot()); };
  if (state.clock.dots.empty() || !state.clock.well_formed() || !std::ranges::all_of(state.versions, seen) ||
      std::ranges::adjacent_find(state.versions, out_of_order) != state.versions.end()) {
    return error(Errc::corrupt, "a copy of an object contradicts its own clock");
  }
  return copy;
}

// Calls `take` with the id and the bytes of each part of `version`.
template <class Take>
Status for_each_part(const Copy& copy, const Version& version, Take take) {
  for (std::size_t index = 0; index < version.part_count(); ++index) {
    const auto part = copy.parts.find({version.sibling.tag, index});
    if (part == copy.parts.end()) return error(Errc::unavailable, "a copy of an object came without one of its parts");
    take(part->first, part->second);
  }
  return ok;
}

class ObjectValue final : public Value {
 public:
  explicit ObjectValue(ObjectHead head) : state_(std::move(head.state)), issued_(head.issued) {}

  std::uint64_t digest() const override {
    if (state_.clock.dots.empty()) return 0;
    std::uint64_t digest = state_.clock.dots.size();
    const auto add = [&](Dot dot) { digest = mix64(mix64(digest ^ dot.actor) + dot.counter); };
    for (const Dot dot : state_.clock.dots) add(dot);
    for (const Version& version : state_.versions) add(version.dot());
    return digest | 1U;
  }

  std::vector<PartId> part_ids() const override {
    std::vector<PartId> ids;
    for (const Version& version : state_.versions) {
      for (std::size_t index = 0; index < version.part_count(); ++index) ids.emplace_back(version.sibling.tag, index);
    }
    return ids;
  }

  bool tombstone() const override {
    return std::ranges::none_of(state_.versions, [&](const Version& version) { return state_.is_live(version); });
  }

  std::uint32_t generation() const override { return 0; }

  Extent extent() const override {
    Extent extent;
    for (const Version& version : state_.versions) extent.part_bytes += version.parted_bytes;
    return extent;
  }

  std::int64_t written() const override {
    std::int64_t latest = 0;
    for (const Version& version : state_.versions) latest = std::max(latest, version.sibling.modified);
    return latest;
  }

  bool may_leave_unsynced() const override { return may_leave_unsynced_; }

  std::int64_t expires() const override {
    std::int64_t latest = 0;
    for (const Version& version : state_.versions) {
      if (!state_.is_live(version)) continue;
      if (version.sibling.expires == 0) return 0;
      latest = std::max(latest, version.sibling.expires);
    }
    return latest;
  }

  std::string erasure() const override {
    const Dot dot{eraser, state_.clock.counter(eraser) + 1};
    Version mark{.sibling = {.dot = dot, .tag = eraser, .modified = written(), .content = {.deleted = true}}};
    Copy copy{{state_.clock, {}}, {}};
    copy.state.clock.add(mark.dot());
    copy.state.versions.push_back(std::move(mark));
    return encode_tagged(Kind::object, copy);
  }

  std::vector<IndexEntry> index_entries(std::string_view /*indexing*/) const override {
    std::vector<IndexEntry> entries;
    for (const Version& version : state_.versions) {
      const auto& own = version.sibling.content.indexes;
      if (!own.empty() && state_.is_live(version)) entries.insert(entries.end(), own.begin(), own.end());
    }
    return entries;
  }

  // A version goes only if the other side has seen its dot and no longer holds it, which means that a write replaced
  // it. One that the other side has not seen is concurrent, and stays as a sibling.
  Result<std::string> merge(std::string_view bytes, Parts& parts) override {
    TRY_ASSIGN(Copy copy, decode_copy(bytes));
    std::erase_if(state_.versions, [&](const Version& version) { return copy.state.has_replaced(version.dot()); });
    for (Version& version : copy.state.versions) {
      if (state_.clock.covers(version.dot())) continue;
      TRY(for_each_part(copy, version, [&](PartId id, std::string_view part) { parts.add(id, std::string(part)); }));
      state_.versions.push_back(std::move(version));
    }
    state_.clock.merge(copy.state.clock);
    sort_versions();

    std::vector<Dot> unseen;
    for (const Version& version : state_.versions) {
      if (!copy.state.clock.covers(version.dot())) unseen.push_back(version.dot());
    }
    return unseen.empty() ? std::string() : encode(UnseenSiblings{state_.clock, std::move(unseen)});
  }

  Result<std::string> update(std::string_view change, const Issuer& issuer, Parts& parts) override {
    TRY_ASSIGN(ObjectWrite write, decode_tagged<ObjectWrite>(Kind::object, change, "write of an object"));
    if (!write.context.well_formed()) return error(Errc::invalid, "the write's context is malformed");
    const auto unseen = [&](const Version& version) {
      return !state_.hides(version) && !write.context.covers(version.dot()) && version.sibling.tag != write.tag;
    };
    const bool refused = write.conditional && std::ranges::any_of(state_.versions, unseen);
    const bool repeat_is_here = state_.clock.counter(write.tag) != 0;
    if (!refused && !repeat_is_here) TRY(add_version(std::move(write), issuer, parts));
    return copy_for({}, parts);
  }

  Result<std::string> seal(Parts& /*parts*/) override {
    std::string head;
    MsgpackWriter writer(head);
    writer.array(2);
    write_value(writer, state_);
    write_value(writer, issued_);
    return head;
  }

  std::unique_ptr<Tail> open_tail() const override { return nullptr; }

  std::string outline() const override { return encode(state_.clock); }

  Result<Answer> extract(std::string_view outline, std::string_view /*resume*/, Parts& parts) const override {
    VersionVector seen;
    if (!outline.empty()) {
      TRY_ASSIGN(seen, decode<VersionVector>(outline, "outline of an object"));
    }
    TRY_ASSIGN(std::string copy, copy_for(seen, parts));
    return Answer{std::move(copy), {}};
  }

  Result<Answer> answer(std::string_view /*question*/, std::string_view /*resume*/, Parts& /*parts*/) const override {
    if (tombstone()) return Answer{};
    return error(Errc::conflict, "the key holds an object");
  }

 private:
  void sort_versions() { std::ranges::sort(state_.versions, std::less{}, &Version::dot); }

  Status add_version(ObjectWrite write, const Issuer& issuer, Parts& parts) {
    std::erase_if(state_.versions, [&](const Version& version) {
      return write.overwrite || write.context.covers(version.dot()) ||
             has_expired(version.sibling.expires, write.modified);
    });
    state_.clock.merge(write.context);
    if (!write.repeated) {
      TRY_ASSIGN(issued_, next_dot(state_.clock, issued_, issuer, write.tag, write.modified));
      may_leave_unsynced_ = is_hasty(issued_) && !write.conditional;
    }
    const Dot dot = write.repeated ? Dot{write.tag, 1} : issued_;
    state_.clock.add(dot);

    Version version{.sibling = {.dot = dot,
                                .tag = write.tag,
                                .modified = write.modified,
                                .content = std::move(write.content),
                                .expires = write.expires},
                    .hides_older = write.hides_older};
    std::string& value = version.sibling.content.value;
    if (value.size() > limits::inline_value_bytes) {
      version.parted_bytes = static_cast<std::uint32_t>(value.size());
      for (std::size_t index = 0; index < version.part_count(); ++index) {
        parts.add({write.tag, index}, value.substr(index * limits::part_bytes, limits::part_bytes));
      }
      value = {};
    }
    state_.versions.push_back(std::move(version));
    sort_versions();
    return check_siblings();
  }

  Status check_siblings() const {
    std::size_t bytes = 0;
    std::size_t entries = 0;
    for (const Version& version : state_.versions) {
      bytes += version.size();
      entries += version.sibling.content.indexes.size();
    }
    if (entries > limits::index_entries) {
      return error(Errc::too_large, "the key would have {} index entries, with its siblings; the limit is {}", entries,
                   limits::index_entries);
    }
    if (state_.versions.size() <= limits::siblings_max && bytes <= limits::object_bytes) return ok;
    return error(Errc::conflict,
                 "too many siblings: the key would hold {} values of {} bytes in all, and the limits are {} and {}; "
                 "read it, and write with its X-Riak-Vclock to replace them",
                 state_.versions.size(), bytes, limits::siblings_max, limits::object_bytes);
  }

  // Leaves out the parts of the siblings that `seen` covers.
  Result<std::string> copy_for(const VersionVector& seen, Parts& parts) const {
    std::vector<Row> rows;
    std::map<PartId, std::string_view> sent;
    std::size_t bytes = 256;
    for (const Version& version : state_.versions) {
      bytes += version.size();
      for (std::size_t index = 0; index < version.part_count() && !seen.covers(version.dot()); ++index) {
        TRY_ASSIGN(rows.emplace_back(), parts.get({version.sibling.tag, index}));
        sent[{version.sibling.tag, index}] = *rows.back();
      }
    }
    std::string copy;
    copy.reserve(bytes + bytes / 1024);
    copy.push_back(static_cast<char>(Kind::object));
    MsgpackWriter writer(copy);
    writer.array(2);
    write_value(writer, state_);
    write_value(writer, sent);
    return copy;
  }

  State state_;
  Dot issued_;
  bool may_leave_unsynced_ = false;
};

}  // namespace

Result<std::unique_ptr<Value>> load_object(std::string_view head) {
  ObjectHead stored;
  if (!head.empty()) {
    TRY_ASSIGN(stored, decode<ObjectHead>(head, "head of an object"));
  }
  return std::unique_ptr<Value>(std::make_unique<ObjectValue>(std::move(stored)));
}

Result<std::string> copy_of_only_write(ObjectWrite write) {
  write.repeated = true;
  Parts parts([](PartId /*id*/) -> Result<Row> { return error(Errc::not_found, "a new object has no other parts"); });
  return ObjectValue({}).update(encode_tagged(Kind::object, write), {}, parts);
}

Result<Object> object_of_copy(std::string_view bytes) {
  Object object;
  if (bytes.empty()) return object;
  TRY_ASSIGN(Copy copy, decode_copy(bytes));
  object.clock = copy.state.clock;
  for (Version& version : copy.state.versions) {
    if (!copy.state.shows(version)) continue;
    std::string& value = version.sibling.content.value;
    value.reserve(std::min(version.size(), bytes.size()));
    TRY(for_each_part(copy, version, [&](PartId /*id*/, std::string_view part) { value.append(part); }));
    object.siblings.push_back(std::move(version.sibling));
  }
  return object;
}

}  // namespace dendro
