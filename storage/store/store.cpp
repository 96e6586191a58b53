#include "storage/store/store.h"

#include <algorithm>

#include "base/await.h"
#include "base/bytes.h"
#include "base/limits.h"
#include "storage/kinds.h"
#include "storage/store/catalogue_page.h"
#include "storage/store/changes.h"
#include "storage/store/layout.h"
#include "storage/store/meta.h"

namespace dendro {
namespace {

constexpr std::size_t lanes_per_class_max = 8;
constexpr std::size_t listed_keys_max = 1024;

// Small writes mostly wait for syncs, of which fewer lanes make fewer. Bulky ones mostly compute.
std::size_t small_lanes(std::size_t loops) { return std::clamp<std::size_t>(loops / 2, 1, lanes_per_class_max); }
std::size_t bulky_lanes(std::size_t loops) { return std::clamp<std::size_t>(loops, 1, lanes_per_class_max); }

std::string_view view_of(const Row& row) { return row ? std::string_view(*row) : std::string_view(); }

// Either what the key's tail can tell by itself, or else its copy, which is empty if it has no tail.
std::variant<ReadResult, std::string> consult_tail(Tails& tails, const Key& key, const Inquiry& inquiry) {
  const std::scoped_lock lock(tails.mutex);
  const Tails::Entry* const entry = tails.find(key);
  if (entry == nullptr) return std::string();
  if (!entry->closed && inquiry.ask == Ask::digest) return ReadResult{entry->tail->digest(), {}, {}};
  if (!entry->closed && inquiry.ask == Ask::answer) {
    if (auto answer = entry->tail->answer(inquiry.argument))
      return ReadResult{entry->tail->digest(), std::move(*answer), {}};
  }
  return entry->tail->copy();
}

Result<Row> row_at(Cursor& cursor, const std::string& row) {
  cursor.seek(row);
  TRY(cursor.status());
  if (!cursor.valid() || cursor.key() != row) return Row();
  return std::make_shared<const std::string>(cursor.value());
}

}  // namespace

std::size_t Store::lane_count(std::size_t loops) { return small_lanes(loops) + bulky_lanes(loops); }

Store::Store(Engine& engine, Workers& workers, std::size_t loops)
    : commons_{.engine = TieredEngine(engine), .workers = workers, .lanes_with_tails = bulky_lanes(loops)} {
  for (std::size_t i = 0; i < lane_count(loops); ++i) {
    lanes_.push_back(std::make_unique<Lane>(commons_, static_cast<std::uint8_t>(i)));
  }
}

Result<std::unique_ptr<Store>> Store::open(Engine& engine, Workers& workers, std::size_t loops, std::int64_t time) {
  TRY(check_format(engine));
  std::unique_ptr<Store> store(new Store(engine, workers, loops));
  TRY(store->replay_journal(time));
  return store;
}

// Rebuilds the tails, seals them and deletes the journal. A crash on the way only repeats merges.
Status Store::replay_journal(std::int64_t time) {
  Tails tails;
  JournalEntryWriter discarded;                         // What the tails take here is in the journal already.
  std::unordered_map<std::uint64_t, std::string> keys;  // By point.
  std::vector<std::string> remarks;
  const auto editor = [&] {
    return Editor({.engine = commons_.engine,
                   .tails = tails,

                   .time = time,
                   .journal = &discarded});
  };
  const auto replay_entry = [&](std::string_view entry) -> Status {
    Editor replay = editor();
    TRY(read_journal_entry(entry, [&](Change change) -> Status {
      std::string& key = keys[change.key.point];
      if (!change.key.bytes.empty()) key = change.key.bytes;
      if (key.empty() && engine().salvaged()) return ok;  // The entry that named it is lost.
      if (key.empty()) return error(Errc::corrupt, "the journal has a change to a key that it has not named");
      change.key.bytes = key;
      return replay.merge({&change, 1}, remarks);
    }));
    discarded.clear();
    return replay.commit();
  };
  Journal& journal = engine().journal();
  TRY_ASSIGN(const std::vector<JournalSegment> segments, journal.list());
  for (const JournalSegment segment : segments) TRY(journal.read(segment, replay_entry));

  while (!tails.ordered.empty()) {
    Editor sealing = editor();
    for (auto next = tails.ordered.begin(); next != tails.ordered.end() && sealing.bytes() < limits::commit_bytes;
         ++next) {
      TRY(sealing.seal(*Key::from_bytes(next->first)));
    }
    TRY(sealing.commit());
  }
  for (const JournalSegment segment : segments) TRY(journal.remove(segment));
  return ok;
}

void Store::configure(std::shared_ptr<const Topology> topology) {
  const std::scoped_lock lock(commons_.mutex);
  commons_.topology = std::move(topology);
}

// A lane answers its edits in order, so an empty one is answered after all that were queued before it.
Task<Status> Store::flush(Loop& loop) {
  Status outcome = ok;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    auto nothing = edit(loop, lane, 0, [](Editor& /*editor*/) { return Status(ok); });
    const Status flushed = co_await nothing;
    if (outcome) outcome = flushed;
  }
  co_return outcome;
}

