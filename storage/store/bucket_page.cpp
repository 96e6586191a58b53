#include "storage/store/bucket_page.h"

#include <set>

#include "base/bytes.h"
#include "base/limits.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

// The bytes of the first key from `from` on that has a tail or a head. Empty if there is none.
Result<std::string> first_key(Store& store, std::unique_ptr<Cursor>& cursor, const std::string& from) {
  std::string first;
  const auto consider = [&](std::string_view key) {
    if (first.empty() || key < first) first = key;
  };
  for (std::size_t lane = 0; lane < store.lanes(); ++lane) {
    Tails& tails = store.tails(lane);
    const std::scoped_lock lock(tails.mutex);
    if (const auto tail = tails.ordered.lower_bound(from); tail != tails.ordered.end()) consider(tail->first);
  }
  cursor = store.engine().cursor(Walk::once);  // After the tails, as one may just have been sealed.
  cursor->seek(layout::row_in(layout::heads, from));
  TRY(cursor->status());
  if (cursor->valid() && cursor->key().front() == layout::heads) consider(cursor->key().substr(1));
  return first;
}

}  // namespace

// Buckets are stored by the length of their name first, so each length that occurs is looked at in turn.
Result<std::vector<std::string>> bucket_page(Store& store, const BucketRange& range) {
  TRY(check_bucket(range.type, "any"));
  const std::size_t names_max = std::clamp<std::size_t>(range.names_max, 1, limits::page_entries);
  const std::string& least = std::max(range.prefix, range.from);
  const auto start_at_length = [&](std::size_t length) {
    std::string name = least;
    name.resize(length);
    return Key::bucket_prefix(range.type, name);
  };
  std::set<std::string> names;
  std::unique_ptr<Cursor> cursor;
  for (std::size_t length = std::max<std::size_t>(range.prefix.size(), 1); length <= limits::bucket_name_bytes;) {
    for (std::string next = start_at_length(length);;) {
      TRY_ASSIGN(const std::string bytes, first_key(store, cursor, next));
      const auto key = Key::from_bytes(bytes);
      if (!key || key->type() != range.type) return std::vector(names.begin(), names.end());
      const std::string name(key->bucket());
      const bool past = names.size() == names_max && name > *names.rbegin();
      if (name.size() != length || past || (name >= least && !name.starts_with(range.prefix))) {
        length = std::max(length + 1, name.size());
        break;
      }
      if (name >= least) names.insert(name);
      if (names.size() > names_max) names.erase(std::prev(names.end()));
      next = after_prefix(std::string(key->prefix()));
    }
  }
  return std::vector(names.begin(), names.end());
}

}  // namespace dendro
