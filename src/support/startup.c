#include "support/startup.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void startup_lock(void) {
  pthread_mutex_lock(&lock);
}

void startup_unlock(void) {
  pthread_mutex_unlock(&lock);
}
