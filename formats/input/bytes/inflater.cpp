#include "formats/input/bytes/inflater.h"

#include <zlib.h>

#include "base/limits_input.h"
#include "base/limits_service.h"

namespace dendro {
namespace {

void close_stream(z_stream* stream) {
  inflateEnd(stream);
  delete stream;
}

}  // namespace

Inflater::Inflater(bool bounded) : stream_(new z_stream{}, close_stream), bounded_(bounded) {
  constexpr int gzip_only = 16;
  INVARIANT(inflateInit2(stream_.get(), MAX_WBITS + gzip_only) == Z_OK);
}

void Inflater::feed(std::string_view bytes) { packed_.erase(0, std::exchange(used_, 0)).append(bytes); }

Status Inflater::take(std::string& out) {
  out.resize(limits::block_bytes / 4);
  stream_->next_in = reinterpret_cast<Bytef*>(packed_.data() + used_);
  stream_->avail_in = packed_.size() - used_;
  stream_->next_out = reinterpret_cast<Bytef*>(out.data());
  stream_->avail_out = out.size();
  while (stream_->avail_out > 0 && (in_member_ || stream_->avail_in > 0)) {
    if (!in_member_) inflateReset(stream_.get());
    const int status = inflate(stream_.get(), Z_NO_FLUSH);
    in_member_ = status != Z_STREAM_END;
    if (status == Z_BUF_ERROR) break;
    if (status != Z_OK && status != Z_STREAM_END) {
      return error(Errc::invalid, "the gzip data is damaged: {}", stream_->msg ? stream_->msg : zError(status));
    }
  }
  packed_total_ += packed_.size() - used_ - stream_->avail_in;
  used_ = packed_.size() - stream_->avail_in;
  out.resize(out.size() - stream_->avail_out);
  inflated_total_ += out.size();
  if (bounded_ && inflated_total_ > limits::inflated_free_bytes + packed_total_ * limits::inflation_max) {
    return error(Errc::too_large, "the gzip data unpacks to more than the limit of {} times its size: send it unpacked",
                 limits::inflation_max);
  }
  return ok;
}

}  // namespace dendro
