#pragma once

#include <string>

#include "net/client/client.h"

namespace dendro {

// The name of the zone that a company's dates are in. Any right on the company will do.
Result<std::string> fetch_company_zone(Client& client, const std::string& company);

}  // namespace dendro
