#include "service/objects/conditions.h"

#include <algorithm>

#include "base/hash.h"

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

std::int64_t second_modified(const Object& object) { return last_modified(object) / 1'000'000'000; }

}  // namespace

std::string base62(std::uint64_t number) {
  constexpr std::string_view digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
  std::string text(11, '0');
  for (auto place = text.rbegin(); number > 0; number /= digits.size()) *place++ = digits[number % digits.size()];
  return text;
}

std::string new_key_name(Loop& loop) { return base62(loop.random()) + base62(loop.random()); }

std::string entity_tag(const Object& object) {
  return base62(object.siblings.size() == 1 ? object.siblings.front().tag : hash64(encode_context(object.clock)));
}

std::int64_t last_modified(const Object& object) {
  return std::ranges::max_element(object.siblings, {}, &Sibling::modified)->modified;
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

}  // namespace dendro
