#include "ring/document/access.h"

#include <doctest/doctest.h>

namespace dendro {
namespace {

constexpr std::uint8_t reading = 1;
constexpr std::uint8_t writing = 2;
constexpr std::uint8_t administering = 4;

Permissions holding(std::vector<Grant> grants) { return {{}, {.grants = std::move(grants)}}; }

TEST_CASE("a grant gives its rights on its own resource, and nothing else") {
  const std::vector<std::pair<Grant, Resource>> pairs{
      {{Realm::company, "", "a"}, Resource::company("a")},
      {{Realm::company, "", "ab"}, Resource::bucket("sensors", "ab")},
      {{Realm::company, "", "a*"}, Resource::company("a*")},
      {{Realm::bucket, "default", "a"}, Resource::bucket("default", "a")},
      {{Realm::bucket, "maps", "a*"}, Resource::bucket("maps", "ab")},
      {{Realm::bucket, "*", "b"}, Resource::bucket("sets", "b")},
      {{Realm::table, "", "a"}, Resource::table("a")}};
  for (std::size_t held = 0; held < pairs.size(); ++held) {
    for (std::uint8_t rights = 1; rights < 8; ++rights) {
      Grant grant = pairs[held].first;
      grant.rights = rights;
      const Permissions permissions = holding({grant});
      for (const Right right : {Right::read, Right::write, Right::admin}) {
        const bool given = (rights & (static_cast<unsigned>(right) | administering)) != 0;
        CHECK_FALSE(permissions.allows(right, Resource::cluster()));
        for (std::size_t asked = 0; asked < pairs.size(); ++asked) {
          INFO("held=", held, " asked=", asked, " rights=", rights);
          CHECK(permissions.allows(right, pairs[asked].second) == (given && asked == held));
        }
      }
    }
  }
}

TEST_CASE("reading the cluster shows no data, and administering it allows all") {
  CHECK_FALSE(holding({{.rights = reading}}).allows(Right::read, Resource::company("a")));
  CHECK(holding({{.rights = administering}}).allows(Right::write, Resource::table("a")));
  CHECK_FALSE(Permissions().allows_somewhere(Right::read));
}

TEST_CASE("the groups of a table add up over a token's grants and roles") {
  const AccessList list{{}, {{"shared", {{Realm::table, "", "people*", reading, {"contact"}}}}}};
  const Permissions permissions(list, {.grants = {{Realm::table, "", "people", reading | writing, {"debts"}},
                                                  {Realm::table, "", "sites", reading}},
                                       .roles = {"shared"}});
  CHECK(permissions.groups(Right::read, "people").names == std::vector<std::string>{"contact", "debts"});
  CHECK(permissions.groups(Right::write, "people").contains("debts"));
  CHECK_FALSE(permissions.groups(Right::write, "people").contains("contact"));
  CHECK(permissions.groups(Right::read, "sites").contains("any"));
  CHECK_FALSE(permissions.groups(Right::write, "sites").contains("any"));
}

TEST_CASE("forgetting a company revokes the tokens that were its own, and trims the others") {
  const Grant own{Realm::company, "", "a", reading};
  const Grant other{Realm::company, "", "b", reading};
  const Grant bucket{Realm::bucket, "default", "a", reading};
  AccessList list{{{"direct", {.grants = {own, bucket}}},
                   {"by role", {.roles = {"of a"}}},
                   {"shared", {.grants = {own, other}}},
                   {"unrelated", {.grants = {bucket}}}},
                  {{"of a", {own}}}};
  forget_company(list, "a");
  CHECK((list == AccessList{{{"shared", {.grants = {other}}}, {"unrelated", {.grants = {bucket}}}}, {{"of a", {}}}}));
  CHECK(check_access(list));
}

TEST_CASE("grants with matches give no field of a record that none of them gives") {
  const GrantMatch acme{{"customer", "\"acme\""}};
  const GrantMatch beta{{"customer", "\"beta\""}};
  const GrantMatch acme_in_oslo{{"city", "\"Oslo\""}, {"customer", "\"acme\""}};
  const auto reach_of = [](std::vector<Grant> grants) {
    return holding(std::move(grants)).reach(Right::read, "sites");
  };
  const Grant of_acme{Realm::table, "", "site*", reading, {"a", "b"}, acme};
  const Grant of_beta{Realm::table, "", "sites", reading, {"b", "c"}, beta};
  const Grant of_all{Realm::table, "", "*", reading, {"c"}};
  CHECK(reach_of({of_acme, of_beta}) == TableReach{{false, {"b"}}, {acme, beta}});
  CHECK(reach_of({of_acme, of_all}) == TableReach{{false, {"c"}}, {GrantMatch()}});
  CHECK(reach_of({{Realm::table, "", "sites", writing}}) == TableReach());
  CHECK_FALSE(holding({of_acme}).allows_throughout(Right::read, Resource::table("sites")));

  CHECK(reach_of({of_acme}).covers(reach_of({{Realm::table, "", "sites", reading, {"a"}, acme_in_oslo}})));
  CHECK(reach_of({{Realm::table, "", "sites", reading}}).covers(reach_of({of_acme})));
  CHECK_FALSE(reach_of({of_acme}).covers(reach_of({of_acme, of_beta})));
  CHECK_FALSE(reach_of({of_acme}).covers(reach_of({{Realm::table, "", "sites", reading, {}, acme}})));
  CHECK_FALSE(check_access({{}, {{"role", {{Realm::table, "", "sites", administering, {}, acme}}}}}));
  CHECK(level_needed(of_acme) == 2);
  CHECK(level_needed(of_all) == first_level);
}

}  // namespace
}  // namespace dendro
