#pragma once

#include "coordinator/sensors/profile.h"
#include "formats/url.h"
#include "net/client/client.h"

namespace dendro {

// None from a node that is too old to have any.
Result<std::vector<Profile>> fetch_profiles(Client& client, const std::string& company);
// `query` has the parameters of profile_parameters().
Status save_profile(Client& client, const std::string& company, const std::string& name, const Query& query);

}  // namespace dendro
