#include "formats/input/bytes/file_kinds.h"

#include <algorithm>
#include <array>

namespace dendro {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view export_it = "export it as CSV";
constexpr std::string_view unpack_it = "unpack it, or pack it with gzip or zip";

struct Signature {
  std::string_view bytes;
  BinaryKind kind;
  std::size_t offset = 0;
};

constexpr auto signatures = std::to_array<Signature>({
    {"\x89PNG", {"a PNG picture"}},
    {"\xff\xd8\xff", {"a JPEG picture"}},
    {"GIF87a", {"a GIF picture"}},
    {"GIF89a", {"a GIF picture"}},
    {"II*\0"sv, {"a TIFF picture"}},
    {"MM\0*"sv, {"a TIFF picture"}},
    {"WEBPVP8", {"a WebP picture"}, 8},
    {"ftypheic", {"a HEIC picture"}, 4},
    {"%PDF-", {"a PDF"}},
    {"PAR1", {"a Parquet file", export_it}},
    {"ARROW1", {"an Arrow file", export_it}},
    {"\x89HDF", {"an HDF5 or NetCDF file", export_it}},
    {"CDF\x01", {"a NetCDF file", export_it}},
    {"CDF\x02", {"a NetCDF file", export_it}},
    {"TDSm", {"a TDMS file", export_it}},
    {"MATLAB 5.0", {"a MATLAB file", export_it}},
    {"SQLite format 3", {"an SQLite database", export_it}},
    {"\"TOB", {"a binary table of a Campbell logger", "convert it to TOA5"}},
    {"\xd0\xcf\x11\xe0", {"a workbook that is in the old .xls format or has a password", "save it as .xlsx or CSV"}},
    {"PK\x03\x04", {"a zip archive or a workbook inside other packing", "unpack it"}},
    {"7z\xbc\xaf", {"a 7z archive", unpack_it}},
    {"Rar!\x1a", {"a RAR archive", unpack_it}},
    {"\xfd"
     "7zXZ",
     {"packed with xz", unpack_it}},
    {"1AY&SY", {"packed with bzip2", unpack_it}, 4},
    {"\x28\xb5\x2f\xfd", {"packed with zstd", unpack_it}},
    {"ustar", {"a tar archive", unpack_it}, 257},
});

}  // namespace

bool is_zip(std::string_view head) { return head.starts_with("PK\x03\x04") || head.starts_with("PK\x05\x06"); }

const BinaryKind* binary_kind_of(std::string_view head) {
  const auto* const found = std::ranges::find_if(signatures, [&](const Signature& each) {
    return head.size() >= each.offset && head.substr(each.offset).starts_with(each.bytes);
  });
  // A header may begin with the same letters as a signature.
  const auto is_binary = [](unsigned char byte) {
    return byte >= 0x7f || (byte < ' ' && byte != '\t' && byte != '\r' && byte != '\n');
  };
  if (found == signatures.end() || (found->bytes != "%PDF-" && std::ranges::none_of(head.substr(0, 1024), is_binary)))
    return nullptr;
  return &found->kind;
}

}  // namespace dendro
