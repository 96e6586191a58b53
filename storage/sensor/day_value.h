// A series-day as a replicated value.
#pragma once

#include "storage/value.h"

namespace dendro {

Result<std::unique_ptr<Value>> load_day(std::string_view head);

}  // namespace dendro
