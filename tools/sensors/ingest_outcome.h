#pragma once

#include "tools/cli/command.h"
#include "tools/sensors/file_loader.h"

namespace dendro {

// Gathers what became of the inputs of one run, and tells it.
class IngestOutcome {
 public:
  // `command_end` is what follows a path in the command that the user gave.
  explicit IngestOutcome(std::string command_end) : command_end_(std::move(command_end)) {}

  void add(LoadedFile loaded);
  void fail(std::string message) { failures_.push_back(std::move(message)); }
  void notice(std::string text) { total_.notices.push_back(std::move(text)); }

  const IngestReport& total() const { return total_; }
  const std::vector<std::string>& failures() const { return failures_; }
  // Of the first table that was read.
  const std::string& header() const { return header_; }
  // The notices, the problems and the failures, each with the command that would answer what is open.
  void remark_on_all() const;
  std::string text() const;
  std::string json(const OperationOutcome& operation) const;
  Exit exit() const;

 private:
  std::string command_end_;
  IngestReport total_;
  std::vector<std::string> failures_;
  std::vector<std::string> commands_;
  std::vector<Preview> previews_;
  std::string previews_text_;
  std::string files_json_;
  std::string header_;
  bool has_new_problems_ = false;
};

}  // namespace dendro
