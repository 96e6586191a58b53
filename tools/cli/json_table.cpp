#include "tools/cli/json_table.h"

#include "formats/text/json.h"
#include "tools/cli/terminal.h"

namespace dendro {
namespace {

std::string cell_of(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_boolean()) return value.get<bool>() ? "yes" : "no";
  return value.is_number_unsigned() ? count_text(value.get<std::uint64_t>()) : "-";
}

}  // namespace

Result<Exit> print_objects(const std::string& reply, bool as_json, std::initializer_list<const char*> members) {
  Json objects = Json::parse(reply, nullptr, false);
  if (objects.is_object()) objects = Json::array({objects});
  if (!objects.is_array() || !std::ranges::all_of(objects, &Json::is_object))
    return error(Errc::corrupt, "the answer is not Dendro's");
  Table table({members.begin(), members.end()});
  for (Json& object : objects) {
    std::vector<std::string> row;
    for (const char* member : members) row.push_back(cell_of(object[member]));
    table.add(std::move(row));
  }
  TRY(print(as_json ? reply : table.text()));
  return Exit::done;
}

}  // namespace dendro
