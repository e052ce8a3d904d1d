#include "support/map.h"

#include <string.h>

typedef struct MapEntry {
  const void *key;
  uint64_t hash;
  union {
    const void *pointer;
    intptr_t integer;
  };
} Entry;

uint64_t hash_mix(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9e3779b97f4a7c15U + 1;
  return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *bytes, size_t size) {
  uint64_t hash = size;
  for (size_t i = 0; i < size; i++)
    hash = hash_mix(hash, ((const unsigned char *)bytes)[i]);
  return hash;
}

static uint64_t hash_key(const void *key, bool is_string) {
  return is_string ? hash_bytes(key, strlen(key)) : hash_mix(0, (uintptr_t)key);
}

// The entry of the key, or the free one where it would go.
static Entry *probe(const Map *map, const void *key, uint64_t hash, bool is_string) {
  for (size_t i = hash;; i++) {
    Entry *e = &map->entries[i & (map->capacity - 1)];
    if (!e->key || e->key == key || (is_string && e->hash == hash && !strcmp(e->key, key)))
      return e;
  }
}

static Entry lookup(const Map *map, const void *key, bool is_string) {
  return map->count ? *probe(map, key, hash_key(key, is_string), is_string) : (Entry){0};
}

static void grow(Arena *a, Map *map) {
  size_t capacity = map->capacity ? 2 * map->capacity : 8;
  Map grown = {NEW_ARRAY(a, Entry, capacity), map->count, capacity};
  for (size_t i = 0; i < map->capacity; i++)
    if (map->entries[i].key)
      *probe(&grown, map->entries[i].key, map->entries[i].hash, false) = map->entries[i];
  *map = grown;
}

static Entry *insert(Arena *a, Map *map, const void *key, bool is_string) {
  if (2 * map->count >= map->capacity)
    grow(a, map);
  uint64_t hash = hash_key(key, is_string);
  Entry *e = probe(map, key, hash, is_string);
  map->count += !e->key;
  e->key = key;
  e->hash = hash;
  return e;
}

void *map_get(const Map *map, const void *key) {
  return (void *)lookup(map, key, false).pointer;
}

void map_put(Arena *a, Map *map, const void *key, const void *value) {
  insert(a, map, key, false)->pointer = value;
}

void *map_get_string(const Map *map, const char *key) {
  return (void *)lookup(map, key, true).pointer;
}

void map_put_string(Arena *a, Map *map, const char *key, const void *value) {
  insert(a, map, key, true)->pointer = value;
}

intptr_t map_get_int(const Map *map, const void *key) {
  return lookup(map, key, false).integer;
}

void map_put_int(Arena *a, Map *map, const void *key, intptr_t value) {
  insert(a, map, key, false)->integer = value;
}
