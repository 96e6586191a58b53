#include <array>
#include <deque>

#include "base/limits_input.h"
#include "formats/output/labels.h"
#include "formats/output/printer.h"
#include "formats/quorums.h"
#include "http/routes/json_body.h"
#include "http/routes/late_response.h"
#include "http/routes/sensors/sensor_routes.h"
#include "service/sensors/all_companies.h"
#include "service/sensors/companies.h"
#include "service/sensors/readings.h"
#include "storage/sensor/chunk.h"

namespace dendro {
namespace {

constexpr std::string_view csv_type = "text/csv; charset=utf-8";
constexpr std::string_view msgpack_type = "application/msgpack";
constexpr std::size_t passages_ahead = 3;  // Printed while an earlier one is sent.

constexpr std::size_t rows_printed_on_the_loop = 1000;  // Waking a worker would take longer.

// Settles the format, and returns its media type.
std::string_view choose_format(Context& context, PrintOptions& options) {
  if (!options.format) {
    constexpr std::array<std::string_view, 3> offers{json_type, "text/csv", msgpack_type};  // As Format has them.
    options.format = static_cast<Format>(negotiate(context.header("Accept"), offers).value_or(0));
    context.exchange.add_header("Vary", "Accept");
  }
  return options.format == Format::csv ? csv_type : options.format == Format::msgpack ? msgpack_type : json_type;
}

// Prints passages on the workers, a few at once, and sends them in order.
class StreamedAnswer {
 public:
  StreamedAnswer(Context& context, std::string_view content_type, PrintOptions options)
      : context_(context), response_(context.exchange, 200, content_type), printer_(std::move(options)) {}

  Task<Status> send(QueryStream& stream) {
    Status outcome = co_await send_passages(stream);
    for (; !printing_.empty(); printing_.pop_front()) co_await printing_.front().done.next();
    if (!outcome) co_return outcome;
    const std::string closing = printer_.closing();
    co_return co_await response_.finish(closing);
  }

 private:
  struct Printing {
    Passage passage;
    std::string text;
    Inbox<Status> done;
  };

  Task<Status> send_passages(QueryStream& stream) {
    const std::string opening = printer_.opening();
    CO_TRY(co_await response_.put(opening));
    for (bool more = true; more;) {
      CO_TRY_ASSIGN(std::vector<QueryPiece> pieces, co_await stream.next());
      more = !pieces.empty();
      std::vector<Passage> passages = printer_.divide(std::move(pieces));
      for (Passage& passage : passages) {
        if (printing_.size() == passages_ahead) CO_TRY(co_await send_oldest());
        start_printing(std::move(passage));
      }
      while (!printing_.empty() && printing_.front().done.ready()) CO_TRY(co_await send_oldest());
      if (context_.exchange.responded() && context_.exchange.request().method == "HEAD") co_return ok;
    }
    while (!printing_.empty()) CO_TRY(co_await send_oldest());
    co_return ok;
  }

  void start_printing(Passage passage) {
    Printing& printing = printing_.emplace_back();
    printing.passage = std::move(passage);
    printing.text = std::move(spare_);
    context_.session.scope().spawn(print(printing));
  }

  Task<> print(Printing& printing) {
    const auto done = printing.done.sender();
    const auto work = [&] { return printer_.print(printing.passage, printing.text); };
    if (printing.passage.rows < rows_printed_on_the_loop) co_return done(work());
    Status printed = co_await context_.session.compute(work);
    done(std::move(printed));
  }

  Task<Status> send_oldest() {
    Status printed = co_await printing_.front().done.next();
    spare_ = std::move(printing_.front().text);
    printing_.pop_front();
    if (!printed) co_return printed;
    co_return co_await response_.put(spare_);
  }

