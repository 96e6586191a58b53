#pragma once

#include "formats/input/preview.h"
#include "formats/input/replacement.h"
#include "tools/cli/rejects.h"
#include "tools/sensors/inputs.h"
#include "tools/sensors/shipper.h"

namespace dendro {

// What became of one input.
struct LoadedFile {
  std::string name;
  std::string path;
  bool is_one_of_many = false;
  std::string profile;
  IngestReport report;  // Also if it failed.
  Status done = ok;
  bool cluster_failed = false;
  std::uint64_t own_conflicts = 0;    // Between two of its own rows.
  std::string header;                 // Of a table.
  std::optional<Preview> preview;     // Of a dry run.
  std::optional<ReadOptions> sequel;  // With which to read what is appended to it.

  // As a picture in a folder is.
  bool is_passed_over() const { return !done && is_one_of_many && done.error().cause == Cause::no_readings; }
  // Such as "120 stored, 3 duplicates".
  std::string outcome_text() const;
};

// Reads inputs, and has their readings stored.
class FileLoader {
 public:
  // `rejects` may be null.
  explicit FileLoader(Rejects* rejects) : rejects_(rejects) {}

  // To replace a span, all inputs are surveyed first, as any row may be rejected.
  Status survey(Input& input);
  const SpanReplacement& begin_replacing(TimeSpan span) { return replacement_.emplace(span, rejected_); }
  LoadedFile load(Input& input, Shipper& shipper);
  // After the last input of a replacement.
  Status erase_remainder(Shipper& shipper);

 private:
  Status send(Shipper& shipper, Shipment shipment);
  Status read(Input& input, Shipper& shipper, LoadedFile& loaded);

  Rejects* rejects_;
  RejectedReadings rejected_;
  std::optional<SpanReplacement> replacement_;
};

}  // namespace dendro
