#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "base/scope_exit.h"
#include "storage/engine/leveldb_engine.h"
#include "storage/engine/row_cache.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;
using Rows = std::map<std::string, std::string>;

Row row(std::string value) { return std::make_shared<const std::string>(std::move(value)); }

struct OnDisk {
  OnDisk() {
    std::string name = fs::temp_directory_path() / "dendro-engine-XXXXXX";
    folder = mkdtemp(name.data());
    engine = *open_leveldb(folder, true);
  }
  ~OnDisk() {
    engine.reset();
    fs::remove_all(folder);
  }

  void reopen() {
    engine.reset();
    engine = *open_leveldb(folder, false);
  }
  Status put(const std::string& key, const std::string& value) const {
    Batch batch;
    batch.put(key, value);
    return engine->commit(batch);
  }
  std::string get(const std::string& key) const {
    const Row found = *engine->get(key);
    return found ? *found : "absent";
  }
  static Rows scan(Cursor& cursor) {
    Rows rows;
    for (cursor.seek(""); cursor.valid(); cursor.next()) rows.emplace(cursor.key(), cursor.value());
    return rows;
  }

  fs::path folder;
  std::unique_ptr<Engine> engine;
};

TEST_CASE_FIXTURE(OnDisk, "the engine behaves as a map, through its cache, compactions and restarts") {
  std::mt19937 random(1);
  Rows model;
  for (int step = 0; step < 200; ++step) {
    Batch batch;
    std::string key;
    for (int change = 0; change < 4; ++change) {
      key = (random() % 2 == 0 ? "h" : "p") + std::to_string(random() % 10);
      if (random() % 3 == 0) {
        batch.erase(key);
        model.erase(key);
      } else {
        model[key] = std::to_string(random()) + std::string(random() % 8 == 0 ? 100'000 : 0, 'x');
        batch.put(key, model[key]);
      }
    }
    REQUIRE(engine->commit(batch));
    if (step % 70 == 0) engine->compact();
    if (step % 50 == 0) reopen();
    const std::string expected = model.contains(key) ? model[key] : "absent";
    if (const auto known = engine->peek(key)) CHECK(((*known ? **known : "absent") == expected));
    CHECK((get(key) == expected));
  }
  CHECK((scan(*engine->cursor(Walk::once)) == model));
}

TEST_CASE_FIXTURE(OnDisk, "peek knows heads that were written or read, and absent ones") {
  REQUIRE(put("head", "1"));
  REQUIRE(put("part", "2"));
  CHECK(**engine->peek("head") == "1");
  CHECK_FALSE(engine->peek("part").has_value());
  CHECK(get("hole") == "absent");
  CHECK((engine->peek("hole") == std::optional(Row())));
}

TEST_CASE_FIXTURE(OnDisk, "a cursor sees the rows as they were when it was made") {
  REQUIRE(put("a", "old"));
  const auto cursor = engine->cursor(Walk::once);
  REQUIRE(put("a", "new"));
  REQUIRE(put("b", "new"));
  CHECK((scan(*cursor) == Rows{{"a", "old"}}));
}

TEST_CASE_FIXTURE(OnDisk, "each of many concurrent commits can be read once it returns") {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads;
  threads.reserve(8);
  for (int index = 0; index < 8; ++index) {
    threads.emplace_back([&, key = "h" + std::to_string(index)] {
      for (int step = 0; step < 50; ++step) {
        if (!put(key, std::to_string(step)) || get(key) != std::to_string(step)) ++wrong;
      }
    });
  }
  threads.clear();
  CHECK(wrong == 0);
  reopen();
  for (int index = 0; index < 8; ++index) CHECK(get("h" + std::to_string(index)) == "49");
}

TEST_CASE_FIXTURE(OnDisk, "after a failed write, none is acknowledged until it will survive a restart") {
  REQUIRE(put("before", "kept"));
  rlimit unlimited{};
  getrlimit(RLIMIT_FSIZE, &unlimited);
  std::signal(SIGXFSZ, SIG_IGN);
  auto cursor = engine->cursor(Walk::once);
  {
    const rlimit small{500'000, unlimited.rlim_max};
    const ScopeExit restore([&] { setrlimit(RLIMIT_FSIZE, &unlimited); });
    setrlimit(RLIMIT_FSIZE, &small);
    REQUIRE_FALSE(put("large", std::string(600'000, 'x')));
  }
  // The cursor keeps the database from being reopened.
  CHECK_FALSE(put("refused", "1"));
  CHECK_FALSE(engine->accepts_writes());
  CHECK(get("before") == "kept");
  CHECK((scan(*cursor) == Rows{{"before", "kept"}}));
  cursor.reset();

  for (int tries = 0; tries < 3000 && !engine->accepts_writes(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  REQUIRE(put("after", "kept"));
  reopen();
  CHECK((scan(*engine->cursor(Walk::once)) == Rows{{"after", "kept"}, {"before", "kept"}}));
}

TEST_CASE_FIXTURE(OnDisk, "a damaged block is an error, and ends a scan") {
  std::mt19937_64 random(2);
  Batch batch;
  for (int index = 1000; index < 2000; ++index) batch.put(std::to_string(index), std::to_string(random()));
  REQUIRE(engine->commit(batch));
  reopen();  // Turns the log into a table.
  for (const auto& file : fs::directory_iterator(folder / "db")) {
    if (file.path().extension() != ".ldb") continue;
    std::fstream(file.path()).seekp(static_cast<std::streamoff>(file.file_size() / 2)) << "rot";
  }

  const auto cursor = engine->cursor(Walk::once);
  const Rows rows = scan(*cursor);
  REQUIRE_FALSE(cursor->status());
  CHECK(cursor->status().error().code == Errc::corrupt);
  CHECK(rows.size() < 600);
  CHECK_FALSE(engine->get(std::to_string(1000 + rows.size())));
}

TEST_CASE_FIXTURE(OnDisk, "a journal that is torn at its end loses only that entry, and other damage is an error") {
  const JournalSegment segment{3, 12};
  const std::vector<std::string> entries{"first", std::string(100, '\0'), "", "last"};
  for (const std::string& entry : entries) REQUIRE(engine->journal().append(segment, entry));
  REQUIRE(engine->journal().append({10, 0}, "other"));
  reopen();
  CHECK((*engine->journal().list() == std::vector{segment, {10, 0}}));

  const fs::path path = folder / "3-12.tails";
  const std::string whole(std::istreambuf_iterator<char>(std::ifstream(path).rdbuf()), {});
  const auto read_from = [&](const std::string& bytes) -> Result<std::vector<std::string>> {
    std::ofstream(path) << bytes;
    std::vector<std::string> read;
    TRY(engine->journal().read(segment, [&](std::string_view entry) {
      read.emplace_back(entry);
      return Status(ok);
    }));
    return read;
  };
  const auto flipped = [&](std::size_t at) {
    return std::string(whole).replace(at, 1, 1, static_cast<char>(~whole[at]));
  };
  const std::size_t last = whole.size() - 24 - entries.back().size();
  const std::vector<std::string> all_but_last(entries.begin(), entries.end() - 1);
  CHECK((*read_from(whole + std::string(4096, '\0')) == entries));
  for (std::size_t at = 0; at < last; ++at) CHECK(read_from(flipped(at)).error().code == Errc::corrupt);
  for (std::size_t at = last; at < whole.size(); ++at) {
    CHECK((*read_from(flipped(at)) == all_but_last));
    CHECK((*read_from(whole.substr(0, at)) == all_but_last));
  }

  engine.reset();
  engine = *open_leveldb(folder, false, true);
  CHECK((*read_from(flipped(12)) == std::vector(entries.begin() + 1, entries.end())));
  REQUIRE(engine->journal().remove(segment));
  CHECK((*engine->journal().list() == std::vector<JournalSegment>{{10, 0}}));
}

TEST_CASE_FIXTURE(OnDisk, "a folder that is in use, empty or damaged is refused by name") {
  const auto in_use = open_leveldb(folder, false);
  CHECK(in_use.error().code == Errc::conflict);
  CHECK(in_use.error().message.find(folder) != std::string::npos);
  CHECK(open_leveldb(folder / "new", false).error().code == Errc::not_found);
  CHECK_FALSE(fs::exists(folder / "new"));

  REQUIRE(put("a", "1"));
  engine.reset();
  fs::remove(folder / "db" / "CURRENT");
  CHECK(open_leveldb(folder, true).error().code == Errc::corrupt);
}

TEST_CASE("a read that raced with a commit does not fill the cache") {
  RowCache cache(1 << 20);
  for (const std::string& committed : {std::string("small"), std::string(1 << 20, 'x')}) {
    cache.clear();
    const RowCache::Lookup miss = cache.find("h");
    cache.update("h", row(committed));
    cache.fill("h", row("stale"), miss.ticket);
    CHECK((*cache.find("h").row.value_or(row(committed)) == committed));
  }
}

TEST_CASE("the cache stays within its size, and keeps what is in use") {
  RowCache cache(1 << 20);
  cache.update("hot", row("1"));
  for (int index = 0; index < 10'000; ++index) {
    REQUIRE(cache.find("hot").row.has_value());
    cache.update(std::to_string(index), row(std::string(1000, 'x')));
  }
  int kept = 0;
  for (int index = 0; index < 10'000; ++index) kept += cache.find(std::to_string(index)).row ? 1 : 0;
  CHECK(kept > 500);
  CHECK(kept < 1000);
}

}  // namespace
}  // namespace dendro
