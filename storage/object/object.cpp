#include "storage/object/object.h"

#include <algorithm>

namespace dendro {

bool Object::live() const {
  return std::ranges::any_of(siblings, [](const Sibling& sibling) { return !sibling.content.deleted; });
}

}  // namespace dendro
