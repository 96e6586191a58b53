// Quorums as URLs and bucket properties spell them.
#pragma once

#include <array>
#include <string_view>

#include "formats/url.h"
#include "ring/document/bucket_props.h"

namespace dendro {

struct QuorumField {
  std::string_view name;
  std::optional<Quorum> Quorums::*member;
};

inline constexpr std::array<QuorumField, 7> quorum_fields{{{"r", &Quorums::r},
                                                           {"pr", &Quorums::pr},
                                                           {"w", &Quorums::w},
                                                           {"dw", &Quorums::dw},
                                                           {"pw", &Quorums::pw},
                                                           {"rw", &Quorums::rw},
                                                           {"node_confirms", &Quorums::node_confirms}}};

// True for Riak's words for when to sync. None changes anything, as every write is synced.
bool is_sync_on_write(std::string_view text);

// A count, "one", "quorum" or "all"; "default" gives an empty value. The error begins with `what`.
Result<std::optional<Quorum>> parse_quorum(std::string_view what, std::string_view text);

// Reads those, sloppy_quorum, notfound_ok and basic_quorum, checks sync_on_write, and passes over other parameters.
Result<Quorums> parse_quorums(const Query& query);

}  // namespace dendro
