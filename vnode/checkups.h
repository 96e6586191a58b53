#pragma once

#include "vnode/background.h"
#include "vnode/shard.h"

namespace dendro {

// Keeps the node's Triage and ClusterClock up to date, and logs what they find. It runs on the first loop until the
// node stops, and never waits for the disk.
Task<> run_checkups(Shard& shard);

// Stores the time now and then, so that commits do not go back in time across a restart either. Only exports of tables
// rely on that, and they allow for as much as lies between two rounds.
BackgroundJob time_mark_job(Shard& shard);

}  // namespace dendro
