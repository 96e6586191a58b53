#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.h"

namespace dendro {

// Escapes all but letters, digits and "-._~", so the result fits in a path segment or a query.
std::string url_encode(std::string_view bytes);
// "+" is a space, in paths too, as Riak's clients expect. A malformed escape stays as it is.
std::string url_decode(std::string_view text);

// The parameters of a URL, decoded, in their order.
class Query {
 public:
  Query() = default;
  // From the text after the "?".
  explicit Query(std::string_view encoded);

  void add(std::string_view name, std::string_view value) { parameters_.emplace_back(name, value); }
  const std::vector<std::pair<std::string, std::string>>& parameters() const { return parameters_; }
  // The first with this name.
  std::optional<std::string_view> find(std::string_view name) const;
  std::vector<std::string> find_all(std::string_view name) const;
  // Empty if absent. Errors name the parameter.
  Result<std::optional<bool>> boolean(std::string_view name) const;
  Result<std::optional<std::uint64_t>> number(std::string_view name) const;
  // Takes those of this name out, to be read elsewhere.
  std::vector<std::string> take(std::string_view name);
  // Refuses a parameter that is not among `known`, and lists those and the ones that were taken.
  Status allow_only(std::span<const std::string_view> known) const;
  // With its "?", or empty.
  std::string encoded() const;

 private:
  std::vector<std::pair<std::string, std::string>> parameters_;
  std::vector<std::string> taken_;
};

}  // namespace dendro
