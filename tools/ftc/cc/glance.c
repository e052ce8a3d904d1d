// A glance at the text, which spares most files of most projects the time that loading the library
// and parsing take. It errs only toward a closer look.
#include "cc.h"

#include <ctype.h>
#include <string.h>

static bool is_word_byte(char c) {
  return isalnum((unsigned char)c) || c == '_';
}

static bool is_word_at(const char *text, const char *at, const char *word) {
  return !strncmp(at, word, strlen(word)) && !is_word_byte(at[strlen(word)]) &&
         (at == text || !is_word_byte(at[-1]));
}

static bool has_word(const char *text, const char *word) {
  for (const char *at = text; (at = strstr(at, word)); at++)
    if (is_word_at(text, at, word))
      return true;
  return false;
}

// Whether some `word` is followed by `next`, with only those characters between them.
static bool has_pair(const char *text, const char *word, const char *between, const char *next) {
  for (const char *at = text; (at = strstr(at, word));) {
    at += strlen(word);
    if (!strncmp(at + strspn(at, between), next, strlen(next)))
      return true;
  }
  return false;
}

bool has_own_pragma(const char *text) {
  return has_pair(text, "pragma", " \t", "ft ") || has_pair(text, "pragma", " \t", "ft\t") ||
         has_pair(text, "_Pragma", " \t(\"", "ft ");
}

// Only the project's own headers could bring it loops. The probes of `configure` have neither.
bool source_may_have_loops(const CompilerCommand *command, const char *text) {
  return has_word(text, "for") || has_word(text, "while") ||
         has_pair(text, "include", " \t", "\"") ||
         (strstr(text, "include") && *last_match(command->flags, "-I*")) ||
         *last_match(command->flags, "-include* -imacros*");
}

// ---- Preprocessed text ----

// Past one token, a whole literal or a directive.
static const char *past(const char *at) {
  if (*at == '#')
    return at + strcspn(at, "\n");
  char quote = *at == '"' || *at == '\'' ? *at : 0;
  if (!quote && !is_word_byte(*at))
    return at + 1;
  for (at++; *at && (quote ? *at != quote : is_word_byte(*at)); at++)
    at += *at == '\\' && at[1];
  return at + (quote && *at);
}

// The end of the statement that starts there, or of some text that holds it.
static const char *statement_end(const char *at) {
  for (int depth = 0; *at; at = past(at)) {
    depth += !!strchr("([{", *at) - !!strchr(")]}", *at);
    if (depth < 0 ||
        (!depth && strchr(";}", *at) && !is_word_at(at, at + 1 + strspn(at + 1, " \t\n"), "else")))
      break;
  }
  return at;
}

// A loop that returns, jumps or prints is never taken, and nor is `do ... while (0)`.
static bool may_be_taken(const char *text, const char *loop) {
  const char *end = statement_end(loop);
  bool has_memory = false;
  for (const char *at = past(loop); at < end; at = past(at)) {
    if (*at == '"' || is_word_at(text, at, "return"))
      return false;
    has_memory |= strchr("[*/(", *at) && at > loop + strlen("while (");
  }
  return has_memory;
}

static bool is_loop_at(const char *text, const char *at) {
  if (is_word_at(text, at, "do"))
    return strncmp(statement_end(at), "} while (0)", strlen("} while (0)")) != 0 &&
           strncmp(statement_end(at), "} while(0)", strlen("} while(0)")) != 0;
  return is_word_at(text, at, "for") || is_word_at(text, at, "while");
}

// System headers are known by the flag 3 of their line markers. GCC also marks the expansions of
// their macros so, in the middle of a line and never for a whole loop of the user's.
bool may_have_nests(const char *text) {
  bool is_system = false;
  for (const char *at = text; *at; at = past(at)) {
    if (*at == '#' && isdigit((unsigned char)at[2])) {
      const char *end = past(at), *quote = memrchr(at, '"', end - at);
      is_system = quote && memchr(quote, '3', end - quote);
    } else if (!is_system && strchr("dfw", *at) && is_loop_at(text, at) && may_be_taken(text, at)) {
      return true;
    }
  }
  return false;
}
