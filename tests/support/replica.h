#pragma once

#include <doctest/doctest.h>

#include "storage/kinds.h"

namespace dendro {

// One value as a store would keep it: sealed after each change, and loaded again for the next.
class Replica {
 public:
  explicit Replica(Kind kind) : kind_(kind) {}

  template <class Change>
  Result<std::string> edit(Change change) {
    const auto value = load();
    Parts parts = open_parts();
    TRY_ASSIGN(std::string result, change(*value, parts));
    if (value->digest() == 0) return result;
    TRY_ASSIGN(head_, value->seal(parts));
    std::map<PartId, Row> kept;
    written_ += head_.size();
    for (const PartId& id : value->part_ids()) {
      TRY_ASSIGN(kept[id], parts.get(id));
      written_ += parts_.contains(id) ? 0 : kept[id]->size();
    }
    parts_ = std::move(kept);
    return result;
  }
  Result<std::string> merge(std::string_view copy) {
    return edit([&](Value& value, Parts& parts) { return value.merge(copy, parts); });
  }
  Result<std::string> update(std::string_view change, std::uint32_t boot) {
    return edit([&](Value& value, Parts& parts) { return value.update(change, {boot}, parts); });
  }
  void pull(const Replica& source) {
    if (source.digest() != 0) REQUIRE(merge(source.extract(load()->outline())));
  }

  std::unique_ptr<Value> load() const { return *load_value(kind_, head_); }
  std::uint64_t digest() const { return load()->digest(); }
  std::string extract(std::string_view outline = {}) const {
    Parts parts = open_parts();
    return load()->extract(outline, {}, parts)->bytes;
  }
  std::string answer(std::string_view question) const {
    Parts parts = open_parts();
    return load()->answer(question, {}, parts)->bytes;
  }
  std::size_t part_count() const { return parts_.size(); }
  // All that it has had to store.
  std::size_t bytes_written() const { return written_; }

 private:
  Parts open_parts() const {
    return Parts([this](PartId id) { return Result<Row>(parts_.contains(id) ? parts_.at(id) : Row()); });
  }

  Kind kind_;
  std::string head_;
  std::map<PartId, Row> parts_;
  std::size_t written_ = 0;
};

}  // namespace dendro
