#include "storage/datatype/entry_store.h"

#include <algorithm>

#include "base/hash.h"
#include "base/limits.h"

namespace dendro {
namespace {

using Page = EntryStore::Page;
using Run = EntryStore::Run;

constexpr std::size_t latest_bytes_max = 2 * limits::kib;
constexpr std::size_t latest_entries_max = 512;  // Between the steps of an operation.
constexpr std::size_t run_growth = 4;
// Pages grow with their run, to keep the head small.
constexpr std::size_t pages_per_run = 24;
constexpr std::size_t page_bytes_min = 16 * limits::kib;

PartId id_of(const Page& page) { return {page.hash, 0}; }

std::size_t bytes_of(std::span<const Entry> entries) {
  std::size_t bytes = 0;
  for (const Entry& entry : entries) bytes += entry.packed_size();
  return bytes;
}

std::size_t bytes_of(const Run& run) {
  std::size_t bytes = 0;
  for (const Page& page : run.pages) bytes += page.part ? bytes_of(page.entries) : page.end - page.begin;
  return bytes;
}

Status open(Page& page, Parts& parts) {
  if (page.part) return ok;
  TRY_ASSIGN(Row part, parts.get(id_of(page)));
  if (page.begin > page.end || page.end > part->size())
    return error(Errc::corrupt, "a page of a data type is cut short");
  TRY_ASSIGN(page.entries, unpack_entries(std::string_view(*part).substr(page.begin, page.end - page.begin)));
  page.part = std::move(part);
  return ok;
}

Page write_page(std::string from, std::span<const Entry> entries, Parts& parts) {
  std::string bytes = pack_entries(entries);
  Page page{hash64(bytes), std::move(from), 0, static_cast<std::uint32_t>(bytes.size()),
            static_cast<std::uint32_t>(entries.size())};
  parts.add(id_of(page), std::move(bytes));
  return page;
}

// The page as it is to be stored, after removals.
Page settled(const Page& page, Parts& parts) {
  if (!page.part || page.entries.size() == page.count) return {page.hash, page.from, page.begin, page.end, page.count};
  const auto offset = [&](const Entry& entry) {
    return static_cast<std::uint32_t>(entry.path.data() - Entry::header_bytes - page.part->data());
  };
  const std::uint32_t begin = offset(page.entries.front());
  const auto end = static_cast<std::uint32_t>(offset(page.entries.back()) + page.entries.back().packed_size());
  if (end - begin != bytes_of(page.entries)) return write_page(page.from, page.entries, parts);
  return {page.hash, page.from, begin, end, static_cast<std::uint32_t>(page.entries.size())};
}

Run write_run(const VersionVector& clock, std::span<const Entry> entries, Parts& parts) {
  const std::size_t page_bytes = std::clamp(bytes_of(entries) / pages_per_run, page_bytes_min, limits::part_bytes);
  Run run{clock, std::string(entries.back().path), {}};
  for (std::size_t begin = 0, end = 0; begin < entries.size(); begin = end) {
    for (std::size_t bytes = 0;
         end < entries.size() && (bytes < page_bytes || entries[end].path == entries[end - 1].path);) {
      bytes += entries[end++].packed_size();
    }
    std::string_view from = entries[begin].path;
    if (begin > 0) from = from.substr(0, std::ranges::mismatch(from, entries[begin - 1].path).in1 - from.begin() + 1);
    run.pages.push_back(write_page(std::string(from), entries.subspan(begin, end - begin), parts));
  }
  return run;
}

std::span<Page> pages_within(Run& run, const PathRange& range) {
  if (run.last < range.from) return {};
  auto begin = std::ranges::upper_bound(run.pages, range.from, {}, &Page::from);
  if (begin != run.pages.begin()) --begin;
  return {begin,
          std::partition_point(begin, run.pages.end(), [&](const Page& p) { return !range.ends_before(p.from); })};
}

std::span<Entry> entries_within(std::vector<Entry>& entries, const PathRange& range) {
  const auto begin = std::ranges::lower_bound(entries, std::string_view(range.from), {}, &Entry::path);
  return {begin,
          std::partition_point(begin, entries.end(), [&](const Entry& e) { return !range.ends_before(e.path); })};
}

bool remove_within(std::vector<Entry>& entries, const PathRange& range,
                   const std::function<bool(const Entry&)>& chosen) {
  const std::span<Entry> within = entries_within(entries, range);
  const auto end = entries.begin() + (within.data() - entries.data()) + std::ssize(within);
  const auto kept_end = std::remove_if(end - std::ssize(within), end, std::cref(chosen));
  const bool any = kept_end != end;
  entries.erase(kept_end, end);
  return any;
}

}  // namespace

// Walks one run, or the latest entries, and reads a page only when nothing else comes before it.
class EntryStore::Reader {
 public:
  Reader(std::span<Entry> entries, bool forward) : entries_(entries), forward_(forward) {}
  Reader(Run& run, const PathRange& range, bool forward)
      : run_(&run), pages_(pages_within(run, range)), forward_(forward) {}

