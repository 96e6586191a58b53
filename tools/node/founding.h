#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/result.h"

namespace dendro {

struct Founder {
  std::filesystem::path folder;
  std::string address;  // Empty if it is not known yet.
};

// Founds one cluster, with a balanced ring, in folders that are empty or do not exist.
Status found_cluster(const std::vector<Founder>& founders, std::uint32_t partitions);

}  // namespace dendro
