#include "tools/backup/backup_file.h"

#include <fcntl.h>

#include <cstdlib>

#include "coordinator/admin/saved_state.h"
#include "formats/text/json.h"
#include "net/message/headers.h"
#include "tools/cli/output_file.h"
#include "tools/cli/terminal.h"

namespace dendro {

std::string_view kind_of(const BucketId& bucket) {
  return bucket.type == sensors_type ? "company" : bucket.type == tables_type ? "table" : "bucket";
}

std::string_view own_name_of(const BucketId& bucket) {
  return bucket.type == tables_type ? table_of(bucket.name) : bucket.name;
}

std::string contents_text(const RecordContents& contents) {
  return fmt::format("{} objects and {} readings", count_text(contents.objects), count_text(contents.readings));
}

BackupSurvey::BackupSurvey()
    : reader_({[this](BackupHead head) { return note_head(std::move(head)); },
               [this](const std::vector<BackupRecord>& records) { return note_records(records); }}) {}

Status BackupSurvey::feed(std::string_view piece) {
  bytes_ += piece.size();
  return reader_.feed(piece);
}

Status BackupSurvey::note_head(BackupHead head) {
  head_ = std::move(head);
  for (const auto& [bucket, settings] : head_.settings.buckets) {
    if (!bucket.name.empty()) buckets_.try_emplace(bucket);
  }
  for (const auto& [name, company] : head_.settings.companies) buckets_.try_emplace({std::string(sensors_type), name});
  for (const auto& [name, schema] : head_.settings.tables) buckets_.try_emplace(records_bucket(name, schema));
  return ok;
}

Status BackupSurvey::note_records(const std::vector<BackupRecord>& records) {
  for (const BackupRecord& record : records) {
    TRY_ASSIGN(const RecordContents contents, inspect_record(record));
    if (is_saved_entry(record.key)) continue;
    const std::string_view type = is_saved_mark(record.key) ? sensors_type : record.key.type();
    RecordContents& sum = buckets_[{std::string(type), std::string(record.key.bucket())}];
    sum.objects += contents.objects;
    sum.readings += contents.readings;
  }
  return ok;
}

RecordContents BackupSurvey::total() const {
  RecordContents sum;
  for (const auto& [bucket, contents] : buckets_) {
    sum.objects += contents.objects;
    sum.readings += contents.readings;
  }
  return sum;
}

std::string BackupSurvey::text() const {
  Table table({"KIND", "NAME", "OBJECTS", "READINGS"});
  for (const auto& [bucket, contents] : buckets_) {
    const bool typed = kind_of(bucket) == "bucket" && bucket.type != default_type;
    table.add({typed ? "bucket of " + bucket.type : std::string(kind_of(bucket)), std::string(own_name_of(bucket)),
               count_text(contents.objects), count_text(contents.readings)});
  }
  return fmt::format("{}A whole backup, begun {}: {} in {}.\n", table.text(), http_date(head_.begun),
                     contents_text(total()), bytes_text(bytes_));
}

std::string BackupSurvey::json() const {
  Json buckets = Json::array();
  Json companies = Json::array();
  Json tables = Json::array();
  for (const auto& [bucket, contents] : buckets_) {
    if (bucket.type == sensors_type) {
      companies.push_back({{"name", bucket.name}, {"readings", contents.readings}});
    } else if (bucket.type == tables_type) {
      tables.push_back({{"name", table_of(bucket.name)}, {"records", contents.objects}});
    } else {
      buckets.push_back({{"type", bucket.type}, {"name", bucket.name}, {"objects", contents.objects}});
    }
  }
  return json_line({{"begun_ms", head_.begun / std::micro::den},
                    {"bytes", bytes_},
                    {"objects", total().objects},
                    {"readings", total().readings},
                    {"buckets", buckets},
                    {"companies", companies},
                    {"tables", tables}});
}

BackupSource::BackupSource(std::string name, Descriptor file)
    : name_(std::move(name)), file_(std::move(file)), start_(lseek(file_.get(), 0, SEEK_CUR)) {}

Result<BackupSource> BackupSource::open(const std::string& path) {
  Descriptor file(path == "-" ? dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return cannot("open", path);
  return BackupSource(path == "-" ? "standard input" : path, std::move(file));
}

Status BackupSource::read_through(const Sink& sink) {
  std::string buffer(limits::mib, '\0');
  for (;;) {
    const ssize_t size = read(file_.get(), buffer.data(), buffer.size());
    if (size == 0) return ok;
    if (size < 0 && errno != EINTR) return cannot("read", name_);
    if (size > 0) TRY(sink(std::string_view(buffer).substr(0, size)));
  }
}

Status BackupSource::check(BackupSurvey& survey, bool keep) {
  Descriptor copy;
  std::string copy_name;
  if (keep && start_ < 0) {
    const char* folder = std::getenv("TMPDIR");
    copy_name = fmt::format("{}/dendro-restore-XXXXXX", folder != nullptr && *folder != '\0' ? folder : "/tmp");
    copy = Descriptor(mkostemp(copy_name.data(), O_CLOEXEC));
    if (!copy) return cannot("create", copy_name);
    unlink(copy_name.c_str());
  }
  const auto named = [&](const Status& status) -> Status {
    if (status) return ok;
    return error(status.error().code, "{}: {}", printable(name_), status.error().message);
  };
  Progress progress("Checking");
  TRY(read_through([&](std::string_view piece) -> Status {
    TRY(named(survey.feed(piece)));
    progress.update(0, 0, bytes_text(survey.bytes()));
    return copy ? write_all(copy.get(), piece, copy_name) : ok;
  }));
  if (copy) {
    file_ = std::move(copy);
    start_ = 0;
  }
  return named(survey.finish());
}

Status BackupSource::replay(const Sink& sink) {
  if (lseek(file_.get(), start_, SEEK_SET) < 0) return cannot("rewind", name_);
  return read_through(sink);
}

}  // namespace dendro
