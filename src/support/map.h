// Hash tables in an arena, keyed by address or by string. Zero is the empty map. There is no way
// to walk one: an order that depends on addresses would make output differ from run to run.
#pragma once

#include "support/arena.h"

typedef struct {
  struct MapEntry *entries;
  size_t count, capacity;
} Map;

// A missing key gives null. Keys are never null.
void *map_get(const Map *map, const void *key);
void map_put(Arena *a, Map *map, const void *key, const void *value);

// The map borrows the string. One map takes one kind of key.
void *map_get_string(const Map *map, const char *key);
void map_put_string(Arena *a, Map *map, const char *key, const void *value);

// Integers as values; a missing key gives 0.
intptr_t map_get_int(const Map *map, const void *key);
void map_put_int(Arena *a, Map *map, const void *key, intptr_t value);

uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_mix(uint64_t hash, uint64_t more);

// For a Map.
static inline const void *hash_as_key(uint64_t hash) {
  return (const void *)(uintptr_t)(hash | 1);
}
