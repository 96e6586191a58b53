#pragma once

#include <string>

#include "storage/store/changes.h"
#include "vnode/messages.h"

namespace dendro {

// Copies for keys of one bucket, ready to be sent.
class ChangeList {
 public:
  explicit ChangeList(std::string bucket) : bucket_(std::move(bucket)) {}

  void add(const Key& key, std::string_view copy) {
    append_change(bytes_, key.bytes(), copy);
    note(key.point());
  }
  void add(const ChangeList& other, std::size_t index) {
    bytes_.append(other.change(index));
    note(other.points_[index]);
  }
  void reserve(std::size_t bytes) { bytes_.reserve(bytes); }

  std::size_t size() const { return points_.size(); }
  // A Key::prefix().
  const std::string& bucket() const { return bucket_; }
  std::span<const std::uint64_t> points() const { return {points_.data(), points_.size()}; }

  // The changes at these ascending indexes. `buffer` holds them if they are not all.
  std::string_view select(const Items<std::uint32_t>& indexes, std::string& buffer) const {
    if (indexes.size() == size()) return bytes_;
    buffer.clear();
    for (const std::uint32_t index : indexes) buffer.append(change(index));
    return buffer;
  }

 private:
  void note(std::uint64_t point) {
    points_.push_back(point);
    ends_.push_back(bytes_.size());
  }
  std::string_view change(std::size_t index) const {
    const std::size_t begin = index == 0 ? 0 : ends_[index - 1];
    return std::string_view(bytes_).substr(begin, ends_[index] - begin);
  }

  std::string bucket_;
  std::string bytes_;
  Items<std::uint64_t> points_;
  Items<std::size_t> ends_;
};

}  // namespace dendro
