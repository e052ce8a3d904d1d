// Strict reading of JSON documents, over Jansson. Every complaint gives the line and column of the
// value, and its path, such as `points[3].name`.
#pragma once

#include "support/text.h"

typedef const struct Json {
  Arena *arena;
  const char *file, *text; // of the whole document
  struct json_t *value;    // null for a member that is absent
  const struct Json *parent;
  const char *key; // in the parent; null for an item of an array
  int index;
} Json;
typedef LIST(Json *) JsonList;

// The nodes and their strings last as long as the arena. A repeated key is an error.
Json *json_parse(Arena *a, const char *text, const char *file);
// Requires the members "format" and "version" to have these values.
void json_require_format(Json *root, const char *name, int version);
// Requires an object whose keys are all among `keys`, which are divided by spaces.
void json_require_keys(Json *object, const char *keys);
_Noreturn void json_fail(Json *node, const char *reason);

Json *json_member(Json *object, const char *key);
// The items of an array, or none if it is absent.
JsonList json_items(Json *array, int limit);
// These fail for a value that is absent, of another type or out of range.
const char *json_text(Json *node);
int64_t json_int(Json *node, int64_t low, int64_t high);
// These give `absent` for a member that is not there.
int64_t json_int_or(Json *node, int64_t low, int64_t high, int64_t absent);
bool json_bool_or(Json *node, bool absent);
// The position of a string among `names`. `what` is the noun for one of them.
int json_choice(Json *node, StringList names, const char *what);

// `text` as a JSON string, with its quotes.
const char *json_quote(Arena *a, const char *text);
