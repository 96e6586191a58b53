#pragma once

#include "coordinator/sensors/profile.h"

namespace dendro {

// [{"name", "match", "header", "answers": [[parameter, value]]}]
std::string profiles_json(const std::vector<Profile>& profiles);
Result<std::vector<Profile>> parse_profiles(std::string_view json);

}  // namespace dendro
