#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <variant>

#include "base/invariant.h"

namespace dendro {

// The numbers travel between nodes.
enum class Errc : std::uint8_t {
  invalid = 1,        // Bad input.
  not_found = 2,      // What was named does not exist.
  conflict = 3,       // Valid, but not in the present state.
  too_large = 4,      // Past a stated limit.
  unavailable = 5,    // Refused, and nothing was changed. Worth retrying.
  unknown = 6,        // A change may or may not have happened. Worth retrying.
  stale_epoch = 7,    // The sender's cluster document is out of date. Nothing was changed.
  storage = 8,        // The disk failed or is full.
  corrupt = 9,        // Stored or received bytes do not decode.
  not_a_member = 10,  // The sender does not belong to this cluster.
  forbidden = 11,     // The caller's token lacks a right.
  too_new = 12        // It takes a later format level than this release, or the cluster, has.
};

// Tells apart errors of one code that some caller treats differently. It does not travel between nodes.
enum class Cause : std::uint8_t {
  none,
  no_valid_token,   // Of forbidden.
  rate_limit,       // Of unavailable.
  unmet_condition,  // Of conflict.
  no_such_type,     // Of not_found: the bucket type.
  not_utf8,         // Of invalid.
  no_readings,      // Of invalid: the input is a picture or the like.
  over_quota,       // Of unavailable.
  past_unchecked,   // Of unavailable: see Issuer.
  left_cluster      // Of not_a_member: the node was asked to leave, and has handed off all that it held.
};

struct Error {
  Errc code = Errc::invalid;
  std::string message;  // For the user: names the cause and the place. Code never looks into it.
  Cause cause = Cause::none;

  Error because(Cause detail) && { return {code, std::move(message), detail}; }
};

template <class... Args>
Error error(Errc code, fmt::format_string<Args...> format, Args&&... args) {
  return {code, fmt::format(format, std::forward<Args>(args)...)};
}

// A value, or the reason why there is none.
template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::in_place_index<0>, std::move(value)) {}
  Result(Error failure) : state_(std::in_place_index<1>, std::move(failure)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T&& operator*() && { return std::move(*operator->()); }
  T* operator->() {
    INVARIANT(state_.index() == 0);
    return std::get_if<0>(&state_);
  }
  const T* operator->() const {
    INVARIANT(state_.index() == 0);
    return std::get_if<0>(&state_);
  }
  const Error& error() const {
    INVARIANT(state_.index() == 1);
    return *std::get_if<1>(&state_);
  }

 private:
  std::variant<T, Error> state_;
};

using Status = Result<std::monostate>;
inline constexpr std::monostate ok;

}  // namespace dendro

#define DENDRO_JOIN_EXPANDED(a, b) a##b
#define DENDRO_JOIN(a, b) DENDRO_JOIN_EXPANDED(a, b)
#define DENDRO_CHECK(leave, name, ...) \
  auto name = (__VA_ARGS__);           \
  if (!(name)) leave name.error()
#define DENDRO_ASSIGN(leave, name, target, ...) \
  DENDRO_CHECK(leave, name, __VA_ARGS__);       \
  target = std::move(*(name))

// TRY(result) returns a failure to the caller. TRY_ASSIGN(auto x, result) also keeps the value, and is several
// statements, so it needs braces under an `if`. The CO_ forms are for coroutines.
#define TRY(...)                                                           \
  do {                                                                     \
    DENDRO_CHECK(return, DENDRO_JOIN(checked_, __COUNTER__), __VA_ARGS__); \
  } while (false)
#define CO_TRY(...)                                                           \
  do {                                                                        \
    DENDRO_CHECK(co_return, DENDRO_JOIN(checked_, __COUNTER__), __VA_ARGS__); \
  } while (false)
#define TRY_ASSIGN(target, ...) DENDRO_ASSIGN(return, DENDRO_JOIN(result_, __COUNTER__), target, __VA_ARGS__)
#define CO_TRY_ASSIGN(target, ...) DENDRO_ASSIGN(co_return, DENDRO_JOIN(result_, __COUNTER__), target, __VA_ARGS__)
