// What `ingest` tells a person.
#pragma once

#include <string>

#include "formats/input/preview.h"

namespace dendro {

// The notices and the problems, to standard error.
void remark_on(const IngestReport& report);
// As " --serial S --growing", for a shell.
std::string flags_text(const Query& query);
std::string table_of(const IngestReport& report);
std::string preview_text(std::string_view file, const Preview& preview);

}  // namespace dendro
