#include "storage/record/record_value.h"

#include <algorithm>

#include "base/bytes.h"
#include "base/hash.h"
#include "storage/record/fold.h"

namespace dendro {
namespace {

// A tally holds the sum of its replica's increments, so it may be added to only by one that knows the latest sum.
Result<std::string> own_tally_slot(const Record& record, FieldId field, const Issuer& issuer) {
  const std::int64_t base = tally_base(record, field);
  std::string of_run = tally_slot(issuer.boot, base);
  if (record.find(field, of_run) != nullptr) return of_run;
  const auto is_tally = [&](const Cell& cell) { return !cell.slot.empty() && cell.time > base; };
  TRY_ASSIGN(const bool resumes, issuer.resumes(std::ranges::count_if(record.cells_of(field), is_tally)));
  return resumes ? tally_slot(issuer.node, base) : of_run;
}

Status add_increments(Record& record, const RecordUpdate& update, const Issuer& issuer) {
  const Record state = record.as_of(end_of_time);
  const Provenance provenance{.token = update.token, .born = record.generation(), .generation = record.generation()};
  Record added;
  // After all that this replica holds, as a tally counts only if it is the last in its slot.
  const std::int64_t time = std::max(update.time, record.updated() + (record.updated() > update.time ? 1 : 0));
  for (const auto& [field, amount] : update.increments) {
    TRY_ASSIGN(std::string own_slot, own_tally_slot(record, field, issuer));
    const std::string_view slot = added.keep(std::move(own_slot));
    const Cell* const own = record.find(field, slot);
    std::int64_t total = integer_of(state.value(field)).value_or(0);
    std::int64_t tally = own == nullptr ? 0 : integer_of(own->value).value_or(0);
    if (__builtin_add_overflow(total, amount, &total) || __builtin_add_overflow(tally, amount, &tally)) {
      return error(Errc::invalid, "a counter would no longer fit in 64 bits");
    }
    const std::int64_t own_time = std::max(time, state.time_of(field) + 1);
    added.add({field, slot, own_time, update.source, added.keep(integer_value(tally)), provenance});
    added.add({written_field, {}, own_time, update.source, record.value(written_field), provenance});
    if (record.horizon >= record.updated()) added.horizon = std::max(added.horizon, own_time);
  }
  added.settle();
  TRY_ASSIGN(const Record kept, Record::parse(record.keep(added.encode())));
  record.merge(kept);
  return ok;
}

class RecordValue final : public Value {
 public:
  Status load(std::string bytes) {
    loaded_ = std::move(bytes);
    bytes_ = loaded_;
    TRY_ASSIGN(record_, Record::parse(bytes_));
    return ok;
  }

  std::uint64_t digest() const override { return bytes_.empty() ? 0 : hash64(bytes_) | 1U; }
  std::vector<PartId> part_ids() const override { return {}; }
  bool tombstone() const override { return record_.cells().empty(); }
  std::uint32_t generation() const override { return 0; }
  Extent extent() const override { return {.exists = record_.exists()}; }
  std::int64_t written() const override { return record_.updated(); }
  bool merged_quietly() const override { return merged_quietly_; }
  std::int64_t expires() const override { return record_.expires(); }

  std::string erasure() const override {
    Record nothing;
    nothing.erased = record_.latest();
    return copy_of(nothing);
  }

  std::vector<IndexEntry> index_entries(std::string_view indexing) const override {
    std::vector<IndexEntry> entries;
    if (indexing.empty() || !record_.exists()) return entries;
    const Record state = record_.as_of(end_of_time);
    for (; indexing.size() >= sizeof(FieldId); indexing.remove_prefix(sizeof(FieldId))) {
      const auto field = load_big_endian<FieldId>(indexing);
      for (const std::string_view term : terms_of(state.value(field)))
        entries.push_back({index_name(field), std::string(term)});
    }
    return entries;
  }

  Result<std::string> merge(std::string_view copy, Parts& /*parts*/) override {
    if (bytes_.empty() && has_tag(copy, Kind::record)) {  // A copy is usually what it would merge to.
      TRY(load(std::string(copy.substr(1))));
      const std::size_t cells = record_.cells().size();
      record_.settle();
      if (cells > 0 && record_.cells().size() == cells) return std::string();
    } else {
      TRY_ASSIGN(const Record theirs, record_of_copy(record_.keep(std::string(copy))));
      merge_record(theirs);
    }
    encoded_ = record_.encode();
    bytes_ = encoded_;
    return std::string();
  }

  Result<std::string> update(std::string_view change, const Issuer& issuer, Parts& /*parts*/) override {
    TRY_ASSIGN(const auto update, decode_tagged<RecordUpdate>(Kind::record, change, "update of a record"));
    TRY_ASSIGN(const Record theirs, Record::parse(update.record));
    if (update.only_new && record_.exists()) return whole_copy();
    record_.merge(theirs);
    // A deletion that has overtaken the write takes its increments too.
    if (record_.exists()) TRY(add_increments(record_, update, issuer));
    TRY(load(record_.encode()));
    return whole_copy();
  }

  Result<std::string> seal(Parts& /*parts*/) override { return std::string(bytes_); }
  std::unique_ptr<Tail> open_tail() const override { return nullptr; }
  std::string outline() const override { return {}; }

  Result<Answer> extract(std::string_view /*outline*/, std::string_view /*resume*/, Parts& /*parts*/) const override {
    return Answer{whole_copy(), {}};
  }

  Result<Answer> answer(std::string_view question, std::string_view /*resume*/, Parts& /*parts*/) const override {
    TRY_ASSIGN(std::string answer, answer_about_record(bytes_, question));
    return Answer{std::move(answer), {}};
  }

 private:
  void merge_record(const Record& theirs) {
    merged_quietly_ = record_.exists() && std::ranges::any_of(theirs.cells(), &Cell::is_repeat);
    const Record before = merged_quietly_ ? record_.as_of(end_of_time) : Record();
    record_.merge(theirs);
    merged_quietly_ = merged_quietly_ && show_the_same(before, record_.as_of(end_of_time));
  }

  std::string whole_copy() const { return std::string(1, static_cast<char>(Kind::record)).append(bytes_); }

  std::string loaded_;
  Record record_;           // Points into that, and into the copies that it keeps.
  std::string encoded_;     // After a merge.
  std::string_view bytes_;  // Whichever of the two is current.
  bool merged_quietly_ = false;
};

}  // namespace

Result<std::unique_ptr<Value>> load_record(std::string_view head) {
  auto value = std::make_unique<RecordValue>();
  TRY(value->load(std::string(head)));
  return std::unique_ptr<Value>(std::move(value));
}

Result<std::string> answer_about_record(std::string_view head, std::string_view question) {
  TRY_ASSIGN(const RecordQuestion* const asked, decode_question<RecordQuestion>(Kind::record, question));
  const std::optional<FieldChoice> needed = asked->needed_fields();
  TRY_ASSIGN(const Record record, Record::parse(head, needed ? &*needed : nullptr));
  return answer_about(record, *asked);
}

std::string copy_of(const Record& record) { return static_cast<char>(Kind::record) + record.encode(); }

Result<Record> record_of_copy(std::string_view copy) {
  if (!copy.empty() && !has_tag(copy, Kind::record)) return error(Errc::corrupt, "malformed copy of a record");
  return Record::parse(copy.substr(copy.empty() ? 0 : 1));
}

}  // namespace dendro