  bool done() const { return entries_.empty() && pages_.empty(); }
  // Null if the next page is yet to be read.
  const Entry* next() const { return entries_.empty() ? nullptr : forward_ ? &entries_.front() : &entries_.back(); }
  // Of the next entry, or a place that comes no later.
  std::pair<std::string_view, std::uint64_t> bound() const {
    if (next() != nullptr) return next()->place();
    if (forward_) return {pages_.front().from, 0};
    const Page* const after = &pages_.back() + 1;
    return {after == run_->pages.data() + run_->pages.size() ? run_->last : after->from, UINT64_MAX};
  }
  void skip() { entries_ = entries_.subspan(forward_ ? 1 : 0, entries_.size() - 1); }
  Status read_page(const PathRange& range, Parts& parts) {
    Page& page = forward_ ? pages_.front() : pages_.back();
    pages_ = pages_.subspan(forward_ ? 1 : 0, pages_.size() - 1);
    TRY(open(page, parts));
    entries_ = entries_within(page.entries, range);
    return ok;
  }

 private:
  const Run* run_ = nullptr;
  std::span<Page> pages_;
  std::span<Entry> entries_;
  bool forward_;
};

Result<EntryStore> EntryStore::load(Stored stored) {
  EntryStore store;
  TRY_ASSIGN(store.latest_, unpack_entries(store.keep(stored.latest)));
  store.sorted_ = store.latest_.size();
  store.runs_ = std::move(stored.runs);
  return store;
}

void EntryStore::add(const Entry& entry) {
  const std::string_view bytes = kept_.emplace_front(std::string(entry.path).append(entry.payload));
  latest_.push_back({bytes.substr(0, entry.path.size()), entry.dot, bytes.substr(entry.path.size())});
}

void EntryStore::sort_latest() const {
  if (sorted_ == latest_.size()) return;
  const auto before = [](const Entry& a, const Entry& b) { return a.place() < b.place(); };
  const auto added = latest_.begin() + static_cast<std::ptrdiff_t>(sorted_);
  std::stable_sort(added, latest_.end(), before);
  const auto first_moved = std::lower_bound(latest_.begin(), added, *added, before);
  std::inplace_merge(first_moved, added, latest_.end(), before);
  // Of those at one place, the last to be added stays.
  const auto same = [](const Entry& a, const Entry& b) { return a.place() == b.place(); };
  latest_.erase(first_moved, std::unique(latest_.rbegin(), std::make_reverse_iterator(first_moved), same).base());
  sorted_ = latest_.size();
}

Result<bool> EntryStore::remove(const PathRange& range, const std::function<bool(const Entry&)>& chosen, Parts& parts) {
  sort_latest();
  bool any = remove_within(latest_, range, chosen);
  sorted_ = latest_.size();
  for (Run& run : runs_) {
    for (Page& page : pages_within(run, range)) {
      TRY(open(page, parts));
      any = remove_within(page.entries, range, chosen) || any;
    }
  }
  return any;
}

Status EntryStore::scan(const PathRange& range, Direction direction, const std::function<bool(const Entry&)>& visit,
                        Parts& parts, const VersionVector& seen) const {
  sort_latest();
  const bool forward = direction == Direction::forward;
  // The newest first, so that of the entries at one place the one that counts comes first.
  std::vector<Reader> readers{{entries_within(latest_, range), forward}};
  for (std::size_t run = runs_.size(); run-- > 0;) {
    if (!seen.covers(runs_[run].clock)) readers.emplace_back(runs_[run], range, forward);
  }
  const auto sooner = [&](const Reader& a, const Reader& b) {
    return forward ? a.bound() < b.bound() : b.bound() < a.bound();
  };
  for (const Entry* last = nullptr;;) {
    std::erase_if(readers, [](const Reader& reader) { return reader.done(); });
    if (readers.empty()) return ok;
    Reader& reader = *std::ranges::min_element(readers, sooner);
    const Entry* const entry = reader.next();
    if (entry == nullptr) {
      TRY(reader.read_page(range, parts));
      continue;
    }
    reader.skip();
    if (last != nullptr && last->place() == entry->place()) continue;
    if (!visit(*(last = entry))) return ok;
  }
}

std::span<const Entry> EntryStore::roots() const {
  sort_latest();
  return entries_within(latest_, PathRange::only({}));
}

std::size_t EntryStore::count() const {
  sort_latest();
  std::size_t count = latest_.size();
  for (const Run& run : runs_) {
    for (const Page& page : run.pages) count += page.part ? page.entries.size() : page.count;
  }
  return count;
}

std::size_t EntryStore::bytes() const { return bytes_of(latest_) + paged_bytes(); }

std::size_t EntryStore::paged_bytes() const {
  std::size_t bytes = 0;
  for (const Run& run : runs_) bytes += bytes_of(run);
  return bytes;
}

std::vector<PartId> EntryStore::part_ids() const {
  std::vector<PartId> ids;
  for (const Run& run : runs_) std::ranges::transform(run.pages, std::back_inserter(ids), id_of);
  return ids;
}

// Joins the latest entries with the runs that are not much larger.
Status EntryStore::flush(const VersionVector& clock, Parts& parts) {
  const std::ptrdiff_t root_count = std::ssize(roots());
  EntryStore joined;
  joined.latest_.assign(latest_.begin() + root_count, latest_.end());
  joined.sorted_ = joined.latest_.size();
  while (!runs_.empty() && bytes_of(runs_.back()) <= run_growth * joined.bytes()) {
    joined.runs_.insert(joined.runs_.begin(), std::move(runs_.back()));
    runs_.pop_back();
  }
  std::vector<Entry> entries;
  const auto take = [&](const Entry& entry) {
    entries.push_back(entry);
    return true;
  };
  TRY(joined.scan({}, Direction::forward, take, parts));
  runs_.push_back(write_run(clock, entries, parts));
  latest_.erase(latest_.begin() + root_count, latest_.end());
  sorted_ = latest_.size();
  return ok;
}

Status EntryStore::settle(const VersionVector& clock, Parts& parts) {
  if (latest_.size() <= latest_entries_max) return ok;
  const std::size_t root_count = roots().size();  // This also drops those that are superseded.
  return latest_.size() > root_count ? flush(clock, parts) : ok;
}

Result<EntryStore::Stored> EntryStore::seal(const VersionVector& clock, Parts& parts) {
  const std::size_t root_bytes = bytes_of(roots());
  if (bytes_of(latest_) - root_bytes > latest_bytes_max) TRY(flush(clock, parts));
  for (Run& run : runs_) {
    std::erase_if(run.pages, [](const Page& page) { return page.part && page.entries.empty(); });
    for (Page& page : run.pages) {
      if (page.part) page = settled(page, parts);
    }
  }
  std::erase_if(runs_, [](const Run& run) { return run.pages.empty(); });
  return Stored{keep(pack_entries(latest_)), runs_};
}

}  // namespace dendro
