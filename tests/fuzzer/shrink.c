// Shrinks by deleting lines of the script, and lines or blocks of the source, for as long as the
// same kind of fault remains. What no longer parses, or is undefined, has no fault.
#include "fuzzer.h"

#include <string.h>

static void judge_alone(Record *record, const Plan *plan) {
  (void)plan;
  judge_subject(record);
}

static char *next_line(char *line) {
  line += strcspn(line, "\n");
  return line + (*line == '\n');
}

// The end of the lines from this one to where its braces balance.
static char *block_end(char *line) {
  int depth = 0;
  do {
    char *next = next_line(line);
    for (; line < next; line++)
      depth += (*line == '{') - (*line == '}');
  } while (depth > 0 && *line);
  return line;
}

// Each line of `text`, which is a part of the record's subject, is tried once.
static bool delete_lines(Record *record, char *text) {
  static Record kept;
  bool has_shrunk = false;
  for (char *line = text; *line;) {
    kept = *record;
    char *end = block_end(line);
    memmove(line, end, strlen(end) + 1);
    if (isolate(record, judge_alone, NULL) == kept.fault) {
      has_shrunk = true;
    } else {
      *record = kept;
      line = next_line(line);
    }
  }
  return has_shrunk;
}

void shrink(Record *record) {
  static Record found;
  found = *record;
  // Each try at a hang takes the whole time limit, and a race may not show again.
  if (found.fault == FAULT_HANG || isolate(record, judge_alone, NULL) != found.fault) {
    *record = found;
    return;
  }
  delete_lines(record, record->subject.script);
  while (delete_lines(record, record->subject.source) &&
         delete_lines(record, record->subject.script))
    continue;
  // The tries do not count as chains.
  found.subject = record->subject;
  memcpy(found.detail, record->detail, sizeof found.detail);
  *record = found;
}
