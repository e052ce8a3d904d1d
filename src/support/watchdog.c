#include "support/watchdog.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

enum { MILLISECOND = 1000000, SECOND = 1000 * MILLISECOND, NAP = 50 * MILLISECOND };

typedef struct {
  void (*bite)(void *);
  void *data;
  clockid_t clock; // of the thread that is watched
  int64_t deadline;
  sem_t dismissed;
  pthread_t thread;
} Watchdog;

static int64_t read_clock(clockid_t clock) {
  struct timespec now = {0};
  clock_gettime(clock, &now);
  return (int64_t)now.tv_sec * SECOND + now.tv_nsec;
}

static void *watch(void *data) {
  Watchdog *dog = data;
  while (read_clock(dog->clock) < dog->deadline) {
    int64_t wake = read_clock(CLOCK_REALTIME) + NAP;
    if (sem_timedwait(&dog->dismissed, &(struct timespec){wake / SECOND, wake % SECOND}) == 0)
      return NULL;
  }
  dog->bite(dog->data);
  return NULL;
}

static void dismiss(void *data) {
  Watchdog *dog = data;
  sem_post(&dog->dismissed);
  pthread_join(dog->thread, NULL);
  sem_destroy(&dog->dismissed);
}

void watchdog_start(Arena *a, int milliseconds, void (*bite)(void *), void *data) {
  Watchdog *dog = MAKE(a, Watchdog, bite, data);
  if (pthread_getcpuclockid(pthread_self(), &dog->clock) || sem_init(&dog->dismissed, 0, 0))
    return;
  dog->deadline = read_clock(dog->clock) + (int64_t)milliseconds * MILLISECOND;
  // The program's signals must go to its own threads.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool has_started = pthread_create(&dog->thread, NULL, watch, dog) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (has_started)
    arena_defer(a, dismiss, dog);
}
