// Storing files and packed chunks of readings.
#pragma once

#include <variant>

#include "coordinator/operations/operation_log.h"
#include "formats/input/answers.h"
#include "formats/input/preview.h"
#include "formats/input/read_options.h"
#include "formats/input/report.h"
#include "service/session.h"

namespace dendro::service {

// Both read the session's upload, and take `write` on the company, and `read` too if they replace. It is harmless to
// send either again.

struct FileOutcome {
  IngestReport report;
  OperationOutcome operation;
  std::vector<Preview> previews;  // Of a dry run.
  Status finished = ok;           // The mistake in the file at which it was given up on. What came before is stored.
};
// What the options of a file, or of each in an archive, are made from anew.
struct FileAnswers {
  Answers answers;
  std::string path;  // May be empty.
};
// Stores a logger's file as it arrives, or once it is whole if it replaces a span. Only a failure of the cluster is an
// error.
Task<Result<FileOutcome>> ingest_file(Session& session, std::string company, ReadOptions options,
                                      const Quorums& quorums, OperationOptions operation = {},
                                      const FileAnswers* answers = nullptr);

using PackedReport = std::variant<WriteReportEncoder, IngestReport>;
struct PackedOutcome {
  PackedReport report;
  OperationOutcome operation;
};
// Stores a shipment that the client has packed. With `explain` the outcome is put in words, and else left to the
// client.
Task<Result<PackedOutcome>> ingest_packed(Session& session, std::string company, OnConflict on_conflict, bool explain,
                                          const Quorums& quorums, const OperationOptions& operation = {});

// A caller who may not read learns of each conflict, but not what is stored.
void hide_stored_values(const Session& session, const std::string& company, WriteReport& written);

}  // namespace dendro::service
