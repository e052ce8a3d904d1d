#include "support/json.h"
#include "support/file.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

static void release_value(void *value) {
  json_decref(value);
}

static Place place_at(const char *file, const char *text, const char *at) {
  Place place = {file, 1, 1, text};
  for (const char *c = text; c < at; c++) {
    if (*c == '\n') {
      place.line++;
      place.text = c + 1;
    }
  }
  place.column = (int)(at - place.text) + 1;
  return place;
}

Json *json_parse(Arena *a, const char *text, const char *file) {
  text = skip_byte_order_mark(text);
  json_error_t error;
  json_t *value = json_loads(text, JSON_REJECT_DUPLICATES, &error);
  if (!value) {
    size_t position = strnlen(text, error.position > 0 ? error.position - 1 : 0);
    fail_at(arena_context(a), FT_INVALID, place_at(file, text, text + position), "bad JSON: %s",
            error.text);
  }
  arena_defer(a, release_value, value);
  return MAKE(a, struct Json, a, file, text, value);
}

static const char *skip_separators(const char *at) {
  return at + strspn(at, " \t\r\n,:");
}

// Steps over one value or key, and says whether it was the string `key`.
static bool skip_value(const char **at, const char *key) {
  json_error_t error;
  json_t *value = json_loads(*at, JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &error);
  bool is_key = !value || (key && json_is_string(value) && !strcmp(json_string_value(value), key));
  *at = skip_separators(*at + (value ? error.position : 0));
  json_decref(value);
  return is_key;
}

// Jansson keeps no positions, so this reads the text again along the node's path.
static const char *find_in_text(Json *node) {
  if (!node->parent)
    return skip_separators(node->text);
  if (!node->value)
    return find_in_text(node->parent);
  const char *at = skip_separators(find_in_text(node->parent) + 1);
  for (int i = 0; i < node->index; i++)
    skip_value(&at, NULL);
  while (node->key && !skip_value(&at, node->key))
    skip_value(&at, NULL);
  return at;
}

static Place json_place(Json *node) {
  return place_at(node->file, node->text, find_in_text(node));
}

static const char *path_of(Json *node) {
  if (!node->parent)
    return "";
  const char *outer = path_of(node->parent);
  if (node->key)
    return format(node->arena, "%s%s%s", outer, *outer ? "." : "", node->key);
  return format(node->arena, "%s[%d]", outer, node->index);
}

static _Noreturn void refuse(Json *node, ft_status status, const char *reason) {
  fail_at(arena_context(node->arena), status, json_place(node), "%s%s%s", path_of(node),
          node->parent ? ": " : "", reason);
}

void json_fail(Json *node, const char *reason) {
  refuse(node, FT_INVALID, reason);
}

static void expect(Json *node, bool holds, const char *what) {
  if (!holds)
    json_fail(node, format(node->arena, "%sexpected %s", node->value ? "" : "missing; ", what));
}

Json *json_member(Json *object, const char *key) {
  expect(object, json_is_object(object->value), "an object");
  return MAKE(object->arena, struct Json, object->arena, object->file, object->text,
              json_object_get(object->value, key), object, key);
}

JsonList json_items(Json *array, int limit) {
  Arena *a = array->arena;
  JsonList items = {0};
  expect(array, !array->value || json_is_array(array->value), "an array");
  if (json_array_size(array->value) > (size_t)limit)
    refuse(array, FT_LIMIT, format(a, "more than the limit of %d items", limit));
  for (int i = 0; i < (int)json_array_size(array->value); i++)
    PUSH(a, items,
         MAKE(a, struct Json, a, array->file, array->text, json_array_get(array->value, i), array,
              .index = i));
  return items;
}

const char *json_text(Json *node) {
  expect(node, json_is_string(node->value), "a string");
  return json_string_value(node->value);
}

int64_t json_int(Json *node, int64_t low, int64_t high) {
  double real = json_number_value(node->value);
  bool in_range = json_is_number(node->value) && real >= (double)low && real <= (double)high;
  if (json_is_integer(node->value)) {
    int64_t value = json_integer_value(node->value);
    if (value >= low && value <= high)
      return value;
  } else if (in_range && real > -0x1p53 && real < 0x1p53 && real == (double)(int64_t)real) {
    return (int64_t)real;
  }
  json_fail(node, format(node->arena, "%sexpected an integer from %" PRId64 " to %" PRId64,
                         node->value ? "" : "missing; ", low, high));
}

int64_t json_int_or(Json *node, int64_t low, int64_t high, int64_t absent) {
  return node->value ? json_int(node, low, high) : absent;
}

bool json_bool_or(Json *node, bool absent) {
  expect(node, !node->value || json_is_boolean(node->value), "true or false");
  return node->value ? json_is_true(node->value) : absent;
}

int json_choice(Json *node, StringList names, const char *what) {
  const char *name = json_text(node);
  for (int i = 0; i < names.count; i++)
    if (!strcmp(names.at[i], name))
      return i;
  const char *near = nearest_word(name, names);
  json_fail(node, format(node->arena, "there is no %s `%s`%s", what, name,
                         near ? format(node->arena, "; did you mean `%s`?", near) : ""));
}

static bool has_word(const char *words, const char *word) {
  for (size_t length; *words; words += length + (words[length] == ' ')) {
    length = strcspn(words, " ");
    if (strlen(word) == length && !strncmp(words, word, length))
      return true;
  }
  return false;
}

void json_require_keys(Json *object, const char *keys) {
  expect(object, json_is_object(object->value), "an object");
  for (void *at = json_object_iter(object->value); at;
       at = json_object_iter_next(object->value, at)) {
    const char *key = json_object_iter_key(at);
    if (!has_word(keys, key))
      json_fail(json_member(object, key), format(object->arena, "unknown key; known: %s", keys));
  }
}

void json_require_format(Json *root, const char *name, int version) {
  Json *given = json_member(root, "format"), *number = json_member(root, "version");
  expect(given, json_is_string(given->value) && !strcmp(json_text(given), name),
         json_quote(root->arena, name));
  if (json_int(number, 0, INT32_MAX) != version)
    refuse(number, FT_UNSUPPORTED,
           format(root->arena, "this release reads only version %d", version));
}

const char *json_quote(Arena *a, const char *text) {
  size_t room = 6 * strlen(text) + 2;
  char *quoted = arena_alloc(a, room + 1, 1);
  json_t *string = json_string(text);
  size_t size = string ? json_dumpb(string, quoted, room, JSON_ENCODE_ANY) : 0;
  json_decref(string);
  if (!size)
    fail(arena_context(a), FT_INVALID, "a name is not UTF-8, so JSON cannot hold it");
  return quoted;
}
