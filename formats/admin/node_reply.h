#pragma once

#include <exception>
#include <string_view>

#include "base/result.h"
#include "formats/text/json.h"

namespace dendro {

// For a command that reads a node's JSON. `read` may throw if that lacks something.
template <class T>
Result<T> read_reply(std::string_view text, T (*read)(const Json&)) {
  try {
    return read(Json::parse(text));
  } catch (const std::exception& failure) {
    return error(Errc::corrupt, "the reply is not that of a Dendro node of this version: {}", failure.what());
  }
}

}  // namespace dendro
