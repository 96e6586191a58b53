#include "tools/node/founding.h"

#include <random>

#include "coordinator/node.h"
#include "storage/engine/leveldb_engine.h"

namespace dendro {
namespace {

std::uint64_t random_name() {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>(1, UINT64_MAX)(device);
}

// A database passes: found_node() tells whether it is in use.
Status check_empty(const std::filesystem::path& folder) {
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (name != "db" && name != "lost+found") {
      return error(Errc::conflict, "the folder {} is not empty: it holds {}", folder.string(), name);
    }
  }
  return ok;
}

}  // namespace

Status found_cluster(const std::vector<Founder>& founders, std::uint32_t partitions) {
  std::vector<Member> members;
  for (const Founder& founder : founders) {
    TRY(check_empty(founder.folder));
    members.push_back({.id = NodeId{random_name()}, .address = founder.address, .state = MemberState::active});
  }
  TRY_ASSIGN(const Document document, founding_document(random_name(), members, partitions));
  for (std::size_t index = 0; index < founders.size(); ++index) {
    TRY_ASSIGN(const auto engine, open_leveldb(founders[index].folder, true));
    if (const Status founded = found_node(*engine, members[index].id, document); !founded) {
      return error(founded.error().code, "cannot found a cluster in {}: {}", founders[index].folder.string(),
                   founded.error().message);
    }
  }
  return ok;
}

}  // namespace dendro
