// Single records. One that is not there is Errc::not_found.
#pragma once

#include "coordinator/tables/changes.h"
#include "formats/tables/record_printer.h"
#include "service/session.h"

namespace dendro::service {

// The id that `text` stands for: itself, or that of the record which has it in the field `alias`.
Task<Result<std::string>> find_record_id(Session& session, CatalogPtr table, std::string_view text,
                                         std::optional<std::string_view> alias);

struct RecordRead {
  Projection projection;
  std::vector<const Field*> expanded;
  std::int64_t as_of = end_of_time;
};
struct ShownRecord {
  std::string state;  // Encoded, as Record::as_of() gave it.
  RecordPrinter::Expander expander;
};
Task<Result<ShownRecord>> get_record(Session& session, CatalogPtr table, std::string id, const RecordRead& read,
                                     const Quorums& quorums);

struct RecordHistory {
  std::string record;                  // Encoded. Record::as_of() gives its versions.
  std::vector<std::int64_t> versions;  // When each began, the latest first.
  std::int64_t horizon = 0;            // A version that began earlier is shown as of this time.
};
// The versions before `before` that the table's history still covers.
Task<Result<RecordHistory>> get_history(Session& session, CatalogPtr table, std::string id, const Projection& shown,
                                        std::int64_t before, const Quorums& quorums);

struct RecordWrite {
  RecordChange change;    // Without an id, a creation gets a new one if the table allows that.
  bool replaces = false;  // Unsets the caller's fields that it does not give.
  std::string source;
};
struct WrittenRecord {
  std::string id;
  bool created = false;
  std::vector<FieldId> passed_over;
  Projection shown;  // What the caller may read: with no right to, just the id.
  std::string state;
};
Task<Result<WrittenRecord>> write_record(Session& session, CatalogPtr table, RecordWrite write, const Quorums& quorums);
// Errc::conflict if the record has been written since the change's time.
Task<Status> delete_record(Session& session, CatalogPtr table, RecordWrite write, const Quorums& quorums);

}  // namespace dendro::service
