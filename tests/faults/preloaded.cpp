// Preloaded into one weir process, to do to it what must not be done to the machine. The test steers it
// through the file that WEIR_FAULT_CONTROLS names.

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/uio.h>
#include <threads.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <ctime>

namespace {

constexpr time_t day_seconds = 86'400;

struct Controls {
  std::atomic<int32_t> days_ahead;
  std::atomic<int32_t> dies_in_next_append;
};

Controls untouched;
Controls* controls = &untouched;

[[gnu::constructor]] void map_controls() {
  const int file = open(secure_getenv("WEIR_FAULT_CONTROLS"), O_RDWR | O_CLOEXEC);
  controls =
      static_cast<Controls*>(mmap(nullptr, sizeof(Controls), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  close(file);
}

// The kernel times a wait by the true clock. No wait is near a day long, so whole days are the shift.
timespec by_true_clock(timespec deadline) {
  timespec now{};
  syscall(SYS_clock_gettime, CLOCK_REALTIME, &now);
  const long days = std::lround(static_cast<double>(deadline.tv_sec - now.tv_sec) / day_seconds);
  if (std::abs(days) < 10) deadline.tv_sec -= days * day_seconds;  // otherwise it is by another clock
  return deadline;
}

}  // namespace

extern "C" {

int clock_gettime(clockid_t clock, timespec* now) {
  const long status = syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
    now->tv_sec += controls->days_ahead * day_seconds;
  return static_cast<int>(status);
}

int gettimeofday(timeval* now, void* /*zone*/) {
  timespec exact{};
  clock_gettime(CLOCK_REALTIME, &exact);
  *now = {exact.tv_sec, exact.tv_nsec / 1000};
  return 0;
}

time_t time(time_t* copy) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  return copy == nullptr ? now.tv_sec : *copy = now.tv_sec;
}

int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* deadline) {
  static const auto real = reinterpret_cast<decltype(&pthread_cond_timedwait)>(
      dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2"));
  const timespec shifted = by_true_clock(*deadline);
  return real(condition, mutex, &shifted);
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline) {
  static const auto real = reinterpret_cast<decltype(&cnd_timedwait)>(dlsym(RTLD_NEXT, "cnd_timedwait"));
  const timespec shifted = by_true_clock(*deadline);
  return real(condition, mutex, &shifted);
}

// SIGKILL can end a write between any two pages.
ssize_t writev(int file, const iovec* parts, int count) {
  if ((fcntl(file, F_GETFL) & O_APPEND) != 0 && controls->dies_in_next_append.exchange(0) != 0) {
    syscall(SYS_write, file, parts->iov_base, parts->iov_len / 2);
    raise(SIGKILL);
  }
  return syscall(SYS_writev, file, parts, count);
}
}
