// One replica's side of a list of series, from its catalogue.
#pragma once

#include "storage/sensor/day_questions.h"
#include "storage/store/scan_page.h"

namespace dendro {

struct CatalogueQuestion {
  std::string bucket;  // The name of a company's.
  std::string from;    // The first series to look at, as its days' names begin.
  std::string key_filter;
  std::string roles;  // As in a PageRequest.
  DENDRO_FIELDS(bucket, from, key_filter, roles)
};

// Of the days of one series for which a replica has one role.
struct SeriesDigest {
  std::uint64_t all = 0;  // A sum of SeriesCatalogue::share_of().
  // The day that writes are likely to be on their way to, and its share.
  std::int32_t last_day = INT32_MIN;
  std::uint64_t of_last_day = 0;
  DENDRO_FIELDS(all, last_day, of_last_day)
};

// Of the days that it answers for.
struct SeriesSummary {
  std::uint64_t count = 0;
  Nanos first = 0;
  DayBrief last_day;             // That has readings.
  std::optional<Nanos> evening;  // The last instant of the day before that.
  DENDRO_FIELDS(count, first, last_day, evening)
};

struct CatalogueEntry {
  std::string series;
  SeriesDigest witnessed;
  SeriesDigest answered;
  std::string summary;  // Encoded. Empty if those days have no readings.
  DENDRO_FIELDS(series, witnessed, answered, summary)
};

struct CataloguePage {
  bool usable = false;  // Else the replica has no catalogue that fits the question.
  std::vector<CatalogueEntry> entries;
  std::string next;  // As in a Page.
  DENDRO_FIELDS(usable, entries, next)
};

// These wait for the disk.
Result<CataloguePage> catalogue_page(Store& store, const CatalogueQuestion& question);
// Adds some of the heads under the cursor. True once it has passed the last day.
Result<bool> add_days(Cursor& cursor, SeriesCatalogue& catalogue);

// What the rows of all days' heads begin with.
std::string start_of_days();
// No bytes are a day that has no rows.
Result<SeriesCatalogue::Stored> stored_in(std::string_view head_row);

}  // namespace dendro
