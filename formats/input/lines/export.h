// What `influx_inspect export` writes: statements, and the points of each database under a comment that names it.
#pragma once

#include "formats/input/layout.h"

namespace dendro {

bool is_influx_export(std::string_view head);
// Asks which is to be read, if the head names several and the options none.
void ask_for_database(std::string_view head, Layout& layout);

// Takes blocks in their order, and blanks all but the points of one database and retention policy.
class ExportFilter {
 public:
  Status filter(std::string& block, const ReadOptions& options);

 private:
  Result<bool> wants_points(const ReadOptions& options);

  std::string database_;
  std::string policy_;
  std::string chosen_;  // Both, of the first points that were wanted.
};

}  // namespace dendro
