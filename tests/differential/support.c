// Random numbers, strings and processes.
#include "differential.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

// The output function of SplitMix64.
uint64_t scramble(uint64_t a, uint64_t b) {
  uint64_t z = a + (b + 1) * 0x9e3779b97f4a7c15;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

int between(Random *r, int low, int high) {
  r->state = scramble(r->state, 0);
  return low + (int)(r->state % (uint64_t)(high - low + 1));
}

bool chance(Random *r, int percent) {
  return between(r, 0, 99) < percent;
}

typedef struct String {
  struct String *next;
  char text[];
} String;

static String *strings;

const char *format(const char *form, ...) {
  va_list args, again;
  va_start(args, form);
  va_copy(again, args);
  size_t size = (size_t)vsnprintf(NULL, 0, form, args) + 1;
  String *s = malloc(sizeof *s + size);
  if (!s)
    give_up("out of memory");
  vsnprintf(s->text, size, form, again);
  va_end(again);
  va_end(args);
  s->next = strings;
  strings = s;
  return s->text;
}

const char *replace(const char *text, const char *old, const char *new) {
  const char *at = strstr(text, old);
  if (!at)
    return text;
  return format("%.*s%s%s", (int)(at - text), text, new, replace(at + strlen(old), old, new));
}

void forget_strings(void) {
  for (String *next; strings; strings = next) {
    next = strings->next;
    free(strings);
  }
}

void give_up(const char *why) {
  fprintf(stderr, "differential_fuzzer: %s\n", why);
  exit(2);
}

void run_command(const char *command) {
  if (system(command) != 0)
    give_up(format("this failed: %s", command));
}

void *shared_memory(size_t size) {
  void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    give_up("out of memory");
  return memory;
}
