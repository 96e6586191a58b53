#pragma once

#include "formats/text/json.h"
#include "net/client/client.h"
#include "ring/document/document.h"

namespace dendro {

// The time zone and the naming of lines, from a node's answer.
Company company_in(const Json& answer);
// Those settings, which any right on the company may read.
Result<Company> fetch_company(Client& client, const std::string& company);

}  // namespace dendro
