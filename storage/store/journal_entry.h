// An entry of the journal: the copies that tails have taken. See docs/formats.md.
#pragma once

#include <functional>

#include "storage/store/changes.h"

namespace dendro {

class JournalEntryWriter {
 public:
  // Leave out the key's bytes if an earlier record, which is sure to be replayed, has them with this point.
  void add(KeyView key, std::string_view copy);
  void clear();

  bool empty() const { return bytes_.empty(); }
  std::string_view bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  ByteBuffer bytes_;
  std::string pattern_;  // The last copy that was written whole.
};

// Calls `take` with each record, until it returns a failure.
Status read_journal_entry(std::string_view entry, const std::function<Status(Change)>& take);

}  // namespace dendro
