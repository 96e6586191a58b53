// Storing files and packed chunks of readings.
#pragma once

#include <variant>

#include "formats/input/preview.h"
#include "formats/input/read_options.h"
#include "formats/input/report.h"
#include "service/session.h"

namespace dendro::service {

// Both read the session's upload, and take `write` on the company. It is harmless to send either again.

struct FileOutcome {
  IngestReport report;
  std::optional<Preview> preview;  // Of a dry run.
  Status finished = ok;            // The mistake in the file at which it was given up on. What came before is stored.
};
// Stores a logger's file as it arrives, or once it is whole if it replaces a span. Only a failure of the cluster is an
// error.
Task<Result<FileOutcome>> ingest_file(Session& session, std::string company, ReadOptions options,
                                      const Quorums& quorums);

using PackedOutcome = std::variant<WriteReportEncoder, IngestReport>;
// Stores a shipment that the client has packed. With `explain` the outcome is put in words, and else left to the
// client.
Task<Result<PackedOutcome>> ingest_packed(Session& session, std::string company, bool replace, bool explain,
                                          const Quorums& quorums);

}  // namespace dendro::service
