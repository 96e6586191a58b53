// An object as a replicated value: a dotted version vector and its siblings.
#pragma once

#include "storage/object/object.h"
#include "storage/value.h"

namespace dendro {

// The change that Value::update takes.
struct ObjectWrite {
  Content content;
  std::uint64_t tag = 0;  // Random.
  std::int64_t modified = 0;
  VersionVector context;
  bool overwrite = false;  // Also replaces all that the ordering replica holds.
  // Another replica may have ordered this write without saying so. It then takes the dot (tag, 1), which stands for
  // every sibling with that tag, so the other's version cannot surface after this one has been replaced.
  bool repeated = false;
  // It is not made if the ordering replica holds a sibling that `context` has not seen. The copy then lacks `tag`.
  bool conditional = false;
  std::int64_t expires = 0;
  bool hides_older = false;  // Concurrent values with an earlier time count as gone, also in indexes and listings.
  DENDRO_FIELDS(content, tag, modified, context, overwrite, repeated, conditional, expires, hides_older)
};

// What Value::merge tells a writer when the replica holds siblings that the copy had not seen.
struct UnseenSiblings {
  VersionVector clock;
  std::vector<Dot> dots;
  DENDRO_FIELDS(clock, dots)
};

Result<std::unique_ptr<Value>> load_object(std::string_view head);
// The copy that gives a value to a key which is written only this once, and so needs no replica to order the write.
Result<std::string> copy_of_only_write(ObjectWrite write);
// Requires a whole copy, as update() gives, and extract() for no outline. No bytes are an object without siblings.
Result<Object> object_of_copy(std::string_view bytes);

}  // namespace dendro
