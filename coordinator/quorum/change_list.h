#pragma once

#include <string>

#include "storage/store/changes.h"
#include "vnode/messages.h"

namespace dendro {

// Copies for keys of one bucket, ready to be sent.
class ChangeList {
 public:
  explicit ChangeList(std::string bucket) : bucket_(std::move(bucket)) {}
  ChangeList(const Key& key, std::string_view copy) : bucket_(key.prefix()) { add(key, copy); }

  void add(KeyView key, std::string_view copy) {
    append_change(bytes_, key, copy);
    note(key.point);
  }
  // For a key that is written in place, as by append_change. Call place() after the last.
  template <class PutKey>
  void add_unplaced(std::size_t key_bytes_max, PutKey put_key, std::string_view copy) {
    append_change(bytes_, 0, key_bytes_max, put_key, copy);
    note(0);
  }
  // Works out every key's point. Hashing a key just after writing it would wait for each of the writes.
  void place() {
    std::string_view rest = bytes();
    Change change;
    for (std::uint64_t& point : points_) {
      char* const header = &bytes_[bytes_.size() - rest.size()];
      take_change(rest, change);
      point = KeyView::of(change.key.bytes).point;
      store_big_endian(header, point);
    }
  }
  void add(const ChangeList& other, std::size_t index) {
    const std::string_view change = other.change(index);
    bytes_.insert(bytes_.end(), change.begin(), change.end());
    note(other.points_[index]);
  }
  void reserve(std::size_t changes, std::size_t bytes_each) {
    bytes_.reserve(changes * (Change::header_bytes + bytes_each));
    points_.reserve(changes);
    ends_.reserve(changes);
  }

  std::size_t size() const { return points_.size(); }
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }
  // A Key::prefix().
  const std::string& bucket() const { return bucket_; }
  std::span<const std::uint64_t> points() const { return {points_.data(), points_.size()}; }

  // The changes at these ascending indexes. `buffer` holds them if they are not all.
  std::string_view select(const Items<std::uint32_t>& indexes, std::string& buffer) const {
    if (indexes.size() == size()) return bytes();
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
    return bytes().substr(begin, ends_[index] - begin);
  }

  std::string bucket_;
  ByteBuffer bytes_;
  Items<std::uint64_t> points_;
  Items<std::size_t> ends_;
};

}  // namespace dendro
