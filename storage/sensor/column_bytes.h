// The bytes inside a chunk's columns.
#pragma once

#include <boost/container/small_vector.hpp>

#include <cstdint>
#include <span>

#include "base/varint.h"

namespace dendro {

// Working memory that starts uninitialised, and stays off the heap for the few readings of a live write.
template <class T>
class Scratch : public boost::container::small_vector<T, 16> {
 public:
  explicit Scratch(std::size_t size) : boost::container::small_vector<T, 16>(size, boost::container::default_init) {}
  operator std::span<T>() { return {this->data(), this->size()}; }
  operator std::span<const T>() const { return {this->data(), this->size()}; }
};

// Maps 0, -1, 1, -2 and so on, in two's complement, to 0, 1, 2, 3.
constexpr std::uint64_t zigzag(std::uint64_t value) { return (value << 1U) ^ (0 - (value >> 63U)); }
constexpr std::uint64_t unzigzag(std::uint64_t value) { return (value >> 1U) ^ (0 - (value & 1U)); }

}  // namespace dendro
