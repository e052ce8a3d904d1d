// Says what became of each nest of a source: in the compiler's format, and as a line of JSON.
#include "cc.h"

#include <stdlib.h>
#include <string.h>

static const char *text_of(const json_t *object, const char *key) {
  return json_string_value(json_object_get(object, key));
}

static void print_nest(FILE *out, const json_t *nest, bool reports) {
  bool is_warning = json_is_true(json_object_get(nest, "warning"));
  if (reports || is_warning)
    fprintf(out, "%s:%d:%d: %s: %s\n", text_of(nest, "file"),
            (int)json_integer_value(json_object_get(nest, "line")),
            (int)json_integer_value(json_object_get(nest, "column")),
            is_warning ? "warning" : "note", text_of(nest, "message"));
}

// One write for each, so that the lines of compilers that run at once do not mix.
static void write_notes(const Build *build, const json_t *notes) {
  char *text;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out)
    return;
  if (build->reports && text_of(notes, "left"))
    fprintf(out, "%s: note: left to the compiler: %s\n", text_of(notes, "source"),
            text_of(notes, "left"));
  const json_t *nests = json_object_get(notes, "nests");
  for (size_t i = 0; i < json_array_size(nests); i++)
    print_nest(out, json_array_get(nests, i), build->reports);
  fclose(out);
  fwrite(text, 1, size, stderr);
  free(text);
}

static void append_json(const char *path, const json_t *notes) {
  char *compact = json_dumps(notes, JSON_COMPACT | JSON_REAL_PRECISION(4));
  if (!compact || !append_line(path, compact))
    fprintf(stderr, "ftc: warning: cannot add to `%s`: %m\n", path);
  free(compact);
}

void report_source(const Build *build, const Source *source, const char *failure) {
  json_t *notes =
      failure ? NULL : json_load_file(source_file(build, source, "notes.json"), 0, NULL);
  if (!notes)
    notes = json_pack("{s:o,s:[]}", "left", json_text(failure), "nests");
  json_object_set_new(notes, "source", json_text(source->path));
  write_notes(build, notes);
  if (build->json)
    append_json(build->json, notes);
  json_decref(notes);
}
