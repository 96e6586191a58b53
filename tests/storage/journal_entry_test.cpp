#include "storage/store/journal_entry.h"

#include <doctest/doctest.h>

#include <random>

namespace dendro {

TEST_CASE("a journal entry gives back each record, and one that is cut short is refused or ends on a whole record") {
  using Record = std::tuple<std::uint64_t, std::string, std::string>;
  const auto read = [](std::string_view entry, std::vector<Record>& records) {
    return read_journal_entry(entry, [&](Change change) {
      records.emplace_back(change.key.point, change.key.bytes, change.copy);
      return Status(ok);
    });
  };
  std::mt19937_64 random(1);
  JournalEntryWriter writer;
  std::vector<Record> written;
  for (int i = 0; i < 200; ++i) {
    std::string copy(std::array{0U, 22U, 22U, 22U, 300U}.at(random() % 16 < 12 ? 1 : random() % 5), 'x');
    if (!copy.empty() && random() % 4 != 0) copy[random() % copy.size()] = static_cast<char>(random());
    const auto& [point, key, bytes] = written.emplace_back(random(), random() % 8 == 0 ? "key" : "", copy);
    writer.add({key, point}, bytes);
  }
  for (std::size_t size = 0; size <= writer.bytes().size(); ++size) {
    std::vector<Record> records;
    const bool accepted = static_cast<bool>(read(writer.bytes().substr(0, size), records));
    REQUIRE(std::equal(records.begin(), records.end(), written.begin()));
    REQUIRE((size == writer.bytes().size()) == (accepted && records.size() == written.size()));
  }
}

}  // namespace dendro
