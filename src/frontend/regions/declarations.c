// The file's declarations by the names that they declare. An outlined function takes along only the
// types that it needs, so it parses in milliseconds, and without the errors that Clang may have
// found elsewhere in the file.
#include "frontend/regions/outline.h"

#include <string.h>

// All that stands between one `;` or function of the file and the next.
typedef struct {
  Stretch at;
  int body; // where a function's starts; else its end
} TopLevel;

typedef struct Declarations {
  LIST(TopLevel) entries;
  Map types, objects; // from a name to an IntList of entries
} Declarations;

static void note_name(ft_unit *u, Map *names, CXCursor cursor) {
  const char *name = cursor_word(u, cursor);
  if (!map_get_string(names, name))
    map_put_string(u->arena, names, name, NEW(u->arena, IntList));
  IntList *entries = map_get_string(names, name);
  PUSH(u->arena, *entries, u->index->entries.count - 1);
}

static void note_types(ft_unit *u, CXCursor cursor) {
  bool is_tag = cursor.kind == CXCursor_StructDecl || cursor.kind == CXCursor_UnionDecl ||
                cursor.kind == CXCursor_EnumDecl;
  if (!is_tag && cursor.kind != CXCursor_TypedefDecl && cursor.kind != CXCursor_EnumConstantDecl)
    return;
  if (!is_among(cursor_word(u, cursor), "struct union enum") &&
      (!is_tag || clang_isCursorDefinition(cursor)))
    note_name(u, &u->index->types, cursor);
  EACH (child, is_tag ? cursor_children(&u->clang, cursor) : (CursorList){0})
    note_types(u, child);
}

static TopLevel entry_from(ft_unit *u, int begin, CXCursor cursor) {
  Stretch own = cursor_stretch(cursor);
  if (cursor.kind == CXCursor_FunctionDecl && clang_isCursorDefinition(cursor))
    return (TopLevel){{begin, own.end}, find_outside_brackets(u->text, own.begin, '{')};
  int end = find_outside_brackets(u->text, own.begin, ';');
  end += u->text[end] != '\0';
  return (TopLevel){{begin, end}, end};
}

static Declarations *declarations_of(ft_unit *u) {
  if (u->index)
    return u->index;
  Declarations *index = u->index = NEW(u->arena, Declarations);
  int end = 0;
  EACH (cursor, cursor_children(&u->clang, clang_getTranslationUnitCursor(u->clang.parsed))) {
    if (cursor_stretch(cursor).begin >= end) {
      PUSH(u->arena, index->entries, entry_from(u, token_at(u->text, end).begin, cursor));
      end = LAST(index->entries).at.end;
    }
    if (cursor.kind == CXCursor_FunctionDecl || cursor.kind == CXCursor_VarDecl)
      note_name(u, &index->objects, cursor);
    else
      note_types(u, cursor);
  }
  return index;
}

static IntList entries_named(Map *names, const char *name) {
  IntList *entries = map_get_string(names, name);
  return entries ? *entries : (IntList){0};
}

// Whether it is an attribute `optimize` that takes away no freedom that a kernel uses.
static bool only_allows_more(const char *text, Stretch attribute) {
  Stretch token = token_at(text, attribute.end);
  if (!token_is_among(text, attribute, "optimize __optimize__") || !token_is(text, token, "("))
    return false;
  do
    token = token_at(text, token.end);
  while (token_is_among(text, token,
                        ", \"Ofast\" \"fast-math\" \"unroll-loops\" \"tree-vectorize\" "
                        "\"no-finite-math-only\""));
  return token_is(text, token, ")");
}

const char *declared_with(ft_unit *u, const char *name, const char *words) {
  Declarations *index = declarations_of(u);
  EACH (i, entries_named(&index->objects, name)) {
    TopLevel entry = index->entries.at[i];
    Stretch previous = {0};
    EACH_TOKEN(token, u->text, ((Stretch){entry.at.begin, entry.body})) {
      // An attribute follows a bracket or a comma, and the name of a parameter does not.
      if (token_is_among(u->text, token, words) && !only_allows_more(u->text, token) &&
          (!previous.end || token_is_among(u->text, previous, "( , :")))
        return stretch_text(u->arena, u->text, token);
      previous = token;
    }
  }
  return NULL;
}

// Any word that some type is named by counts, since a definition too many does no harm.
static void mark_needed(ft_unit *u, const char *text, Stretch at, bool *needed) {
  EACH_TOKEN(token, text, at) {
    if (!token_is_word(text, token))
      continue;
    if (token_is_among(text, token,
                       "scalar_storage_order __scalar_storage_order__ may_alias "
                       "__may_alias__ ms_struct gcc_struct"))
      refuse_at(u, text == u->text ? token.begin : 0,
                format(u->arena, "one of its types has the attribute `%s`",
                       stretch_text(u->arena, text, token)));
    EACH (i, entries_named(&u->index->types, stretch_text(u->arena, text, token))) {
      if (needed[i])
        continue;
      needed[i] = true;
      mark_needed(u, u->text, u->index->entries.at[i].at, needed);
    }
  }
}

// Every `#pragma pack` is kept, in its place among the types.
const char *types_needed_by(ft_unit *u, const char *code) {
  Declarations *index = declarations_of(u);
  bool *needed = NEW_ARRAY(u->arena, bool, index->entries.count);
  mark_needed(u, code, (Stretch){0, (int)strlen(code)}, needed);
  Text t = {u->arena};
  int next = 0;
  for (int i = 0; i < index->entries.count; i++) {
    Stretch previous = {0};
    if (needed[i])
      text_printf(&t, "#line %s\n",
                  listing_line(u->arena, &u->listing, index->entries.at[i].at.begin));
    EACH_TOKEN(token, u->text, needed[i] ? index->entries.at[i].at : (Stretch){0}) {
      for (int end = directives_before(&u->listing, token.begin); next < end; next++)
        if (is_pack_pragma(&u->listing.directives.at[next]))
          text_printf(&t, "\n#pragma %s\n", u->listing.directives.at[next].pragma);
      text_printf(&t, "%s%.*s", previous.end && previous.end < token.begin ? " " : "",
                  token.end - token.begin, u->text + token.begin);
      previous = token;
    }
    text_add(&t, needed[i] ? "\n" : "");
  }
  return text_string(&t);
}
