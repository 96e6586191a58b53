#pragma once

#include "formats/input/preview.h"
#include "formats/input/replacement.h"
#include "tools/cli/rejects.h"
#include "tools/sensors/shipper.h"
#include "tools/sensors/surveyed_files.h"

namespace dendro {

// One pass of `dendro ingest` over its files.
class FileLoader {
 public:
  struct Outcome {
    IngestReport report;
    std::vector<std::string> failures;
    std::vector<std::pair<std::string, Preview>> previews;  // By the name of the file, in a dry run.
  };

  // `rejects` may be null.
  FileLoader(const std::vector<std::string>& paths, ReadOptions options, Rejects* rejects)
      : paths_(paths), options_(std::move(options)), rejects_(rejects) {}

  // Call it first. Any row may be rejected, so all are read before a span is replaced.
  Status survey();
  // The value of the route's parameter "replace", or empty.
  std::string_view replace_parameter() const;
  // A file that cannot be read does not hold up the others. A cluster that takes no writes does.
  Outcome load(Shipper& shipper);

 private:
  Status send(Shipper& shipper, Shipment shipment);
  // Fills in `report` even if it fails.
  Status load_file(const std::string& path, const std::string& name, Shipper& shipper, IngestReport& report);
  Status erase_remainder(Shipper& shipper);

  const std::vector<std::string>& paths_;
  ReadOptions options_;
  Rejects* rejects_;
  SurveyedFiles surveyed_;
  std::optional<SpanReplacement> replacement_;
  Outcome outcome_;
  bool cluster_failed_ = false;
};

}  // namespace dendro
