#include "base/msgpack.h"

#include <msgpack.hpp>

#include <limits>

#include "base/limits.h"

namespace dendro {
namespace {

struct Appender {
  std::string& out;
  void write(const char* bytes, std::size_t size) { size == 1 ? out.push_back(*bytes) : void(out.append(bytes, size)); }
};

// Calls `action` with a packer that appends to `out`.
template <class Action>
void pack(std::string& out, Action action) {
  Appender appender{out};
  msgpack::packer<Appender> packer(appender);
  action(packer);
}

std::uint32_t length(std::size_t size) {
  INVARIANT(size <= std::numeric_limits<std::uint32_t>::max());
  return static_cast<std::uint32_t>(size);
}

}  // namespace

void MsgpackWriter::array(std::size_t size) {
  pack(out_, [&](auto& packer) { packer.pack_array(length(size)); });
}

void MsgpackWriter::unsigned_integer(std::uint64_t value) {
  pack(out_, [&](auto& packer) { packer.pack_uint64(value); });
}

void MsgpackWriter::signed_integer(std::int64_t value) {
  pack(out_, [&](auto& packer) { packer.pack_int64(value); });
}

void MsgpackWriter::bytes(std::string_view value) {
  pack(out_, [&](auto& packer) { packer.pack_bin(length(value.size())); });
  out_.append(value);
}

void MsgpackWriter::nil() {
  pack(out_, [&](auto& packer) { packer.pack_nil(); });
}

// Flattens the input into items. Returning false stops the parse.
class MsgpackReader::Collector : public msgpack::null_visitor {
 public:
  Collector(MsgpackReader& reader, std::size_t items_max) : reader_(reader), items_max_(items_max) {}

  bool visit_nil() { return add(Type::nil, 0); }
  bool visit_boolean(bool value) { return add(Type::positive, value ? 1 : 0); }
  bool visit_positive_integer(std::uint64_t value) { return add(Type::positive, value); }
  bool visit_negative_integer(std::int64_t value) {
    return add(value < 0 ? Type::negative : Type::positive, static_cast<std::uint64_t>(value));
  }
  bool visit_bin(const char* data, std::uint32_t size) {
    return add(Type::bytes, size == 0 ? 0 : static_cast<std::uint64_t>(data - reader_.input_.data()), size);
  }
  bool visit_str(const char* data, std::uint32_t size) { return visit_bin(data, size); }
  bool start_array(std::uint32_t size) { return ++depth_ <= limits::msgpack_depth && add(Type::array, 0, size); }
  bool end_array() {
    --depth_;
    return true;
  }
  static bool visit_float32(float /*value*/) { return false; }
  static bool visit_float64(double /*value*/) { return false; }
  static bool visit_ext(const char* /*data*/, std::uint32_t /*size*/) { return false; }
  static bool start_map(std::uint32_t /*size*/) { return false; }

 private:
  bool add(Type type, std::uint64_t number, std::uint32_t size = 0) {
    Item& item = reader_.items_.emplace_back();  // Filled in place: a copy would wait for three narrow stores.
    item.number = number;
    item.size = size;
    item.type = type;
    return reader_.items_.size() <= items_max_;
  }

  MsgpackReader& reader_;
  std::size_t items_max_;
  std::size_t depth_ = 0;
};

MsgpackReader::MsgpackReader(std::string_view input, std::size_t items_max) : input_(input) {
  Collector collector(*this, items_max);
  std::size_t offset = 0;
  require(!input.empty() && msgpack::parse(input.data(), input.size(), offset, collector) && offset == input.size());
}

std::int64_t MsgpackReader::signed_integer() {
  if (next_is(Type::negative)) return static_cast<std::int64_t>(take(Type::negative).number);
  const auto value = static_cast<std::int64_t>(unsigned_integer());
  require(value >= 0);
  return failed_ ? 0 : value;
}

Error MsgpackReader::failure(const char* what) const {
  if (!met_unknown_) return error(Errc::corrupt, "malformed {}", what);
  return error(Errc::too_new, "the {} has members that this release of Dendro does not know: upgrade it", what);
}

bool MsgpackReader::nil() {
  if (!next_is(Type::nil)) return false;
  ++next_;
  return true;
}

}  // namespace dendro
