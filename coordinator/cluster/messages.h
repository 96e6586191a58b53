// What nodes ask of each other about the cluster itself.
#pragma once

#include <optional>

#include "coordinator/admin/admin.h"
#include "vnode/messages.h"

namespace dendro {

// Whoever has the later document gives it to the other.
struct ExchangeRequest {
  static constexpr MessageType type = MessageType::exchange;
  struct Reply {
    std::uint64_t epoch = 0;
    std::optional<Document> document;
    DENDRO_FIELDS(epoch, document)
  };
  std::optional<Document> document;
  DENDRO_FIELDS(document)
};

struct JoinRequest {
  static constexpr MessageType type = MessageType::join;
  using Reply = Document;
  Member newcomer;
  // The latest that it knows. It gives this only after Errc::too_new, as a member at the first level could not read it.
  Level level = first_level;
  DENDRO_FIELDS(newcomer, since<2>(level))
};

// Asks for the latest format level that a node knows. A release that knows only the first answers Errc::invalid.
struct LevelRequest {
  static constexpr MessageType type = MessageType::level;
  using Reply = Level;

  Level commit_to = first_level;  // The node first marks its data folder with this level.
  DENDRO_FIELDS(commit_to)
};

using Ballot = std::pair<std::uint64_t, NodeId>;

// An acceptor's state for the document that follows the one it holds. It is also the reply to both phases.
struct Vote {
  std::uint64_t epoch = 0;
  Ballot promised;
  Ballot accepted;
  std::optional<Document> document;
  DENDRO_FIELDS(epoch, promised, accepted, document)
};

struct VoteReply {
  bool granted = false;
  Vote vote;
  DENDRO_FIELDS(granted, vote)
};

struct PrepareRequest {
  static constexpr MessageType type = MessageType::prepare;
  using Reply = VoteReply;
  std::uint64_t epoch = 0;
  Ballot ballot;
  DENDRO_FIELDS(epoch, ballot)
};

struct AcceptRequest {
  static constexpr MessageType type = MessageType::accept;
  using Reply = VoteReply;
  Ballot ballot;
  Document document;
  DENDRO_FIELDS(ballot, document)
};

struct ReportRequest {
  static constexpr MessageType type = MessageType::report;
  struct Reply {
    NodeReport shown;
    std::uint64_t fence = 0;
    bool copied = false;  // It has done its part in the copying stage that began at `fence`.
    std::optional<std::uint64_t> clean_since;
    std::int64_t wall_clock = 0;
    Horizons horizons;
    DENDRO_FIELDS(shown, fence, copied, clean_since, wall_clock, horizons)
  };
  DENDRO_FIELDS()
};

}  // namespace dendro
