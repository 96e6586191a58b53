#include "coordinator/quorum/erase.h"

#include "coordinator/quorum/read.h"
#include "coordinator/quorum/write.h"

namespace dendro {
namespace {

// Returns 1 if the value was live.
std::uint64_t add_erasure(ChangeList& changes, const Key& key, std::string_view answer) {
  if (answer.empty()) return 0;
  changes.add(key, answer.substr(1));
  return answer.front() == erases_live ? 1 : 0;
}

Task<Result<std::uint64_t>> read_and_erase(Coordinator& coordinator, std::span<const Key> keys, Inquiry inquiry,
                                           const Quorums& quorums) {
  Attempts attempts(coordinator);
  CO_TRY_ASSIGN(const auto results, co_await read_agreed(coordinator, keys, inquiry, quorums));
  ChangeList changes{std::string(keys.front().prefix())};
  std::uint64_t live = 0;
  for (std::size_t i = 0; i < keys.size(); ++i) live += add_erasure(changes, keys[i], results[i].bytes);
  const Write write{.quorums = quorums, .frees_space = true};
  if (changes.size() > 0) CO_TRY(co_await replicate(coordinator, changes, write, attempts));
  co_return live;
}

}  // namespace

Quorums sure_quorums(const Topology& topology, std::string_view bucket) {
  const Quorums& own = topology.props(bucket).quorums;
  const auto few = [&](std::optional<Quorum> quorum) {
    return quorum >= Quorum{0} && static_cast<std::size_t>(*quorum) < majority_of(topology.reading().n_val(bucket));
  };
  Quorums quorums;
  quorums.r = few(own.w) ? Quorum::all : Quorum::majority;
  quorums.w = own.w == Quorum::all ? Quorum::all : Quorum::majority;
  quorums.sloppy = false;
  return quorums;
}

Task<Result<std::uint64_t>> erase_values(Coordinator& coordinator, std::span<const Key> keys, const Quorums& quorums) {
  return read_and_erase(coordinator, keys, {.ask = Ask::erasure}, quorums);
}

Task<Result<std::uint64_t>> erase_expired(Coordinator& coordinator, std::span<const Key> keys, std::int64_t now,
                                          const Quorums& quorums) {
  return read_and_erase(coordinator, keys, {.ask = Ask::expiry, .now = now}, quorums);
}

Task<Result<std::uint64_t>> erase_scanned(Coordinator& coordinator, ScanSpec spec) {
  spec.ask = Ask::erasure;
  spec.page_entries = limits::page_entries / 2;
  Scan scan(coordinator, spec);
  const Write write{.quorums = spec.quorums, .frees_space = true};
  for (std::uint64_t count = 0;;) {
    const auto page = co_await scan.next();
    Attempts attempts(coordinator);
    if (count > 0) attempts.mark_written();
    if (!page) co_return attempts.verdict(page.error());
    if (page->empty()) co_return count;
    ChangeList changes(Key::bucket_prefix(spec.bucket.type, spec.bucket.name));
    for (const Found& found : *page) {
      CO_TRY_ASSIGN(const Key key, Key::make(spec.bucket.type, spec.bucket.name, found.name));
      count += add_erasure(changes, key, found.bytes);
    }
    CO_TRY(co_await replicate(coordinator, changes, write, attempts));
  }
}

}  // namespace dendro
