// Pragmas and attributes. Libclang's tree leaves most of them out, so they are read from text.
#include "frontend/annotations.h"
#include "frontend/prelude.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PRAGMA = 1000 };

// The start of the line before `at`, with the lines that backslashes join to it; null if it is too
// long to be a pragma.
static const char *previous_line(const char *text, const char *at) {
  const char *start = at;
  for (; start > text && at - start < MAX_PRAGMA; start--) {
    const char *end = start - 1;
    if (*end != '\n')
      continue;
    if (end > text && end[-1] == '\r')
      end--;
    if (end == text || end[-1] != '\\')
      return start;
  }
  return start == text ? text : NULL;
}

static bool has_word(const char *start, const char *end, const char *word) {
  for (size_t length; start < end; start += length ? length : 1) {
    length = identifier_length(start);
    if (length == strlen(word) && !strncmp(start, word, length))
      return true;
  }
  return false;
}

// The end of the line before `line`, or the start of a comment that ends on that one.
static const char *end_before(const char *text, const char *line) {
  const char *end = line - 1, *last = end;
  while (last > text && strchr(" \t\r", last[-1]))
    last--;
  if (last - text < 4 || strncmp(last - 2, "*/", 2) != 0)
    return end;
  const char *start = last - 4;
  while (start > text && strncmp(start, "/*", 2) != 0)
    start--;
  return memchr(start, '\n', last - start) ? start : end;
}

Pragmas openmp_pragma_over(Unit *u, CXCursor statement) {
  const char *text, *end = cursor_text(u, statement, &text);
  Pragmas found = {.place = end};
  bool is_conditional = false;
  // Other directives, comments and blank lines may stand between the pragma and the statement.
  for (const char *line; (line = previous_line(text, end)); end = end_before(text, line)) {
    const char *token = next_token(line);
    bool is_operator = token < end && !strncmp(token, "_Pragma(\"", strlen("_Pragma(\""));
    if (token < end && *token != '#' && !is_operator)
      break;
    if (is_operator)
      token += strlen("_Pragma(\"");
    bool is_pragma = is_operator || has_word(token, end, "pragma");
    if (is_pragma && has_word(token, end, "omp")) {
      int length = (int)(is_operator ? strcspn(token, "\"") : (size_t)(end - token));
      found.all = format(u->arena, "%.*s\n%s", length, token, found.all ? found.all : "");
      found.certain = is_conditional ? found.certain : found.all;
    }
    is_conditional |= has_word(token, end, "endif") || has_word(token, end, "else") ||
                      has_word(token, end, "elif");
    if (line == text)
      break;
  }
  return found;
}

const char *skip_token(const char *at) {
  size_t length = identifier_length(at);
  return next_token(at + (length ? length : 1));
}

bool pragma_has(const char *pragma, const char *word) {
  return pragma && has_word(pragma, strchr(pragma, '\0'), word);
}

bool pragma_lists(const char *pragma, const char *clause, const char *name) {
  for (const char *at = pragma; *at; at = skip_token(at)) {
    const char *next = skip_token(at);
    if (has_word(at, at + identifier_length(at), clause) && *next == '(' &&
        has_word(next, clause_end(next + 1), name))
      return true;
  }
  return false;
}

// As clang has understood it, which shows the attributes whatever macros gave them.
static const char *printed_head(Unit *u, CXCursor declaration) {
  if (!clang_isDeclaration(declaration.kind) || !clang_Cursor_hasAttrs(declaration))
    return "";
  CXPrintingPolicy policy = clang_getCursorPrintingPolicy(declaration);
  clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_TerseOutput, true);
  clang_PrintingPolicy_setProperty(policy, CXPrintingPolicy_SuppressInitializers, true);
  CXString printed = clang_getCursorPrettyPrinted(declaration, policy);
  clang_PrintingPolicy_dispose(policy);
  return unit_string(u, printed);
}

// What follows the attribute's name; null if the declaration lacks it.
static const char *find_attribute(const char *printed, const char *name) {
  for (const char *at = printed; (at = strstr(at, name)); at++) {
    bool is_attribute =
        at - printed >= 2 && (!strncmp(at - 2, "((", 2) || !strncmp(at - 2, "::", 2));
    if (is_attribute && identifier_length(at) == strlen(name))
      return at + strlen(name);
  }
  return NULL;
}

bool cursor_has_attribute(Unit *u, CXCursor declaration, const char *name) {
  return find_attribute(printed_head(u, declaration), name) ||
         find_attribute(printed_head(u, clang_getCanonicalCursor(declaration)), name);
}

bool is_overaligned(Unit *u, CXCursor variable) {
  const char *printed = printed_head(u, variable), *size = find_attribute(printed, "aligned");
  size = size ? size : strstr(printed, "lignas(");
  size = size ? strpbrk(size, "()") : NULL;
  return size && *size == '(' && strtol(size + 1, NULL, 0) > MAX_ALIGNMENT;
}

// Whether one of the user's files has such a pragma, with `name` in it unless that is null.
static bool has_pragma(Unit *u, const char *kind, const char *name) {
  EACH (text, user_texts(u))
    for (const char *at = text; (at = strstr(at, "pragma")); at++) {
      const char *word = skip_token(at), *end = word + strcspn(word, "\n");
      if (has_word(word, word + identifier_length(word), kind) &&
          (!name || has_word(word, end, name)))
        return true;
    }
  return false;
}

bool cursor_is_weak(Unit *u, CXCursor declaration) {
  return cursor_has_attribute(u, declaration, "weak") ||
         (clang_Cursor_hasAttrs(declaration) &&
          has_pragma(u, "weak", unit_string(u, clang_getCursorSpelling(declaration))));
}

static bool optimizes_with(const char *text, const char *flag) {
  for (const char *at = text; (at = strstr(at, "optimize")); at++)
    if (memmem(at, strcspn(at, "\n"), flag, strlen(flag)))
      return true;
  return false;
}

// To heed one of those flags in the whole file only gives a meaning to more of it.
void heed_gcc_extensions(Unit *u) {
  EACH (text, user_texts(u)) {
    u->dialect.types_may_overlap |= optimizes_with(text, "no-strict-aliasing");
    u->dialect.overflow_wraps |= optimizes_with(text, "wrapv");
    if (strstr(text, "scalar_storage_order"))
      fail_at(u->ctx, FT_UNSUPPORTED, (Place){u->options.file},
              "a kernel cannot follow `scalar_storage_order`; swap the bytes yourself");
  }
  if (has_pragma(u, "redefine_extname", NULL))
    fail_at(u->ctx, FT_UNSUPPORTED, (Place){u->options.file},
            "a kernel cannot follow `#pragma redefine_extname`; give the name with `__asm__`");
}
