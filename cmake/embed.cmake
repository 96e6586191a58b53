# A script: writes OUTPUT, a source file that defines console_files() with the bytes of each of FILES.
set(arrays "")
set(entries "")
foreach(path IN LISTS FILES)
  cmake_path(GET path FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} id)
  file(READ ${path} bytes HEX)
  string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
  string(APPEND arrays "const unsigned char ${id}[] = {${bytes}};\n")
  string(APPEND entries "    {\"${name}\", {reinterpret_cast<const char*>(${id}), sizeof ${id}}},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"http/routes/admin/console.h\"

namespace {
${arrays}}

const std::map<std::string_view, std::string_view>& dendro::console_files() {
  static const std::map<std::string_view, std::string_view> files{
${entries}  };
  return files;
}
")
