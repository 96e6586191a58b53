// A workbook whose sheet and styles are the input, and that workbook with its bytes damaged.
#include <zip.h>

#include "formats/input/archive/parts.h"
#include "tests/fuzz/read_input.h"

namespace dendro {
namespace {

std::string zipped(const std::vector<std::pair<const char*, std::string>>& files) {
  zip_source_t* const memory = zip_source_buffer_create(nullptr, 0, 0, nullptr);
  zip_source_keep(memory);
  zip_t* const archive = zip_open_from_source(memory, ZIP_TRUNCATE, nullptr);
  for (const auto& [name, text] : files) {
    const zip_int64_t index = zip_file_add(archive, name, zip_source_buffer(archive, text.data(), text.size(), 0), 0);
    zip_set_file_compression(archive, static_cast<zip_uint64_t>(index), ZIP_CM_STORE, 0);
  }
  INVARIANT(zip_close(archive) == 0 && zip_source_open(memory) == 0);
  std::string bytes(64 * limits::kib, '\0');
  bytes.resize(static_cast<std::size_t>(zip_source_read(memory, bytes.data(), bytes.size())));
  zip_source_close(memory);
  zip_source_free(memory);
  return bytes;
}

void read_archive(const std::string& bytes) {
  std::vector<OpenQuestion> open;
  const auto parts = parts_of_archive(bytes, nullptr, {}, open);
  if (!parts) return;
  for (const InputPart& part : *parts) {
    const auto source = part.open();
    if (const auto text = source ? read_whole(*source, limits::whole_upload_bytes, "a part") : source.error())
      read_input(*text);
  }
}

std::string cells_from(std::string_view choices) {
  static constexpr std::array pieces{"</row><row>",
                                     "</row><row r='9'>",
                                     "<c><v>1.5</v></c>",
                                     "<c s='0'><v>45306.5</v></c>",
                                     "<c t='s'><v>0</v></c>",
                                     "<c t='s'><v>7</v></c>",
                                     "<c r='F1' t='b'><v>1</v></c>",
                                     "<c><f>1</f></c>",
                                     "<c t='inlineStr'><is><t>a,\"</t></is></c>"};
  std::string cells;
  for (const unsigned char choice : choices) cells += pieces[choice % pieces.size()];
  return cells;
}

}  // namespace
}  // namespace dendro

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace dendro;
  const std::string text(as_text(data, size).substr(0, limits::kib));
  std::string format = text;
  std::erase_if(format, [](char letter) { return letter < ' ' || letter == '\'' || letter == '<' || letter == '&'; });
  std::string bytes = zipped(
      {{"xl/_rels/workbook.xml.rels",
        "<r><Relationship Id='1' Type='/worksheet' Target='a'/><Relationship Type='/styles' Target='b'/><Relationship "
        "Type='/sharedStrings' Target='c'/></r>"},
       {"xl/workbook.xml", "<w><sheet name='s' r:id='1'/></w>"},
       {"xl/a", "<s><row>" + cells_from(text) + "</row></s>"},
       {"xl/b", "<s><numFmt numFmtId='9' formatCode='" + format + "'/><cellXfs><xf numFmtId='9'/></cellXfs></s>"},
       {"xl/c", "<s><si><t>time</t></si></s>"}});
  read_archive(bytes);
  if (size >= 2) bytes[bytes.size() - 1 - data[0] % bytes.size()] = static_cast<char>(data[1]);
  read_archive(bytes);
  return 0;
}
