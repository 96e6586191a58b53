#include "storage/kinds.h"

#include "storage/datatype/datatype_value.h"
#include "storage/object/object_value.h"
#include "storage/record/record_value.h"
#include "storage/sensor/day_filter.h"
#include "storage/sensor/day_value.h"
#include "storage/term_filter.h"

namespace dendro {

Result<std::unique_ptr<Value>> load_value(Kind kind, std::string_view head) {
  switch (kind) {
    case Kind::object:
      return load_object(head);
    case Kind::sensor_day:
      return load_day(head);
    case Kind::datatype:
      return load_datatype(head);
    case Kind::record:
      return load_record(head);
  }
  return error(Errc::corrupt, "a value is of the unknown kind {}", static_cast<int>(kind));
}

std::optional<Result<std::string>> answer_unloaded(Kind kind, std::string_view head, std::string_view question) {
  if (kind != Kind::record) return std::nullopt;
  return answer_about_record(head, question);
}

Result<std::unique_ptr<KeyFilter>> load_key_filter(std::string_view bytes) {
  if (bytes.empty()) return std::unique_ptr<KeyFilter>();
  return has_tag(bytes, Kind::sensor_day) ? load_day_filter(bytes) : load_term_filter(bytes);
}

}  // namespace dendro
