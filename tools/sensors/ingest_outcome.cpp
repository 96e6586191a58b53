#include "tools/sensors/ingest_outcome.h"

#include "base/text.h"
#include "tools/cli/ingest_report.h"
#include "tools/cli/terminal.h"

namespace dendro {

void IngestOutcome::add(LoadedFile loaded) {
  const IngestReport& report = loaded.report;
  files_json_ +=
      (files_json_.empty() ? "" : ",") + json_object([&](JsonWriter& json) {
        json.member("file", loaded.name).member("stored", report.stored).member("duplicates", report.duplicates);
        json.member("conflicts", report.conflicts)
            .member("missing", report.missing)
            .member("rejected", report.rejected);
        if (!loaded.profile.empty()) json.member("profile", loaded.profile);
        if (!loaded.done) json.member(loaded.is_passed_over() ? "passed_over" : "error", loaded.done.error().message);
      });
  if (!loaded.done && !loaded.is_passed_over()) fail(fmt::format("{}: {}", loaded.name, loaded.done.error().message));
  Query answers;
  for (const OpenQuestion& question : report.open) answers.add(question.parameter, question.value);
  if (!report.open.empty())
    commands_.push_back(
        fmt::format("dendro ingest {}{}{}", shell_word(loaded.path), command_end_, flags_text(answers)));
  // Where a file contradicts itself, the run that stored it has said so, and nothing can be done with a flag.
  const bool was_loaded = loaded.is_one_of_many && report.stored == 0 && report.duplicates > 0;
  has_new_problems_ =
      has_new_problems_ || report.rejected > 0 || report.conflicts > (was_loaded ? loaded.own_conflicts : 0);
  if (header_.empty()) header_ = loaded.header;
  if (loaded.preview) {
    previews_text_ += preview_text(loaded.name, *loaded.preview);
    previews_.push_back(std::move(*loaded.preview));
  }
  // A folder has its line for each file, which notices would drown.
  if (loaded.is_one_of_many && !loaded.preview) loaded.report.notices.clear();
  if (!loaded.is_one_of_many && !loaded.profile.empty())
    loaded.report.notice("it is read with the profile " + in_quotes(loaded.profile));
  total_.add_file(loaded.name, std::move(loaded.report));
}

void IngestOutcome::remark_on_all() const {
  remark_on(total_);
  for (const std::string& failure : failures_) remark("dendro: " + printable(failure));
  if (!commands_.empty()) remark("To answer that, put your own words for those in capitals, and run:");
  for (const std::string& command : commands_) remark("  " + printable(command));
}

std::string IngestOutcome::text() const {
  const bool says_nothing = !failures_.empty() && total_.stored + total_.duplicates == 0 && previews_text_.empty();
  return says_nothing ? "" : previews_text_ + table_of(total_);
}

std::string IngestOutcome::json(const OperationOutcome& operation) const {
  std::string text =
      total_.json(operation, failures_.empty() ? "" : failures_.front(), operation.dry_run ? &previews_ : nullptr);
  return text.insert(text.rfind('}'), fmt::format(R"(,"files":[{}])", files_json_));
}

Exit IngestOutcome::exit() const {
  if (!failures_.empty()) return Exit::failed;
  return has_new_problems_ ? Exit::some_rejected : Exit::done;
}

}  // namespace dendro
