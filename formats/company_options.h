// A company's settings, as parameters and flags.
#pragma once

#include "coordinator/sensors/companies.h"
#include "formats/parameters.h"

namespace dendro {

std::span<const Parameter> company_parameters();
// A zone's rules may have to be read from the disk.
Result<CompanyChange> parse_company_change(const Query& query, Spelling spelling);
// Such as "90d", which reads back as the same.
std::string retention_text(std::int64_t retention);

}  // namespace dendro
