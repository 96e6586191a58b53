#include <doctest/doctest.h>
#include <sys/resource.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <map>
#include <random>
#include <thread>

#include "base/limits.h"
#include "storage/engine/crc32c.h"
#include "storage/engine/leveldb_engine.h"
#include "storage/engine/leveldb_log.h"
#include "storage/engine/row_cache.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;
using Rows = std::map<std::string, std::string>;

Row row(std::string value) { return std::make_shared<const std::string>(std::move(value)); }

const SalvageCheck any_salvage = [](const RowGetter& /*saved*/) { return Status(ok); };

std::string contents_of(const fs::path& file) {
  return {std::istreambuf_iterator<char>(std::ifstream(file).rdbuf()), {}};
}

fs::path log_in(const fs::path& folder) {
  for (const auto& file : fs::directory_iterator(folder / "db")) {
    if (file.path().extension() == ".log") return file;
  }
  return {};
}

// While it lasts, no file can grow past that size.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) {
    std::signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() { setrlimit(RLIMIT_FSIZE, &before_); }

 private:
  rlimit before_{};
};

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
  auto cursor = engine->cursor(Walk::once);
  {
    const FileSizeLimit limit(500'000);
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

TEST_CASE_FIXTURE(OnDisk, "a write that fails while the database is being compacted loses nothing") {
  std::mt19937_64 random(1);
  std::string noise(100'000, '\0');
  std::ranges::generate(noise, [&] { return static_cast<char>(random()); });
  for (int key = 0; key < 600; ++key) REQUIRE(put(std::to_string(key * 7 % 600), noise));
  engine->compact();
  const auto files = [&] { return std::distance(fs::directory_iterator(folder / "db"), {}); };
  const auto files_at_rest = files();
  std::atomic<bool> compacted = false;
  {
    // Every table fits under the limit.
    const FileSizeLimit limit(9 * limits::mib);
    const std::jthread compacting([&] {
      engine->compact();
      compacted = true;
    });
    while (!compacted && files() < files_at_rest + 3) std::this_thread::yield();
    CHECK_FALSE(put("large", std::string(10 * limits::mib, 'x')));
  }
  reopen();
  CHECK(scan(*engine->cursor(Walk::once)).size() == 600);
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
  const std::string whole = contents_of(path);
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
  for (const std::string& fill : {std::string(), std::string(100'000, '\0')}) {
    for (std::size_t at = 0; at < whole.size(); ++at)
      CHECK(read_from(flipped(at) + fill).error().code == Errc::corrupt);
  }
  for (std::size_t at = last; at < whole.size(); ++at) {
    CHECK((*read_from(whole.substr(0, last).append(at - last, '\0')) == all_but_last));
    CHECK((*read_from(whole.substr(0, at)) == all_but_last));
  }

  engine.reset();
  engine = *open_leveldb(folder, false, any_salvage);
  CHECK((*read_from(flipped(12)) == std::vector(entries.begin() + 1, entries.end())));
  REQUIRE(engine->journal().remove(segment));
  CHECK((*engine->journal().list() == std::vector<JournalSegment>{{10, 0}}));
}

TEST_CASE_FIXTURE(OnDisk, "any flipped bit in a record's length is damage, and a log that is cut short is not") {
  for (const char* const key : {"a", "b", "c"}) REQUIRE(put(key, "value"));
  engine.reset();
  const fs::path db = folder / "db";
  const fs::path log = log_in(folder);
  const std::string whole = contents_of(log);
  const std::size_t record_bytes = whole.size() / 3;
  const auto check = [&](const std::string& bytes) {
    std::ofstream(log) << bytes;
    return check_logs(db);
  };
  for (std::size_t bit = 0; bit < std::size_t{3} * 16; ++bit) {
    std::string flipped = whole;
    char& byte = flipped[bit / 16 * record_bytes + 4 + bit % 16 / 8];
    byte = static_cast<char>(byte ^ 1 << bit % 8);
    CHECK_FALSE(check(flipped + std::string(100'000, '\0')));
    std::ofstream(log) << flipped;
    const auto opened = open_leveldb(folder, false);
    REQUIRE_FALSE(opened);
    CHECK(opened.error().code == Errc::corrupt);
  }
  CHECK_FALSE(check(std::string(whole).replace(record_bytes, record_bytes, record_bytes, '\0')));
  for (std::size_t size = 0; size <= whole.size(); ++size) CHECK(check(whole.substr(0, size)));
  CHECK(check(whole + std::string(100'000, '\0')));
}

TEST_CASE_FIXTURE(OnDisk, "a last write with any sectors blank is torn, and an earlier one is damaged") {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    engine.reset();
    fs::remove_all(folder);
    engine = *open_leveldb(folder, true);
    REQUIRE(put("kept", std::string(1000 + random() % 40'000, 'k')));
    const std::string before = contents_of(log_in(folder));
    REQUIRE(put("torn", std::string(random() % (round % 2 == 0 ? 2000 : 90'000), 't')));
    std::string after = contents_of(log_in(folder));
    engine.reset();
    const std::size_t begin = before.find_last_not_of('\0') + 1;
    const std::size_t sectors = (after.find_last_not_of('\0') / 512) - (begin / 512) + 1;
    const auto write_log = [&](const std::string& bytes) { std::ofstream(log_in(folder)) << bytes; };

    write_log(std::string(after).replace(512, 512, 512, '\0'));
    CHECK_FALSE(open_leveldb(folder, false));
    write_log(std::string(after).replace(after.find_last_not_of('\0'), 1, "x"));
    CHECK_FALSE(open_leveldb(folder, false));

    const std::string whole = after;
    for (std::size_t holes = 1 + random() % 3; holes > 0; --holes) {
      const std::size_t sector = (begin / 512 + random() % sectors) * 512;
      std::fill(&after[std::max(sector, begin)], &after[sector + 511] + 1, '\0');
    }
    write_log(after);
    auto opened = open_leveldb(folder, false);
    REQUIRE_MESSAGE(opened, opened.error().message);
    CHECK(*(*opened)->get("kept") != nullptr);
    CHECK((*(*opened)->get("torn") != nullptr) == (after == whole));
  }
}

TEST_CASE_FIXTURE(OnDisk, "a salvage gets past a damaged manifest, and one that is turned down changes nothing") {
  REQUIRE(put("in a table", "1"));
  reopen();
  REQUIRE(put("in the log", "2"));
  engine.reset();
  const auto files = [&] {
    std::map<fs::path, std::string> contents;
    for (const auto& file : fs::recursive_directory_iterator(folder)) {
      if (file.is_regular_file()) contents[file.path()] = contents_of(file);
    }
    return contents;
  };
  for (const auto& [path, content] : files()) {
    if (path.filename().string().starts_with("MANIFEST")) std::fstream(path).seekp(10) << "rot";
  }
  REQUIRE(open_leveldb(folder, false).error().code == Errc::corrupt);

  const auto before = files();
  const SalvageCheck refuse = [](const RowGetter& saved) -> Status {
    CHECK(**saved("in the log") == "2");
    return error(Errc::conflict, "no");
  };
  CHECK(open_leveldb(folder, false, refuse).error().code == Errc::conflict);
  CHECK((files() == before));
  engine = *open_leveldb(folder, false, any_salvage);
  CHECK(engine->salvaged());
  CHECK((scan(*engine->cursor(Walk::once)) == Rows{{"in a table", "1"}, {"in the log", "2"}}));
}

TEST_CASE_FIXTURE(OnDisk, "a failure of the journal takes the same recovery as one of a commit") {
  fs::create_directory(folder / "0-1.tails");
  const std::uint64_t before = engine->recoveries();
  {
    const auto keeps_it_from_reopening = engine->cursor(Walk::once);
    CHECK_FALSE(engine->journal().append({0, 1}, "entry"));
    CHECK_FALSE(engine->accepts_writes());
    CHECK(engine->condition().failing);
  }
  fs::remove(folder / "0-1.tails");
  for (int tries = 0; tries < 3000 && !engine->accepts_writes(); ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  CHECK(engine->recoveries() == before + 1);
  CHECK(engine->journal().append({0, 1}, "entry"));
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

TEST_CASE("the checksum is CRC-32C, also in pieces") {
  CHECK(crc32c("123456789") == 0xe3069283);
  CHECK(crc32c("6789", crc32c("12345")) == 0xe3069283);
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
