#pragma once

#include "formats/input/read_options.h"
#include "formats/input/report.h"
#include "service/session.h"

namespace dendro::service {

// Stores the session's upload, which is line protocol, block by block as it arrives. Takes `write` on the company.
// Lines that are rejected or conflict hold up no other, and are in the report. It is harmless to send all again.
Task<Result<IngestReport>> write_lines(Session& session, std::string company, const ReadOptions& options,
                                       const Quorums& quorums);

}  // namespace dendro::service
