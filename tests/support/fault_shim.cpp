// Preloaded into a node, it gives that node a sick disk or a wrong clock. The file that $DENDRO_FAULTS names holds a
// Faults, which a test may change at any time.
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <ctime>
#include <string_view>
#include <thread>

namespace {

struct Faults {
  std::atomic<std::int64_t> sync_ms;
  std::atomic<std::int64_t> read_ms;
  std::atomic<std::int64_t> clock_seconds;
  // A file of which 4 KiB cannot be read, and where those begin.
  std::atomic<std::int64_t> bad_inode;
  std::atomic<std::int64_t> bad_offset;
  std::atomic<std::int64_t> compaction_sync_ms;
};

constexpr std::int64_t bad_bytes = 4096;

const Faults& faults() {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): a node does not change its environment.
  static const char* const path = std::getenv("DENDRO_FAULTS");
  if (path == nullptr) std::abort();
  static const void* const shared = mmap(nullptr, sizeof(Faults), PROT_READ, MAP_SHARED, open(path, O_RDONLY), 0);
  return *static_cast<const Faults*>(shared);
}

// It ends early if the delay is lowered meanwhile, so a disk that hangs can come back.
void stall(const std::atomic<std::int64_t>& delay_ms) {
  const auto begun = std::chrono::steady_clock::now();
  while (delay_ms > 0 && std::chrono::steady_clock::now() - begun < std::chrono::milliseconds(delay_ms))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
}

void stall_sync() {
  std::array<char, 16> thread{};
  pthread_getname_np(pthread_self(), thread.data(), thread.size());
  if (std::string_view(thread.data()) == "compaction") stall(faults().compaction_sync_ms);
  stall(faults().sync_ms);
}

bool touches_bad_range(int file, off_t offset, std::size_t size) {
  struct stat status {};
  return faults().bad_inode != 0 && fstat(file, &status) == 0 &&
         static_cast<std::int64_t>(status.st_ino) == faults().bad_inode && offset < faults().bad_offset + bad_bytes &&
         offset + static_cast<off_t>(size) > faults().bad_offset;
}

template <class Function>
Function* original(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// Each has the symbol of the function that it stands in for.
int faulty_fsync(int file) asm("fsync");
int faulty_fdatasync(int file) asm("fdatasync");
ssize_t faulty_pread(int file, void* into, std::size_t size, off_t offset) asm("pread");
int faulty_clock_gettime(clockid_t clock, timespec* time) asm("clock_gettime");

int faulty_fsync(int file) {
  static auto* const real = original<decltype(faulty_fsync)>("fsync");
  stall_sync();
  return real(file);
}

int faulty_fdatasync(int file) {
  static auto* const real = original<decltype(faulty_fdatasync)>("fdatasync");
  stall_sync();
  return real(file);
}

ssize_t faulty_pread(int file, void* into, std::size_t size, off_t offset) {
  static auto* const real = original<decltype(faulty_pread)>("pread");
  stall(faults().read_ms);
  if (!touches_bad_range(file, offset, size)) return real(file, into, size, offset);
  errno = EIO;
  return -1;
}

int faulty_clock_gettime(clockid_t clock, timespec* time) {
  static auto* const real = original<decltype(faulty_clock_gettime)>("clock_gettime");
  const int result = real(clock, time);
  if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE))
    time->tv_sec += faults().clock_seconds;
  return result;
}
