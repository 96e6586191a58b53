#pragma once

#include <filesystem>
#include <stop_token>

#include "storage/engine/group_commit.h"
#include "storage/engine/stopwatch.h"

namespace dendro {

// The other nodes keep requests from one whose disk is slow, so it would never learn that the disk has recovered. This
// tries a commit or a read a few times a second, for as long as the last ones were slow. Takes a thread until it is
// stopped.
void probe_slow_disk(const std::filesystem::path& db, DiskTimes& times, GroupCommit& commits,
                     const std::stop_token& stop);

}  // namespace dendro
