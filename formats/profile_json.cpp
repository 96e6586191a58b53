#include "formats/profile_json.h"

#include "formats/text/json_tree.h"
#include "formats/text/json_writer.h"

namespace dendro {

std::string profiles_json(const std::vector<Profile>& profiles) {
  std::string text;
  JsonWriter json(text);
  json.open_array();
  for (const Profile& profile : profiles) {
    json.open_object().member("name", profile.name).key("match").array_of(profile.match);
    json.key("header").text_or_null(profile.header).key("answers").open_array();
    for (const auto& [name, value] : profile.answers) json.open_array().value(name).value(value).close_array();
    json.close_array().close_object();
  }
  json.close_array().end_line();
  return text;
}

Result<std::vector<Profile>> parse_profiles(std::string_view json) {
  const Error foreign = error(Errc::corrupt, "the list of profiles is not Dendro's");
  JsonParser parser;
  const auto list = parser.parse(json);
  if (!list) return foreign;
  std::vector<Profile> profiles;
  for (const JsonNode& each : **list) {
    const std::array members{each.find("name"), each.find("match"), each.find("header"), each.find("answers")};
    if (std::ranges::count(members, nullptr) > 0) return foreign;
    const auto [name, match, header, answers] = members;
    Profile& profile = profiles.emplace_back(Profile{std::string(name->text)});
    for (const JsonNode& pattern : *match) profile.match.emplace_back(pattern.text);
    if (header->is(JsonNode::Type::string)) profile.header = header->text;
    for (const JsonNode& pair : *answers) {
      if (pair.extent != 3) return foreign;
      profile.answers.emplace_back((&pair)[1].text, (&pair)[2].text);
    }
  }
  return profiles;
}

}  // namespace dendro
