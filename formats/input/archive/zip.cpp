#include "formats/input/archive/zip.h"

#include <zip.h>

#include <algorithm>

#include "base/limits_input.h"
#include "base/limits_service.h"
#include "base/scope_exit.h"
#include "base/text.h"

namespace dendro {

Result<Zip> Zip::open(std::string_view bytes, std::shared_ptr<const void> owner) {
  zip_error_t failure;
  zip_error_init(&failure);
  const ScopeExit free_failure([&] { zip_error_fini(&failure); });
  zip_source_t* const source = zip_source_buffer_create(bytes.data(), bytes.size(), 0, &failure);
  zip_t* const opened = source != nullptr ? zip_open_from_source(source, ZIP_RDONLY, &failure) : nullptr;
  if (opened == nullptr) {
    zip_source_free(source);
    return error(Errc::invalid, "the zip archive or workbook is damaged or cut short: {}",
                 zip_error_strerror(&failure));
  }
  Zip archive;
  archive.archive_ = {opened, [owner = std::move(owner)](zip_t* each) { zip_discard(each); }};
  const auto count = static_cast<zip_uint64_t>(zip_get_num_entries(opened, 0));
  if (count > limits::archive_members)
    return error(Errc::too_large, "the archive has more than the limit of {} files", limits::archive_members);
  std::uint64_t room = limits::inflated_free_bytes + bytes.size() * limits::inflation_max;
  for (zip_uint64_t i = 0; i < count; ++i) {
    zip_stat_t file;
    if (zip_stat_index(opened, i, 0, &file) != 0)
      return error(Errc::invalid, "the archive is damaged: {}", zip_strerror(opened));
    if (file.size > room)
      return error(Errc::too_large, "the archive unpacks to more than the limit of {} times its size",
                   limits::inflation_max);
    room -= file.size;
    if (!std::string_view(file.name).ends_with('/')) archive.names_.emplace_back(file.name);
  }
  std::vector<std::string> sorted = archive.names_;
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end())
    return error(Errc::invalid, "the archive has two files named {}", in_quotes(*twice));
  return archive;
}

bool Zip::has(std::string_view name) const { return std::ranges::count(names_, name) > 0; }

Result<ByteSource> Zip::read(const std::string& name) const {
  zip_stat_t stated;
  zip_file_t* const opened = zip_stat(archive_.get(), name.c_str(), 0, &stated) == 0
                                 ? zip_fopen_index(archive_.get(), stated.index, 0)
                                 : nullptr;
  if (opened == nullptr)
    return error(Errc::invalid, "{} cannot be unpacked: {}", in_quotes(name), zip_strerror(archive_.get()));
  const std::shared_ptr<zip_file_t> file(opened, [archive = archive_](zip_file_t* each) { zip_fclose(each); });
  return ByteSource([file, name, left = stated.size](std::span<char> buffer) mutable -> Result<std::size_t> {
    const zip_int64_t count = zip_fread(file.get(), buffer.data(), buffer.size());
    if (count < 0) return error(Errc::invalid, "{} is damaged: {}", in_quotes(name), zip_file_strerror(file.get()));
    if (std::cmp_greater(count, left))
      return error(Errc::too_large, "{} unpacks to more than the archive says", in_quotes(name));
    left -= static_cast<zip_uint64_t>(count);
    return static_cast<std::size_t>(count);
  });
}

Result<std::string> read_whole(const ByteSource& source, std::size_t limit, std::string_view what,
                               std::size_t expected) {
  std::string bytes;
  bytes.reserve(expected);
  std::vector<char> buffer(64 * limits::kib);
  while (true) {
    TRY_ASSIGN(const std::size_t count, source(buffer));
    if (count == 0) return bytes;
    if (bytes.size() + count > limit)
      return error(Errc::too_large, "{} has more than the limit of {} bytes", what, limit);
    bytes.append(buffer.data(), count);
  }
}

}  // namespace dendro
