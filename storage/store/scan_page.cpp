#include "storage/store/scan_page.h"

#include <algorithm>
#include <map>

#include "base/limits.h"
#include "ring/document/document.h"
#include "storage/kinds.h"
#include "storage/store/layout.h"

namespace dendro {
namespace {

class PageScan {
 public:
  PageScan(Store& store, const PageRequest& request, KeyFilter* key_filter)
      : store_(store),
        request_(request),
        key_filter_(key_filter),
        prefix_(Key::bucket_prefix(request.bucket.type, request.bucket.name)),
        row_prefix_(request.index.empty() ? layout::row_in(layout::heads, prefix_)
                                          : layout::index_prefix(prefix_, request.index)),
        entries_max_(std::clamp<std::size_t>(request.entries_max, 1, limits::page_entries)) {}

  Result<Page> run() {
    if (request_.index.empty()) {
      for (std::size_t lane = 0; lane < store_.lanes(); ++lane) list_tails(store_.tails(lane));
    }
    cursor_ = store_.engine().cursor(Walk::often);
    cursor_->seek(row_prefix_ + request_.from);
    auto tail = tailed_.begin();
    for (std::size_t steps = 0;; ++steps) {
      const bool stored = on_row();
      TRY(cursor_->status());
      const bool tailed = tail != tailed_.end() && (!stored || *tail <= row_name());
      if (!stored && !tailed) break;
      const std::string name(tailed ? *tail : row_name());
      if ((!page_.next.empty() && name >= page_.next) || (!request_.to.empty() && name >= request_.to)) break;
      if (full_ || steps == limits::page_steps) {
        page_.next = name;
        break;
      }
      const auto skip_to = tailed ? std::nullopt : skip(name);
      if (skip_to) {
        advance_to(*skip_to);
        continue;
      }
      TRY(add(name, tailed));
      if (stored && row_name() == name) cursor_->next();
      if (tailed) ++tail;
    }
    return std::move(page_);
  }

 private:
  std::optional<std::string> skip(std::string_view name) {
    return key_filter_ == nullptr ? std::nullopt : key_filter_->skip(name);
  }
  bool on_row() const { return cursor_->valid() && cursor_->key().starts_with(row_prefix_); }
  std::string_view row_name() const { return cursor_->key().substr(row_prefix_.size()); }

  // A step is much cheaper than a seek, and often enough.
  void advance_to(const std::string& name) {
    cursor_->next();
    if (on_row() && row_name() < name) cursor_->seek(row_prefix_ + name);
  }

  // Notes the wanted names that have a tail, before the cursor is made. Where it stops early, so does the page.
  void list_tails(Tails& tails) {
    const std::scoped_lock lock(tails.mutex);
    auto next = tails.ordered.lower_bound(prefix_ + request_.from);
    const std::size_t listed_before = tailed_.size();
    for (std::size_t steps = 0; next != tails.ordered.end() && next->first.starts_with(prefix_); ++steps) {
      const std::string_view name = std::string_view(next->first).substr(prefix_.size());
      if (steps == limits::page_entries) {
        if (page_.next.empty() || name < page_.next) page_.next = name;
        break;
      }
      if (const auto skip_to = skip(name)) {
        next = tails.ordered.lower_bound(prefix_ + *skip_to);
      } else {
        tailed_.emplace_back(name);
        ++next;
      }
    }
    std::inplace_merge(tailed_.begin(), tailed_.begin() + static_cast<std::ptrdiff_t>(listed_before), tailed_.end());
  }

  // It is safe to leave a dead value out. If it is dead on every replica of the quorum, so is their merge. If one has
  // it live, that one lists it, and the coordinator reads the key by quorum because the others do not.
  bool leaves_out(const layout::Head& head) const {
    if (head.committed < request_.since) return true;
    if (head.tombstone) return request_.ask == Ask::live;
    return request_.ask != Ask::erasure && has_expired(head.expires, request_.now);
  }

  Result<ReadResult> find_at_head(const Key& key, const Inquiry& inquiry, Parts& parts) {
    TRY_ASSIGN(const layout::Head head, layout::decode_head(cursor_->value()));
    if (leaves_out(head)) return ReadResult{};
    // A tombstone needs no erasure if a quorum has it. If only some have it, the value may live on another replica.
    if (head.tombstone && request_.ask == Ask::erasure) return ReadResult{head.digest, {}, {}};
    auto result = inspect(cursor_->value(), {}, inquiry, parts);
    // A part is missing if a write has replaced it since the cursor was made.
    return !result && result.error().code == Errc::not_found ? store_.read(key, inquiry) : std::move(result);
  }

  Result<ReadResult> find_at_entry(const Key& key, const Inquiry& inquiry) {
    TRY_ASSIGN(const layout::Indexed indexed, layout::decode_indexed(cursor_->value()));
    if (has_expired(indexed.expires, request_.now)) return ReadResult{};
    if (inquiry.ask == Ask::digest) return ReadResult{indexed.digest, {}, {}};
    if (inquiry.ask == Ask::live) return ReadResult{indexed.digest, std::string(live_answer), {}};
    return store_.read(key, inquiry);
  }

  // Unless the name has a tail, the cursor is on its row.
  Status add(const std::string& name, bool tailed) {
    TermAndName entry{{}, name};
    if (!request_.index.empty()) {
      TRY_ASSIGN(entry, split_index_place(name));
    }
    TRY_ASSIGN(const Key key, Key::make(request_.bucket.type, request_.bucket.name, entry.name));
    const std::uint32_t partition = partition_of(key.point(), request_.roles.size());
    const auto role = static_cast<ScanRole>(request_.roles[partition]);
    if (role == ScanRole::none) return ok;

    const Inquiry inquiry{.ask = role == ScanRole::answerer ? request_.ask : Ask::digest,
                          .argument = request_.question,
                          .now = request_.now};
    Parts parts([&](PartId id) { return store_.engine().get(layout::part_row(key, id)); });
    auto result = tailed                   ? store_.read(key, inquiry)
                  : request_.index.empty() ? find_at_head(key, inquiry, parts)
                                           : find_at_entry(key, inquiry);
    if (!result) return result.error();
    if (result->digest == 0) return ok;

    bytes_ += name.size() + result->bytes.size();
    parts_read_ += parts.reads();
    full_ = page_.entries.size() + 1 >= entries_max_ || bytes_ >= limits::page_bytes ||
            parts_read_ >= limits::page_parts || !result->resume.empty();
    page_.entries.push_back({name, partition, std::move(*result)});
    return ok;
  }

  Store& store_;
  const PageRequest& request_;
  KeyFilter* key_filter_;
  const std::string prefix_;
  const std::string row_prefix_;
  const std::size_t entries_max_;
  std::vector<std::string> tailed_;
  std::unique_ptr<Cursor> cursor_;
  Page page_;
  std::size_t bytes_ = 0;
  std::size_t parts_read_ = 0;
  bool full_ = false;
};

}  // namespace

Result<Page> scan_page(Store& store, const PageRequest& request) {
  TRY(check_bucket(request.bucket.type, request.bucket.name));
  TRY(check_partition_count(static_cast<std::uint32_t>(request.roles.size())));
  if (request.index.size() > limits::key_name_bytes) return error(Errc::invalid, "the name of the index is too long");
  TRY_ASSIGN(const auto key_filter, load_key_filter(request.key_filter));
  return PageScan(store, request, key_filter.get()).run();
}

}  // namespace dendro
