// An open-loop load of 600 requests a second for servers on loopback, until standard input ends. Each is timed from
// when it was due, so a stall counts against all that it holds up. Prints one line of JSON.
//
//   bench_steady FILE PORT...
//
// FILE has a line "GET PATH" or "PUT PATH" for each request, and is gone through again and again.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <fstream>
#include <mutex>
#include <thread>

#include "net/client/client.h"

namespace dendro {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t connections = 12;
constexpr std::chrono::nanoseconds interval = std::chrono::nanoseconds(std::chrono::seconds(1)) / 600;

struct Load {
  std::vector<std::string> requests;
  Clock::time_point start = Clock::now();
  std::atomic<std::size_t> next = 0;
  std::atomic<bool> ended = false;
  std::mutex mutex;
  std::vector<double> latencies_ms;

  void run(const std::string& port) {
    Client client = *Client::make({"127.0.0.1:" + port});
    const std::string value(256, 'v');
    while (!ended) {
      const std::size_t turn = next++;
      const std::string& line = requests[turn % requests.size()];
      const Clock::time_point due = start + static_cast<std::int64_t>(turn) * interval;
      std::this_thread::sleep_until(due);
      const auto reply = client.send({line.substr(0, 3),
                                      line.substr(4),
                                      {{"Content-Type", "text/plain"}},
                                      std::string_view(value).substr(0, line.starts_with("PUT") ? value.size() : 0)});
      if (!reply || (!reply->succeeded() && reply->status != 404)) {
        fmt::print(stderr, "{}: {}\n", line, (reply ? reply->failure() : reply.error()).message);
        _exit(1);
      }
      const std::scoped_lock lock(mutex);
      latencies_ms.push_back(std::chrono::duration<double, std::milli>(Clock::now() - due).count());
    }
  }
};

}  // namespace
}  // namespace dendro

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  dendro::Load load;
  std::ifstream file(words.empty() ? "" : words.front());
  for (std::string line; std::getline(file, line);) load.requests.push_back(line);
  if (words.size() < 2 || load.requests.empty()) {
    fmt::print(stderr, "usage: bench_steady FILE PORT...\n");
    return 2;
  }
  load.start = dendro::Clock::now();
  std::vector<std::thread> threads;
  for (std::size_t i = 0; i < dendro::connections; ++i)
    threads.emplace_back(&dendro::Load::run, &load, words[1 + i % (words.size() - 1)]);
  while (std::getchar() != EOF) {
  }
  load.ended = true;
  for (std::thread& thread : threads) thread.join();
  std::vector<double>& all = load.latencies_ms;
  std::ranges::sort(all);
  fmt::print(R"({{"p50_ms":{:.2f},"p99_ms":{:.2f},"max_ms":{:.2f}}}{})", all.at(all.size() / 2),
             all[all.size() * 99 / 100], all.back(), '\n');
}
