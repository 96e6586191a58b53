#include "service/tables/tables.h"

#include "service/operations/operations.h"
#include "service/tables/field_rights.h"

namespace dendro::service {

Result<TableView> open_table(Session& session, std::string_view name) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_any_right(Resource::table(name)));
  TRY_ASSIGN(CatalogPtr table, Tables(*cluster).open(name));
  const Permissions& caller = session.permissions();
  return TableView{std::move(table), caller.groups(Right::read, name), caller.groups(Right::write, name)};
}

Result<std::vector<std::string>> list_tables(Session& session) {
  TRY_ASSIGN(Coordinator* const cluster, session.authorize_somewhere(Right::read));
  std::vector<std::string> names = Tables(*cluster).names();
  std::erase_if(names, [&](const std::string& name) { return !session.allows(Right::read, Resource::table(name)); });
  return names;
}

Task<Result<bool>> define_table(Session& session, const std::string& name, Schema wanted, bool may_drop_fields) {
  CO_TRY_ASSIGN(Tables tables, authorize_table(session, Right::admin, name));
  const bool is_new = !tables.open(name);
  SettingChange change{"table define",
                       is_new            ? "new"
                       : may_drop_fields ? "changed, with leave to drop fields"
                                         : "changed",
                       {table_owner(name)}};
  CO_TRY(co_await recorded(session, std::move(change), tables.define(name, std::move(wanted), may_drop_fields)));
  co_return is_new;
}

}  // namespace dendro::service
