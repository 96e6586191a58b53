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
  // It gives these two only to a cluster that is past the first level, as an older member could not read them.
  Level level = first_level;  // The latest that it knows.
  // The cluster's, by a pulse. The request holds for no other, so one that comes late cannot undo a removal.
  std::uint64_t epoch = 0;
  DENDRO_FIELDS(newcomer, since<2>(level), since<2>(epoch))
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
  bool unanimous = false;  // The proposer needs every voter, in both phases.
  DENDRO_FIELDS(epoch, ballot, since<2>(unanimous))
};

struct AcceptRequest {
  static constexpr MessageType type = MessageType::accept;
  using Reply = VoteReply;
  Ballot ballot;
  Document document;
  bool unanimous = false;
  DENDRO_FIELDS(ballot, document, since<2>(unanimous))
};

struct ReportRequest {
  static constexpr MessageType type = MessageType::report;
  struct Reply {
    NodeReport shown;
    std::uint64_t fence = 0;  // That it has stored.
    bool copied = false;      // It has done its part in the copying stage that began at `fence`.
    std::optional<std::uint64_t> clean_since;
    std::int64_t wall_clock = 0;  // Its own.
    Horizons horizons;
    DENDRO_FIELDS(shown, fence, copied, clean_since, wall_clock, horizons)
  };
  DENDRO_FIELDS()
};

}  // namespace dendro