Task<Status> Store::move_to_disk(Loop& loop, std::int64_t time) {
  const std::vector<Key> keys = commons_.budget.misplaced(*commons_.current_topology());
  for (std::size_t lane = 0; lane < lanes_.size() && !keys.empty(); ++lane) {
    auto moved = edit(loop, lane, time, [&](Editor& editor) -> Status {
      for (const Key& key : keys) {
        if (lane_of(key) == lane) TRY(editor.refresh(key));
      }
      return ok;
    });
    CO_TRY(co_await moved);
  }
  co_return ok;
}

Task<Status> Store::checkpoint(Loop& loop) {
  Inbox<Status> ended;
  const Lane::CheckpointWaiter waiter = [&loop, send = ended.sender()](Status outcome) {
    loop.post([send, outcome = std::move(outcome)] { send(outcome); });
  };
  for (const auto& lane : lanes_) lane->request_checkpoint(waiter);
  Status outcome = ok;
  for (std::size_t left = lanes_.size(); left > 0; --left) {
    const Status status = co_await ended.next();
    if (outcome) outcome = status;
  }
  co_return outcome;
}

Result<ReadResult> Store::read(const Key& key, const Inquiry& inquiry) {
  auto consulted = consult_tail(tails(lane_of(key)), key, inquiry);
  if (auto* const result = std::get_if<ReadResult>(&consulted)) return std::move(*result);
  const std::string& tail = std::get<std::string>(consulted);
  const std::string head_row = layout::row_in(layout::heads, key.bytes());
  TRY_ASSIGN(Row head, engine().get(head_row));
  Parts parts([&](PartId id) { return engine().get(layout::part_row(key, id)); });
  auto result = inspect(view_of(head), tail, inquiry, parts);
  if (result || result.error().code != Errc::not_found) return result;

  // A write replaced a part meanwhile. A cursor is slower, but sees the head and its parts as of one moment.
  const auto cursor = engine().cursor(Walk::once);
  TRY_ASSIGN(head, row_at(*cursor, head_row));
  Parts settled([&](PartId id) { return row_at(*cursor, layout::part_row(key, id)); });
  result = inspect(view_of(head), tail, inquiry, settled);
  if (!result && result.error().code == Errc::not_found) return error(Errc::corrupt, "{}", result.error().message);
  return result;
}

std::optional<ReadResult> Store::peek(const Key& key, const Inquiry& inquiry) {
  if (is_bulky(key)) return std::nullopt;
  const auto head = engine().peek(layout::row_in(layout::heads, key.bytes()));
  if (!head) return std::nullopt;
  Parts none([](PartId /*id*/) { return Result<Row>(Row()); });
  auto result = inspect(view_of(*head), {}, inquiry, none);
  if (!result) return std::nullopt;
  return std::move(*result);
}

Result<std::vector<std::uint32_t>> Store::screen(std::string_view changes) {
  std::vector<std::uint32_t> doubted;
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    Tails& open = tails(lane);
    TRY(for_each_few(changes, in_lane(lane), [&](std::span<const Change> few) {
      const std::scoped_lock lock(open.mutex);
      open.prefetch(few, Tails::Use::read);
      for (const Change& change : few) {
        const Tails::Entry* const entry = open.find(change.key);
        if (entry == nullptr || entry->closed || !entry->tail->admits(change.copy)) doubted.push_back(change.index);
      }
      return Status(ok);
    }));
  }
  return doubted;
}

Result<KeyPage> Store::list(std::span<const Arc> arcs, std::string_view resume,
                            const std::function<bool(const Key&)>& wanted) {
  KeyPage page;
  std::size_t steps = 0;
  const auto cursor = engine().cursor(Walk::once);
  const auto on_index = [&] { return cursor->valid() && cursor->key().front() == layout::ring_index; };
  cursor->seek(layout::row_in(layout::ring_index, resume));
  for (const Arc arc : arcs) {
    if (!arc.valid()) return error(Errc::invalid, "an arc is not on the ring");
    const std::string first = layout::row_in(layout::ring_index, layout::ring_place(arc.first_point()));
    if (on_index() && cursor->key() < first) cursor->seek(first);
    for (; on_index(); cursor->next(), ++steps) {
      const std::string_view place = cursor->key().substr(1);
      TRY_ASSIGN(Key key, layout::key_at_ring_place(place));
      if (key.point() > arc.last_point()) break;
      if (page.entries.size() == listed_keys_max || steps == limits::page_steps) {
        page.resume = place;
        return page;
      }
      if (!wanted(key)) continue;
      TRY_ASSIGN(const ReadResult result, read(key, {}));
      page.entries.push_back({std::move(key), result.digest});
    }
    TRY(cursor->status());
  }
  return page;
}

