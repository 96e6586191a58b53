// Spoils a backup, both under its checksums and over them.
#include <spdlog/spdlog.h>

#include "formats/backup/archive.h"
#include "tests/fuzz/dice.h"
#include "tests/fuzz/node_pair.h"

namespace dendro::fuzz {
namespace {

std::string file_of(const BackupHead& head, const std::vector<BackupRecord>& records) {
  BackupWriter writer;
  std::string file = writer.begin(head);
  file += writer.add(records);
  return file + writer.end();
}

bool is_whole(std::string_view file, std::size_t piece) {
  BackupReader reader({[](const BackupHead& /*head*/) { return ok; },
                       [](const std::vector<BackupRecord>& records) {
                         for (const BackupRecord& record : records) {
                           if (inspect_record(record)) static_cast<void>(rename_company(record, "other"));
                         }
                         return ok;
                       }});
  for (std::size_t at = 0; at < file.size(); at += piece) {
    if (!reader.feed(file.substr(at, piece))) return false;
  }
  return static_cast<bool>(reader.finish());
}

void try_backup(Dice dice) {
  spdlog::set_level(spdlog::level::off);
  static const std::vector<BackupRecord> sound = NodePair([](std::string& /*frame*/) {}).work();
  INVARIANT(sound.size() == 4);
  const std::size_t piece = dice.number() + 1;
  BackupHead head{1, {{{{"default", "bucket"}, {}}}, {{"company", {}}}}};
  std::vector<BackupRecord> records{sound[dice.number() % sound.size()]};
  const std::uint64_t target = dice.number() % 4;
  if (target == 0) {
    const std::string whole = file_of(head, records);
    std::string file = whole;
    while (!dice.empty()) dice.spoil(file);
    INVARIANT(is_whole(file, piece) == (file == whole));
    return;
  }
  if (target == 1) {
    std::string content = encode(std::pair(head, records));
    while (!dice.empty()) dice.spoil(content);
    const auto decoded = decode<std::pair<BackupHead, std::vector<BackupRecord>>>(content, "backup");
    if (decoded) std::tie(head, records) = *decoded;
  }
  while (!dice.empty()) dice.spoil(records.front().copy);
  INVARIANT(is_whole(file_of(head, records), piece));
}

}  // namespace
}  // namespace dendro::fuzz

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  dendro::fuzz::try_backup({data, size});
  return 0;
}
