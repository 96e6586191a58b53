#pragma once

#include <deque>
#include <optional>
#include <string>

#include "formats/input/read_options.h"
#include "formats/input/rejected_readings.h"
#include "tools/cli/input_file.h"

namespace dendro {

// How many threads an ingest reads on.
std::size_t reading_threads();

// Reads files through once before they are stored, to learn what their rejected rows stand for.
class SurveyedFiles {
 public:
  // `name` is for messages. Errors leave it to the caller.
  Status add(const std::string& path, const std::string& name, const ReadOptions& options);
  const RejectedReadings& rejected() const { return rejected_; }

  // The next file in the order of adding, from its start. It ends where it ended before, even if it has grown.
  Result<InputFile> reopen_next();

 private:
  struct Surveyed {
    std::string path;
    std::uint64_t bytes = 0;
    std::optional<InputFile> kept;  // Only what cannot be opened again, as there may be thousands of files.
  };

  std::deque<Surveyed> files_;
  RejectedReadings rejected_;
};

}  // namespace dendro
