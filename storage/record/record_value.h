// A record as a replicated value. Its head, and its copy after the Kind, are Record::encode().
#pragma once

#include "storage/record/question.h"
#include "storage/value.h"

namespace dendro {

// The change that Value::update takes, for a write that must be ordered. It gives a whole copy.
struct RecordUpdate {
  std::string record;  // Merged first: all that a quorum holds, with the rest of the write.
  std::vector<std::pair<FieldId, std::int64_t>> increments;
  std::int64_t time = 0;
  std::string source;
  std::uint64_t token = 0;
  bool only_new = false;  // A record that exists stays as it is.
  DENDRO_FIELDS(record, increments, time, source, since<2>(token), since<2>(only_new))
};

// The question is a RecordQuestion.
Result<std::unique_ptr<Value>> load_record(std::string_view head);

// As Value::answer. It reads no more of the record's fields than the question needs.
Result<std::string> answer_about_record(std::string_view head, std::string_view question);

std::string copy_of(const Record& record);
// No bytes are the empty record. Its cells point into `copy`.
Result<Record> record_of_copy(std::string_view copy);

}  // namespace dendro
