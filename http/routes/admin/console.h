#pragma once

#include <map>
#include <string_view>

namespace dendro {

// The files of http/console/ and the chart library, by name. cmake/embed.cmake defines it.
const std::map<std::string_view, std::string_view>& console_files();

}  // namespace dendro
