#pragma once

#include <map>
#include <string>

#include "formats/url.h"
#include "tools/backup/backup_file.h"
#include "tools/backup/restore_choice.h"
#include "tools/cli/command.h"
#include "tools/cli/parameter_flags.h"

namespace dendro {

// The flags that say what to restore, and as what.
class RestoreFlags {
 public:
  RestoreFlags();
  Options options();
  // What can be told without the backup. A failure is wrong usage.
  Status check() const;

  bool resumes() const { return resume_; }
  bool takes_everything() const { return named_count() == 0 && !narrows(); }
  // Without the spans. Fails if the backup lacks something that is named.
  Result<RestoreChoice> choose(const BackupSurvey& survey) const;
  // Adds them. A company's dates are in the zone that it will have: its own among `zones`, or else the backup's.
  Status choose_spans(RestoreChoice& choice, const BackupSettings& saved,
                      const std::map<std::string, std::string>& zones) const;

 private:
  std::size_t named_count() const { return buckets_.size() + companies_.size() + tables_.size(); }
  bool narrows() const { return !readings_.query().parameters().empty(); }
  Status check_new_name() const;

  std::vector<std::string> buckets_;
  std::string type_{default_type};
  std::vector<std::string> companies_;
  std::vector<std::string> tables_;
  ParameterFlags readings_;
  std::optional<std::string> new_name_;
  bool resume_ = false;
};

}  // namespace dendro
