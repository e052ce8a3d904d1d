#include "support/list.h"
#include "support/error.h"

#include <limits.h>
#include <string.h>

void *list_grow(Arena *a, const void *items, int count, int *capacity, size_t size) {
  if (count > INT_MAX / 2)
    fail(arena_context(a), FT_LIMIT, "a list has more than %d items", INT_MAX / 2);
  int room = count < 2 ? 4 : 2 * count;
  void *grown = arena_alloc(a, room, size);
  *capacity = room;
  return count ? memcpy(grown, items, count * size) : grown;
}

int list_find(const void *items, int count, const void *item, size_t size) {
  for (int i = 0; i < count; i++)
    if (memcmp((const char *)items + i * size, item, size) == 0)
      return i;
  return -1;
}
