#include "storage/kinds.h"

#include "storage/object/object_value.h"
#include "storage/sensor/day_sieve.h"
#include "storage/sensor/day_value.h"

namespace dendro {

Result<std::unique_ptr<Value>> load_value(Kind kind, std::string_view head) {
  switch (kind) {
    case Kind::object:
      return load_object(head);
    case Kind::sensor_day:
      return load_day(head);
  }
  return error(Errc::corrupt, "a value is of the unknown kind {}", static_cast<int>(kind));
}

Result<std::unique_ptr<Sieve>> load_sieve(std::string_view bytes) {
  if (bytes.empty()) return std::unique_ptr<Sieve>();
  return load_day_sieve(bytes);
}

bool is_bulky(KeyView key) { return key.type() == sensors_type; }

}  // namespace dendro
