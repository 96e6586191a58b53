#include "tools/sensors/company_client.h"

#include "formats/url.h"

namespace dendro {

Company company_in(const Json& answer) {
  const auto text = [](const Json& member) { return member.is_string() ? member.get<std::string>() : ""; };
  if (!answer.is_object()) return {};
  Company company{.timezone = text(answer.value("timezone", Json()))};
  company.naming.serial_tag = text(answer.value("serial_tag", Json()));
  for (const Json& tag : answer.value("channel_tags", Json::array())) company.naming.channel_tags.push_back(text(tag));
  return company;
}

Result<Company> fetch_company(Client& client, const std::string& company) {
  TRY_ASSIGN(const std::string reply,
             client.fetch({.target = fmt::format("/companies/{}/timezone", url_encode(company))}));
  Company settings = company_in(Json::parse(reply, nullptr, false));
  if (settings.timezone.empty()) return error(Errc::corrupt, "the answer is not Dendro's");
  return settings;
}

}  // namespace dendro
