// Records as JSON and as rows of CSV.
#pragma once

#include <functional>

#include "coordinator/tables/catalog.h"
#include "formats/text/json_writer.h"
#include "storage/record/record.h"

namespace dendro {

// What is shown of a record, beside its id.
struct Projection {
  std::vector<const Field*> columns;
  bool created = false;
  bool updated = false;
  bool expires = false;
  bool stamps = false;   // Each field's time, source and token.
  bool deleted = false;  // A column for that, in CSV.

  // Adds those that are not yet shown.
  void include(const Catalog& table, const std::vector<const Field*>& fields);
  // For RecordQuestion::wanted.
  std::optional<std::vector<FieldId>> wanted(const Catalog& table) const;
};

// Those that are `chosen`, each of which `readable` must cover; or else all that it does.
Result<Projection> project(const Catalog& table, const FieldGroups& readable,
                           const std::optional<std::vector<std::string>>& chosen);

// Each takes a record that Record::as_of() gave.
class RecordPrinter {
 public:
  // Writes what stands for a field's value, or returns false to leave it as it is.
  using Expander = std::function<bool(JsonWriter& json, const Field& field, std::string_view value)>;

  RecordPrinter(const Catalog& table, Projection projection, Expander expand = {});

  // A field without a value is left out. A deleted record shows as {"id": ..., "_deleted": true}.
  void write_json(JsonWriter& json, std::string_view id, const Record& state) const;
  // The same, into an object that is open.
  void write_members(JsonWriter& json, std::string_view id, const Record& state) const;
  std::string csv_header() const;
  void append_csv(std::string& out, std::string_view id, const Record& state) const;

 private:
  std::string id_value(std::string_view id) const;
  void write_stamps(JsonWriter& json, const Record& state) const;
  // Calls `take` with each column and what it shows.
  template <class Take>
  void for_each_value(const Record& state, Take take) const;

  const Catalog& table_;
  Projection projection_;
  Expander expand_;
};

}  // namespace dendro
