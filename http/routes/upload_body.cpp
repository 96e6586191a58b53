#include "http/routes/upload_body.h"

namespace dendro {

Task<Result<bool>> UploadBody::read(std::string& bytes, std::size_t enough, std::size_t charge_max) {
  while (bytes.size() < enough) {
    const std::size_t before = bytes.size();
    CO_TRY_ASSIGN(const bool more, co_await context_.exchange.read(bytes));
    if (!more) co_return false;
    received_ += bytes.size() - before;
    CO_TRY(charge(std::min(received_, charge_max)));
  }
  co_return true;
}

Status UploadBody::count_text(std::size_t bytes) { return charge(std::min(text_ += bytes, text_charge_max)); }

Status UploadBody::charge(std::size_t total) {
  if (total <= charged_) return ok;
  if ((context_.buffered_bytes += total - std::exchange(charged_, total)) <= uploads_bytes) return ok;
  return error(Errc::unavailable, "this node is busy with too many large uploads");
}

Status check_content_encoding(const Context& context) {
  const std::string_view coding = context.header("Content-Encoding").value_or("identity");
  if (equals_ignoring_case(coding, "identity") || equals_ignoring_case(coding, "gzip")) return ok;
  return error(Errc::invalid, "the Content-Encoding {} is not supported: use gzip, or none", in_quotes(coding));
}

}  // namespace dendro
