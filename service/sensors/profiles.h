#pragma once

#include "coordinator/sensors/profile.h"
#include "service/session.h"

namespace dendro::service {

// For a caller with any right on the company, as whoever ingests needs them.
Task<Result<std::vector<Profile>>> list_profiles(Session& session, const std::string& company);
// Saves the profile of that name, or drops it if there is no new one. It takes `read` and `write`.
Task<Status> set_profile(Session& session, const std::string& company, std::string name,
                         std::optional<Profile> profile);

}  // namespace dendro::service
