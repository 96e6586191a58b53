#pragma once

#include <string>
#include <vector>

#include "base/msgpack.h"

namespace dendro {

// A saved set of answers for a kind of file. A company's are kept with its marks.
struct Profile {
  std::string name;
  std::vector<std::string> match;                            // Patterns for the paths of its files.
  std::string header;                                        // Chooses its files if it has no patterns.
  std::vector<std::pair<std::string, std::string>> answers;  // Parameters of an ingest.
  DENDRO_FIELDS(name, match, header, answers)
  bool operator==(const Profile&) const = default;
};

// Checks its name and its size, but not what its answers mean.
Status check_profile(const Profile& profile);

}  // namespace dendro
