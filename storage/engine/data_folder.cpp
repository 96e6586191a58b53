#include "storage/engine/data_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/scope_exit.h"
#include "storage/engine/cached_rows.h"
#include "storage/engine/format_mark.h"
#include "storage/engine/leveldb_database.h"
#include "storage/engine/leveldb_salvage.h"
#include "storage/engine/synced_file.h"

namespace dendro {
namespace {

namespace fs = std::filesystem;

// The data is for its owner's eyes only.
Status create_folders(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder / "db", failure);
  if (!failure) fs::permissions(folder / "db", fs::perms::owner_all, failure);
  if (failure) return error(Errc::storage, "cannot create the data folder {}: {}", folder.string(), failure.message());
  TRY(sync_folder(folder));
  static_cast<void>(sync_folder(folder / ".."));  // It may not be ours to read, and then is not new either.
  return ok;
}

// LevelDB would take such a folder for a new database, and delete the files.
bool holds_rows(const fs::path& db) {
  std::error_code failure;
  return std::ranges::any_of(fs::directory_iterator(db, failure), [](const fs::directory_entry& file) {
    return file.path().extension() == ".ldb" || file.path().extension() == ".log";
  });
}

// A folder of a newer release is that release's to mend.
Status check_salvaged(const fs::path& db, const SalvageCheck& check) {
  Database database(db);
  TRY(database.open(false));
  CachedRows rows(database);
  TRY_ASSIGN(const Row digits, rows.get(format_row));
  if (digits) TRY(marked_level(*digits));
  return check([&](std::string_view key) { return rows.get(key); });
}

// A crash at any point is safe. The mark is durable before any row can be lost, so the node never takes a salvaged
// database for a whole one. And the two databases swap in one step, so the folder always has one or the other.
Status salvage_folder(const fs::path& folder, const Descriptor& locked, const SalvageCheck& check) {
  const auto failed = [&] {
    return error(Errc::storage, "cannot salvage the data folder {}: {}", folder.string(), system_message());
  };
  const auto tidy = [&] {
    std::error_code ignored;
    for (const char* const name : {"db.old", "db.new"}) fs::remove_all(folder / name, ignored);
  };
  tidy();
  const ScopeExit tidy_after(tidy);
  if (mkdirat(locked.get(), "db.old", 0700) != 0 || mkdirat(locked.get(), "db.new", 0700) != 0) return failed();
  TRY(salvage_rows(folder / "db", folder / "db.old", folder / "db.new"));
  TRY(check_salvaged(folder / "db.new", check));
  const Descriptor mark(openat(locked.get(), salvaged_mark, O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!mark || fsync(locked.get()) != 0) return failed();
  if (renameat2(locked.get(), "db.new", locked.get(), "db", RENAME_EXCHANGE) != 0 || fsync(locked.get()) != 0)
    return failed();
  return ok;
}

}  // namespace

std::uint64_t size_of_files(const fs::path& folder, const char* extension) {
  std::uint64_t bytes = 0;
  std::error_code gone;
  for (const fs::directory_entry& file : fs::directory_iterator(folder, gone)) {
    if (file.path().extension() != extension) continue;
    const std::uintmax_t size = file.file_size(gone);
    if (!gone) bytes += size;
  }
  return bytes;
}

Result<Descriptor> lock_data_folder(const fs::path& folder, bool create, const SalvageCheck& salvage) {
  const std::string name = folder.string();
  const Error missing = error(Errc::not_found, "the folder {} holds no data of a node", name);
  if (create) TRY(create_folders(folder));
  // A lock of our own, because LevelDB's lapses while the database is being reopened.
  Descriptor locked(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!locked || flock(locked.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == ENOENT) return missing;
    if (errno == EWOULDBLOCK) return error(Errc::conflict, "the data folder {} is in use by another process", name);
    return error(Errc::storage, "cannot open the data folder {}: {}", name, system_message());
  }
  if (faccessat(locked.get(), "db/CURRENT", F_OK, 0) != 0) {
    if (errno != ENOENT) return error(Errc::storage, "cannot read the data folder {}: {}", name, system_message());
    if (holds_rows(folder / "db"))
      return error(Errc::corrupt,
                   "the data folder {} has lost its db/CURRENT; move it away, and start the node with --join", name);
    if (!create) return missing;
  } else if (salvage) {
    TRY(salvage_folder(folder, locked, salvage));
  }
  return locked;
}

}  // namespace dendro
