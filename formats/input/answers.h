// Finds the options for each file: those that the user gives, over those of the profile that fits it.
#pragma once

#include "coordinator/sensors/profile.h"
#include "formats/input/read_options.h"

namespace dendro {

inline constexpr std::size_t profile_head_bytes = 64 * limits::kib;  // A header is looked for in these.

// A pattern stands for the end of a path. In it, "*" and "?" are wildcards within a name, "**" is one across folders,
// and "{serial}" is as little of a name as fits. A last ".gz" need not be in it. Returns that serial, or no text if it
// has none. Empty if it does not fit.
std::optional<std::string> match_path(std::string_view pattern, std::string_view any_path);

class Answers {
 public:
  struct ForFile {
    ReadOptions options;
    std::string profile;  // Empty for none.
  };

  Answers(std::vector<Profile> profiles, Query given, Spelling spelling, Nanos now, Company company)
      : profiles_(std::move(profiles)),
        given_(std::move(given)),
        spelling_(spelling),
        now_(now),
        company_(std::move(company)) {}

  // If not, no head is needed.
  bool chooses_by_header() const;
  // `head` is the file's first bytes, and `usual` the profile to take if none fits it. It may read a zone from the
  // disk.
  Result<ForFile> for_file(std::string_view path, std::string_view head, std::string_view usual = {}) const;
  const std::vector<Profile>& profiles() const { return profiles_; }

 private:
  Result<const Profile*> choose(std::string_view path, std::string_view head) const;

  std::vector<Profile> profiles_;
  Query given_;
  Spelling spelling_;
  Nanos now_;
  Company company_;
};

// The parameters of an ingest that a profile can hold, and then "match" and "header".
std::span<const Parameter> profile_parameters();
// From those. It may read a zone from the disk.
Result<Profile> parse_profile(std::string name, const Query& query, Spelling spelling, Nanos now);
// The profile's answers, and over them those given.
Query with_answers(const Profile& profile, const Query& given);
// Whether a profile can hold this parameter.
bool is_answer(std::string_view parameter);

}  // namespace dendro
