#include "formats/input/bytes/text_stream.h"

#include "base/text.h"
#include "formats/input/bytes/file_kinds.h"

namespace dendro {

Status TextStream::feed(std::string_view bytes, std::string& text) {
  all_fed_ = bytes.empty();
  std::string joined;
  if (first_bytes_) {
    if (!first_bytes_->empty()) bytes = joined = *first_bytes_ + std::string(bytes);
    if (bytes.size() < Inflater::magic.size() && !all_fed_) {
      first_bytes_ = bytes;
      return ok;
    }
    first_bytes_.reset();
    if (bytes.starts_with(Inflater::magic)) inflater_.emplace(options_.live || options_.on_node());
  }
  if (inflater_) {
    inflater_->feed(bytes);
    return ok;
  }
  if (!bytes.empty()) TRY(decode(bytes, text));
  return all_fed_ ? decode({}, text) : ok;
}

Result<bool> TextStream::unpack(std::string& text) {
  if (!inflater_ || ended_) return false;
  TRY(inflater_->take(inflated_));
  if (inflated_.empty() && !all_fed_) return false;
  if (inflated_.empty() && !inflater_->ends_whole() && !options_.growing)
    return error(Errc::invalid, "the gzip data is cut short");
  TRY(decode(inflated_, text));
  return true;
}

Status TextStream::decode(std::string_view bytes, std::string& text) {
  if (const BinaryKind* const kind = decoded_ == 0 && !options_.live ? binary_kind_of(bytes) : nullptr) {
    if (kind->advice.empty())
      return error(Errc::invalid, "the input is {}, which holds no table", kind->name).because(Cause::no_readings);
    return error(Errc::invalid, "the input is {}: {}", kind->name, kind->advice);
  }
  ended_ = bytes.empty();
  const std::size_t before = text.size();
  if (!decoder_) text.append(bytes);
  const bool is_sound =
      !decoder_ || (decoder_->decode(bytes, text) && (!ended_ || decoder_->ends_whole() || options_.growing));
  decoded_ += text.size() - before;
  if (is_sound) return ok;
  return error(Errc::invalid, "the input is not {} after {} bytes of text: check {}", in_quotes(options_.encoding),
               decoded_, options_.spelt("encoding"));
}

}  // namespace dendro
