// What a call that fails says before it ends the program.
#include "lower/lower.h"

#include <stdio.h>
#include <string.h>

// What stands in the brackets of the `assert(...)` at the place; empty if that is not on one line.
static int asserted_text(Place place, const char **text) {
  const char *start = place.text ? place.text + (place.column ? place.column - 1 : 0) : "";
  start += strncmp(start, "ft_", 3) ? 0 : 3;
  if (strncmp(start, "assert", strlen("assert")) != 0)
    return 0;
  start += strlen("assert");
  start += strspn(start, " \t");
  *text = start + 1;
  int depth = 0;
  for (const char *at = start; *start == '(' && *at && *at != '\n'; at++)
    if (!(depth += (*at == '(') - (*at == ')')))
      return (int)(at - *text);
  return 0;
}

void describe_failure(char message[FAILURE_MESSAGE_SIZE], Failure failure, const char *kernel) {
  const char *text = "";
  int length = failure.status == FT_ASSERTION ? asserted_text(failure.place, &text) : 0;
  char place[FAILURE_MESSAGE_SIZE / 2] = "";
  if (failure.place.file)
    snprintf(place, sizeof place, "%s:%d: ", failure.place.file, failure.place.line);
  if (length)
    snprintf(message, FAILURE_MESSAGE_SIZE, "%s%s: Assertion `%.*s' failed.", place, kernel, length,
             text);
  else
    snprintf(message, FAILURE_MESSAGE_SIZE, "%s%s: %s", place, kernel, failure.reason);
}