  Context& context_;
  LateResponse response_;
  ReadingsPrinter printer_;
  std::deque<Printing> printing_;
  std::string spare_;  // The text last sent, for its memory.
};

Task<Status> answer_query(Context& context, QueryOptions options) {
  CO_TRY_ASSIGN(const std::unique_ptr<QueryStream> stream,
                co_await service::query_readings(context.session, std::move(options.query)));
  const std::string_view content_type = choose_format(context, options.print);
  StreamedAnswer answer(context, content_type, std::move(options.print));
  co_return co_await answer.send(*stream);
}

template <class Item>
using Listing = Task<Result<std::unique_ptr<SensorStream<Item>>>>(Session&, const SensorQuery&);

template <class Item>
Task<Status> answer_with_list(Context& context, Result<QueryOptions> (*parse)(const Query&, Spelling),
                              Listing<Item>* list) {
  CO_TRY_ASSIGN(QueryOptions options, parse(context.query, Spelling::parameter));
  options.query.company = context.path("company");
  options.print.of_companies = options.query.company.empty();
  CO_TRY_ASSIGN(options.query.quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const auto stream, co_await list(context.session, options.query));
  LateResponse response(context.exchange, 200, choose_format(context, options.print));
  ListPrinter printer(std::move(options.print));
  std::deque<std::string> unsent;
  std::size_t waiting_bytes = 0;
  for (bool more = true, opened = false; more;) {
    CO_TRY_ASSIGN(const std::vector<Item> page, co_await stream->next());
    more = !page.empty();
    const auto print = [&] { return printer.print(page); };
    Result<std::string> text = std::string();
    if (page.size() < rows_printed_on_the_loop) {
      text = print();
    } else {
      text = co_await context.session.compute(print);
    }
    CO_TRY_ASSIGN(unsent.emplace_back(), std::move(text));
    if (more && printer.opens_last()) {
      CO_TRY(context.session.output().grow_for_work(waiting_bytes += unsent.back().size()));
      continue;
    }
    if (!std::exchange(opened, true)) unsent.push_front(printer.opening());
    for (; !unsent.empty(); unsent.pop_front()) CO_TRY(co_await response.put(unsent.front()));
  }
  const std::string closing = printer.closing();
  co_return co_await response.finish(closing);
}

Task<Status> answer_with_json(Context& context, const Readings& readings) {
  LateResponse response(context.exchange, 200, json_type);
  for (std::size_t begin = 0;; begin += limits::printed_readings) {
    const std::size_t end = std::min(begin + limits::printed_readings, readings.size());
    const std::string text = co_await context.session.compute([&] { return readings_json(readings, begin, end); });
    if (end == readings.size()) co_return co_await response.finish(text);
    CO_TRY(co_await response.put(text));
  }
}

}  // namespace

Task<Status> get_readings(Context& context) {
  CO_TRY_ASSIGN(QueryOptions options, co_await parse_selection(context, parse_query_options));
  co_return co_await answer_query(context, std::move(options));
}

Task<Status> query_labels(Context& context) {
  CO_TRY_ASSIGN(QueryOptions options, co_await parse_selection(context, parse_query_options));
  if (context.query.find("serial") || context.query.find("channel") || context.query.find("tag"))
    co_return error(Errc::invalid, "here the body names the serials and channels");
  JsonBody body(context);
  CO_TRY_ASSIGN(const JsonNode* const json, co_await body.read());
  CO_TRY_ASSIGN(const Company company, service::company_settings(context.session, options.query.company));
  const std::string zone(context.query.find("timezone").value_or(company.timezone));
  const auto parse = [&, now = context.now()] { return parse_labels(*json, now, Zone::named(zone)); };
  CO_TRY_ASSIGN(options.query.labels, co_await context.session.look_up(parse));
  options.print.labelled = true;
  co_return co_await answer_query(context, std::move(options));
}

Task<Status> get_series(Context& context) {
  return answer_with_list(context, parse_series_options, service::list_series);
}

Task<Status> get_tags(Context& context) { return answer_with_list(context, parse_series_options, service::list_tags); }

Task<Status> get_latest(Context& context) {
  return answer_with_list(context, parse_latest_options, service::latest_readings);
}

Task<Status> get_latest_of_all(Context& context) {
  return answer_with_list(context, parse_latest_options, service::latest_of_all);
}

Task<Status> get_sensor_key(Context& context) {
  const std::string company(context.path("company"));
  CO_TRY_ASSIGN(const Quorums quorums, parse_quorums(context.query));
  CO_TRY_ASSIGN(const service::SensorValue value,
                co_await service::read_sensor_key(context.session, company, context.path("key"), quorums));

  constexpr std::array offers{msgpack_type, json_type};
  const bool json = negotiate(context.header("Accept"), offers) == 1;
  context.exchange.add_header("Vary", "Accept");
  std::string body;
  if (const auto* const header = std::get_if<DayHeader>(&value.content)) {
    body = json ? day_header_json(company, value.series, *header) : encode_day_header(company, value.series, *header);
  } else {
    const auto& readings = std::get<Readings>(value.content);
    if (json) co_return co_await answer_with_json(context, readings);
    body = co_await context.session.compute([&] { return pack_chunk(readings); });
  }
  context.exchange.respond(200, offers[json ? 1 : 0], body);
  co_return ok;
}

}  // namespace dendro
