// Growable arrays in an arena. Zero is the empty list, and lists are passed by value.
#pragma once

#include "support/arena.h"

// A list with no capacity borrows its items, and copies them before it grows.
#define LIST(Type)                                                                                 \
  struct {                                                                                         \
    Type *at;                                                                                      \
    int count, capacity;                                                                           \
  }

// The item is evaluated first, so it may itself read or push to the list.
#define PUSH(a, list, ...)                                                                         \
  do {                                                                                             \
    __typeof__(*(list).at) pushed_ = __VA_ARGS__;                                                  \
    if ((list).count >= (list).capacity)                                                           \
      (list).at = list_grow(a, (list).at, (list).count, &(list).capacity, sizeof pushed_);         \
    (list).at[(list).count++] = pushed_;                                                           \
  } while (0)

#define APPEND(a, list, more)                                                                      \
  do {                                                                                             \
    EACH (appended_, more)                                                                         \
      PUSH(a, list, appended_);                                                                    \
  } while (0)

// Declares `item` and sets it to a copy of each item that the list has now.
#define EACH(item, list)                                                                           \
  for (__typeof__((void)0, list) item##_rest = (list), *item##_once = &item##_rest; item##_once;   \
       item##_once = NULL)                                                                         \
    for (__typeof__(*item##_rest.at) item;                                                         \
         item##_rest.count-- > 0 && (item = *item##_rest.at++, (void)item, true);)

#define LAST(list) ((list).at[(list).count - 1])
// The items from `first` up to `end`, borrowed.
#define SLICE(list, first, end)                                                                    \
  ((__typeof__((void)0, list)){(list).at ? (list).at + (first) : NULL, (end) - (first), 0})
// A copy of the items that lives in the arena.
#define LIST_COPY(a, list)                                                                         \
  ((__typeof__((void)0, list)){arena_copy(a, (list).at, (list).count, sizeof *(list).at),          \
                               (list).count, 0})
// The position of the first item with the same bytes as `item`, or -1.
#define INDEX_OF(list, item)                                                                       \
  list_find((list).at, (list).count, (__typeof__(*(list).at)[]){item}, sizeof *(list).at)
#define CONTAINS(list, item) (INDEX_OF(list, item) >= 0)

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef LIST(int) IntList;
typedef LIST(const char *) StringList;

void *list_grow(Arena *a, const void *items, int count, int *capacity, size_t size);
int list_find(const void *items, int count, const void *item, size_t size);
