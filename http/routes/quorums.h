// Quorums as URLs and bucket properties spell them.
#pragma once

#include <array>
#include <string_view>

#include "http/message/url.h"
#include "ring/bucket_props.h"

namespace dendro {

struct QuorumField {
  std::string_view name;
  std::optional<Quorum> Quorums::*member;
};

inline constexpr std::array<QuorumField, 5> quorum_fields{
    {{"r", &Quorums::r}, {"pr", &Quorums::pr}, {"w", &Quorums::w}, {"dw", &Quorums::dw}, {"pw", &Quorums::pw}}};

// A count, "one", "quorum" or "all"; "default" gives an empty value. The error begins with `what`.
Result<std::optional<Quorum>> parse_quorum(std::string_view what, std::string_view text);

// Reads r, pr, w, dw, pw and sloppy_quorum, and passes over other parameters.
Result<Quorums> parse_quorums(const Query& query);

}  // namespace dendro
