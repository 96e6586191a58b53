#include "service/objects/conditions.h"

#include <algorithm>
#include <ctime>

#include "base/hash.h"
#include "base/text.h"
#include "http/object_headers.h"

namespace dendro {
namespace {

Error unmet(std::string_view reason) {
  return error(Errc::conflict, "precondition failed: {}", reason).because(Cause::unmet_condition);
}

// Some clients send a tag without its quotes.
bool lists(std::string_view tags, const Object& object) {
  constexpr std::string_view around = ", \t\"/";
  if (!object.live()) return false;
  const std::string wanted = entity_tag(object);
  for (std::size_t begin = 0; (begin = tags.find_first_not_of(around, begin)) != std::string_view::npos;) {
    const std::string_view tag = tags.substr(begin, tags.find_first_of(around, begin) - begin);
    if (tag == "*" || tag == wanted) return true;
    begin += tag.size();
  }
  return false;
}

std::optional<std::int64_t> parse_http_date(std::string_view text) {
  std::tm parts{};
  const std::string terminated(text);
  if (strptime(terminated.c_str(), "%a, %d %b %Y %H:%M:%S GMT", &parts) == nullptr) return std::nullopt;
  return timegm(&parts);
}

std::int64_t second_modified(const Object& object) { return last_modified(object) / 1'000'000'000; }

}  // namespace

std::string base62(std::uint64_t number) {
  constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string text(11, '0');
  for (auto place = text.rbegin(); number > 0; number /= digits.size()) *place++ = digits[number % digits.size()];
  return text;
}

std::string entity_tag(const Object& object) {
  return base62(object.siblings.size() == 1 ? object.siblings.front().tag : hash64(encode_context(object.clock)));
}

std::int64_t last_modified(const Object& object) {
  return std::ranges::max_element(object.siblings, {}, &Sibling::modified)->modified;
}

Result<Conditions> Conditions::in(const Headers& headers, bool writes) {
  Conditions conditions;
  const auto add_tags = [](std::optional<std::string>& tags, std::string_view more) {
    tags = tags.value_or("").append(",").append(more);
  };
  for (std::size_t index = 0; index < headers.size(); ++index) {
    const auto [name, value] = headers[index];
    if (equals_ignoring_case(name, "If-Match")) {
      add_tags(conditions.if_match, value);
    } else if (equals_ignoring_case(name, "If-None-Match")) {
      add_tags(conditions.if_none_match, value);
    } else if (equals_ignoring_case(name, "If-Modified-Since") && !writes) {
      conditions.if_modified_since = parse_http_date(value);
    } else if (equals_ignoring_case(name, "If-Unmodified-Since")) {
      conditions.if_unmodified_since = parse_http_date(value);
      // To ignore it could overwrite what the client meant to protect.
      if (writes && !conditions.if_unmodified_since) {
        return error(Errc::invalid, "If-Unmodified-Since must be a date as in Last-Modified, not {}", in_quotes(value));
      }
    } else if (equals_ignoring_case(name, "X-Riak-If-Not-Modified") && writes) {
      TRY_ASSIGN(const auto clock, parse_context(value));
      conditions.if_not_modified = clock.value_or(VersionVector());
    }
  }
  return conditions;
}

Status Conditions::check(const Object& object, bool writes) const {
  if (if_match && !lists(*if_match, object)) {
    return unmet(object.live() ? "the key has another ETag than If-Match gives" : "the key has no value to match");
  }
  if (if_unmodified_since && !if_match && object.live() && second_modified(object) > *if_unmodified_since) {
    return unmet("the key has been modified since that time");
  }
  if (writes && if_none_match && lists(*if_none_match, object)) {
    return unmet("the key has a value that If-None-Match excludes");
  }
  if (if_not_modified && object.clock != *if_not_modified) {
    return error(Errc::conflict, "the key has been modified since the read that X-Riak-If-Not-Modified gives");
  }
  return ok;
}

bool Conditions::client_has(const Object& object) const {
  if (if_none_match) return lists(*if_none_match, object);
  return if_modified_since && second_modified(object) <= *if_modified_since;
}

bool is_unmet_condition(const Error& failure) { return failure.cause == Cause::unmet_condition; }

}  // namespace dendro