Result<TombstonePage> Store::list_tombstones(std::string_view resume, const std::function<bool(const Key&)>& wanted) {
  TombstonePage page;
  // One cursor for both sections, so that each digest is that of the tombstone and not of a later write.
  const auto cursor = engine().cursor(Walk::once);
  std::vector<Key> keys;
  cursor->seek(layout::row_in(layout::tombstones, resume));
  for (std::size_t steps = 0; cursor->valid() && cursor->key().front() == layout::tombstones; cursor->next(), ++steps) {
    if (steps == listed_keys_max) {
      page.resume = cursor->key().substr(1);
      break;
    }
    TRY_ASSIGN(Key key, Key::from_bytes(cursor->key().substr(1)));
    if (wanted(key)) keys.push_back(std::move(key));
  }
  TRY(cursor->status());
  for (Key& key : keys) {
    TRY_ASSIGN(const Row row, row_at(*cursor, layout::row_in(layout::heads, key.bytes())));
    TRY_ASSIGN(const layout::Head head, layout::decode_head(view_of(row)));
    TRY_ASSIGN(const auto value, load_value(head.kind, head.body));
    if (!value->tombstone()) return error(Errc::corrupt, "a live value is listed as deleted");
    page.generation = std::max(page.generation, value->generation());
    page.entries.push_back({std::move(key), head.digest});
  }
  return page;
}

Result<KeyPage> Store::list_expired(std::int64_t now, std::string_view resume) {
  KeyPage page;
  std::string end = layout::start_of(layout::expiries);
  append_big_endian(end, static_cast<std::uint64_t>(now) + 1);
  const auto cursor = engine().cursor(Walk::once);
  for (cursor->seek(layout::row_in(layout::expiries, resume)); cursor->valid() && cursor->key() < end; cursor->next()) {
    if (page.entries.size() == listed_keys_max) {
      page.resume = cursor->key().substr(1);
      break;
    }
    TRY_ASSIGN(page.entries.emplace_back().key,
               Key::from_bytes(cursor->key().substr(std::min(end.size(), cursor->key().size()))));
  }
  TRY(cursor->status());
  return page;
}

Result<std::unique_ptr<Cursor>> Store::install_sums(std::shared_ptr<DigestTree> tree,
                                                    std::shared_ptr<UsageTally> tally) {
  const std::unique_lock at_rest(commons_.gate);
  for (const auto& lane : lanes_) {
    lane->close_outdated_tails(engine().recoveries());
    for (const auto& [bytes, entry] : lane->tails().ordered) {
      TRY_ASSIGN(const Key key, Key::from_bytes(bytes));
      TRY_ASSIGN(const Row head, engine().get(layout::row_in(layout::heads, bytes)));
      Parts none({});
      TRY_ASSIGN(const ReadResult stored, inspect(view_of(head), {}, {}, none));
      TRY_ASSIGN(const ReadResult with_tail, read(key, {}));
      tree->change(key, stored.digest, with_tail.digest);
    }
  }
  commons_.tree = std::move(tree);
  commons_.tally = std::move(tally);
  auto cursor = engine().cursor(Walk::once);
  cursor->seek(layout::start_of(layout::heads));
  return cursor;
}

Result<std::unique_ptr<Cursor>> Store::install_catalogue(std::shared_ptr<SeriesCatalogue> catalogue) {
  const std::unique_lock at_rest(commons_.gate);
  for (const auto& lane : lanes_) {
    for (const auto& [bytes, entry] : lane->tails().ordered) {
      TRY_ASSIGN(const Row head, engine().get(layout::row_in(layout::heads, bytes)));
      TRY_ASSIGN(const SeriesCatalogue::Stored stored, stored_in(view_of(head)));
      catalogue->open(KeyView::of(bytes), stored);
    }
  }
  auto cursor = engine().cursor(Walk::once);
  cursor->seek(start_of_days());
  const std::scoped_lock lock(commons_.mutex);
  commons_.catalogue = std::move(catalogue);
  return cursor;
}

std::shared_ptr<SeriesCatalogue> Store::catalogue() {
  const std::scoped_lock lock(commons_.mutex);
  return commons_.catalogue && commons_.catalogue->is_current(engine().recoveries()) ? commons_.catalogue : nullptr;
}

}  // namespace dendro
