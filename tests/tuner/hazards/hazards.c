// Outside functions that claim to be pure, but misbehave when a schedule reorders their calls.
#include <signal.h>
#include <unistd.h>

enum { SIDE = 8 };

// Called with the cells of a square, in order, it gives them back.
long watch(long cell) {
  static long last = SIDE * SIDE - 1;
  long step = cell - last;
  last = cell;
  if (step == -(2 * SIDE - 1)) // rows in reverse
    raise(SIGKILL);
  if (step == -1) // columns in reverse
    for (;;)
      pause();
  return step == SIDE ? -1 : cell; // column by column
}

// Slow when the cells come in order.
long dawdle(long cell) {
  static long last;
  if (cell == last + 1)
    usleep(200);
  return last = cell;
}
