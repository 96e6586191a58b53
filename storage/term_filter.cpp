#include "storage/term_filter.h"

#include <re2/re2.h>

namespace dendro {
namespace {

RE2::Options bytewise() {
  RE2::Options options(RE2::Quiet);
  options.set_encoding(RE2::Options::EncodingLatin1);
  return options;
}

class TermFilter final : public KeyFilter {
 public:
  TermFilter(const std::string& pattern, bool of_keys) : pattern_(pattern, bytewise()), of_keys_(of_keys) {}
  const RE2& pattern() const { return pattern_; }

  std::optional<std::string> skip(std::string_view place) override {
    if (of_keys_)
      return RE2::PartialMatch({place.data(), place.size()}, pattern_) ? std::nullopt
                                                                       : std::optional(std::string(place) + '\0');
    const auto entry = split_index_place(place);
    if (!entry || RE2::PartialMatch(entry->term, pattern_)) return std::nullopt;
    return index_place_after(entry->term);
  }

 private:
  RE2 pattern_;
  bool of_keys_;
};

}  // namespace

Result<std::string> encode_term_filter(std::string_view pattern, bool of_keys) {
  std::string bytes = encode_tagged(Kind::object, std::pair(pattern, of_keys));
  TRY(load_term_filter(bytes));
  return bytes;
}

Result<std::unique_ptr<KeyFilter>> load_term_filter(std::string_view bytes) {
  TRY_ASSIGN(const auto given, decode_tagged<std::pair<std::string, bool>>(Kind::object, bytes, "key filter of terms"));
  auto key_filter = std::make_unique<TermFilter>(given.first, given.second);
  if (!key_filter->pattern().ok()) return Error{Errc::invalid, key_filter->pattern().error()};
  return std::unique_ptr<KeyFilter>(std::move(key_filter));
}

}  // namespace dendro
