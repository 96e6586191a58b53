#include "formats/input/replacement.h"

#include <random>

#include "tests/formats/read_text.h"

namespace dendro {
namespace {

using doctest::Contains;

constexpr std::string_view replacing = "replace=true&from=2023-11-14&to=2023-11-20";

// The doubt, or else "serial/channel@second" of each rejected reading.
doctest::String rejected_in(std::string_view text, std::string_view more = "") {
  const TextRead read = read_text(text, std::string(replacing) + std::string(more));
  REQUIRE(read.failure == "");
  if (!read.rejected.doubt().empty()) return read.rejected.doubt().c_str();
  std::string found;
  for (const auto& [series, times] : read.rejected.instants()) {
    for (const Nanos time : times)
      found += fmt::format("{}/{}@{} ", series.serial, series.channel, time / nanos_per_second - 1'700'000'000);
  }
  return found.c_str();
}

TEST_CASE("a rejected value or flags stand for known readings, in every syntax") {
  const std::string wide = "time,a,b,c,flags\n1700000000,1,2,3,0\n1700000001,1,2,3,0\n1700000002,1,2,3,0\n";
  CHECK(rejected_in(wide + "1700000003,x,2,inf,0\n", "&serial=S") == "S/a@3 S/c@3 ");
  CHECK(rejected_in(wide + "1700000003,1,,3,x\n", "&serial=S") == "S/a@3 S/b@3 S/c@3 ");
  CHECK(rejected_in(wide + "1700000003,1,x,3,0\n", "&serial=S&shift=2s&rename=b=d") == "S/d@5 ");
  CHECK(rejected_in(wide + "1600000003,x,2,3,0\n", "&serial=S") == "");
  CHECK(rejected_in(R"({"serial":"S","time":1700000001,"a":1,"b":1e999})") == "S/b@1 ");
  CHECK(rejected_in(R"({"serial":"S","time":1700000001,"a":1,"b":2,"flags":-1})") == "S/a@1 S/b@1 ");
  CHECK(rejected_in("S a=1 1700000000\nS a=1e999,b=2,c=1e999 1700000001\nS a=1e999 1700000002\n", "&skip=c") ==
        "S/a@1 S/a@2 ");
}

TEST_CASE("any other rejected row might stand for any reading") {
  const std::string good = "serial,channel,time,value\nS,a,1700000000,1\nS,a,1700000001,x\nS,a,1700000002,1\n";
  for (const char* row : {"S,a,17000000x3,1\n", "S,a,1700000003\n", ",a,1700000003,1\n", "S,a,1700000003,1,2\n"})
    CHECK(rejected_in(good + row + "S,a,1700000004,1\n") == Contains("line 5 is rejected"));
  const std::string record = R"({"serial":"S","time":1700000001,"a":1})";
  CHECK(rejected_in(record + "\n" + R"({"time":1700000002,"a":1e999})") == Contains("line 2"));
  CHECK(rejected_in("S a=1 1700000000\nS a=1 1700000001\nS a=1 x\n") == Contains("line 3"));
  std::string many = "time,v\n";
  for (std::size_t i = 0; i < 3 * limits::spared_readings + 3; ++i)
    many += fmt::format("{},{}\n", 1'700'000'000 + i, i % 3 == 2 ? "1e999" : "1");
  CHECK(rejected_in(many, "&serial=S") == Contains("more than"));
}

using Held = std::map<Nanos, double>;

void erase_held(Held& held, TimeSpan span) { held.erase(held.lower_bound(span.from), held.lower_bound(span.to)); }

// As a node writes it: a reading conflicts with a stored one unless its own delivery replaces that.
void write_to(Held& held, const Shipment& shipment) {
  Held fresh;
  Readings chunk;
  for (const Delivery& delivery : shipment.deliveries()) {
    REQUIRE(unpack_chunk(delivery.chunk, chunk));
    for (std::size_t i = 0; i < chunk.size(); ++i) {
      if (delivery.replaces.value_or(TimeSpan()).contains(chunk.times[i]) || !held.contains(chunk.times[i]))
        fresh[chunk.times[i]] = chunk.values[i];
    }
  }
  for (const Delivery& delivery : shipment.deliveries()) erase_held(held, delivery.replaces.value_or(TimeSpan()));
  for (const Erasure& erasure : shipment.erasures) erase_held(held, erasure.span);
  held.merge(fresh);
}

// Writes the text over `held`, in two inputs that each cover the whole span.
void replace_in(Held& held, const std::array<std::string, 2>& texts, TimeSpan span) {
  std::vector<Shipment> shipments;
  RejectedReadings rejected;
  for (const std::string& text : texts) {
    TextRead read = read_text(text, fmt::format("serial=S&replace=true&from={}&to={}", span.from, span.to));
    rejected.add_file("file", read.rejected);
    std::ranges::move(read.shipments, std::back_inserter(shipments));
  }
  SpanReplacement replacement(span, rejected);
  REQUIRE(replacement.erases());
  for (Shipment& shipment : shipments) {
    for (const Shipment& marked : replacement.mark(std::move(shipment))) write_to(held, marked);
  }
  while (const auto erasures = replacement.take_remainder()) write_to(held, *erasures);
}

TEST_CASE("a replaced span holds the new readings, and the old ones only where a row was rejected") {
  constexpr Nanos start = 1'700'000'000 * nanos_per_second;
  constexpr TimeSpan span{start + 20 * nanos_per_hour, start + 170 * nanos_per_hour};
  for (unsigned seed = 0; seed < 50; ++seed) {
    INFO("seed ", seed);
    std::mt19937 dice(seed);
    std::array<std::string, 2> texts;
    texts.fill("time,value,unit\n1600000000,1,m\n");
    Held held;
    Held expected;
    for (Nanos time = start; time < start + 200 * nanos_per_hour; time += nanos_per_hour) {
      const auto fate = time == span.from + nanos_per_hour ? 1 : dice() % (4 + seed);
      held[time] = 1;
      if (fate < 3)
        texts[dice() % 2] +=
            fmt::format("{},{},{}\n", time / nanos_per_second, fate == 0 ? "1e999" : "2", fate == 1 ? "m" : "mm");
      if (fate < 3 || !span.contains(time)) expected[time] = fate == 0 || !span.contains(time) ? 1 : 2;
    }
    replace_in(held, texts, span);
    CHECK(held == expected);
  }
}

}  // namespace
}  // namespace dendro
