#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>

namespace dendro {

// Holds back the background work of one database, of which LevelDB asks for one piece at a time. Any thread may call.
class CompactionGate {
 public:
  // `start` runs now, or else when the gate opens. The work that it starts must call leave() when it has ended.
  void pass(std::function<void()> start);
  void leave();

  void shut();
  void open();
  // Returns once no work is under way. None begins until unbar(), whatever open() is called.
  void bar();
  // Also opens it.
  void unbar();

 private:
  void start_waiting_work();

  std::mutex mutex_;
  std::condition_variable left_;
  std::function<void()> waiting_;
  int under_way_ = 0;
  bool shut_ = false;
  bool barred_ = false;
};

}  // namespace dendro
