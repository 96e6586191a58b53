// What the commands on buckets and bucket types share.
#pragma once

#include <iterator>
#include <sstream>

#include "formats/url.h"
#include "tools/cli/client_command.h"

namespace dendro {

inline Option type_option(std::string& type) { return {"--type", &type, "The bucket type", "TYPE"}; }

// The siblings that a reply of 300 lists as text.
inline std::vector<std::string> vtags_in(const Reply& choices) {
  std::istringstream lines(choices.body.substr(choices.body.find('\n') + 1));
  return {std::istream_iterator<std::string>(lines), {}};
}

// Empty for the default type, as some servers show links only without one.
inline std::string type_path(std::string_view type) { return type == "default" ? "" : "/types/" + url_encode(type); }
inline std::string bucket_path(std::string_view type, std::string_view bucket) {
  return type_path(type) + "/buckets/" + url_encode(bucket);
}

}  // namespace dendro
