// What the rest of a file does with a static variable of the kernel's.
#include "frontend/annotations.h"
#include "frontend/unit.h"

// How the value of an expression is used.
typedef enum {
  USE_ANY,
  USE_READ,
  USE_INDEXED // it is subscripted, and that element is only read
} Use;

// A mention of a declaration, from inside a declaration of the file.
typedef struct {
  const void *user;
  bool may_change;
} Mention;
typedef LIST(Mention) MentionList;

static bool is_array(CXCursor cursor) {
  CXType type = clang_getCanonicalType(clang_getCursorType(cursor));
  return clang_getArrayElementType(type).kind != CXType_Invalid;
}

// An unexposed expression is an implicit conversion: an array decays, and all else is read.
static Use use_of_child(CXCursor parent, Use use, CXCursor child) {
  switch (parent.kind) {
  case CXCursor_UnexposedExpr: return !is_array(child) || use == USE_INDEXED ? USE_READ : USE_ANY;
  case CXCursor_ArraySubscriptExpr: return use == USE_ANY ? USE_ANY : USE_INDEXED;
  case CXCursor_MemberRefExpr: return use == USE_ANY ? USE_ANY : USE_READ;
  case CXCursor_ParenExpr: return use;
  case CXCursor_UnaryExpr: return USE_READ; // sizeof
  default: return USE_ANY;
  }
}

static void note_mention(Unit *u, CXCursor name, Mention mention) {
  const void *named = cursor_identity(clang_getCursorReferenced(name));
  MentionList *list = map_get(&u->mentions, named);
  if (!list)
    map_put(u->arena, &u->mentions, named, list = NEW(u->arena, MentionList));
  if (list->count && LAST(*list).user == mention.user)
    LAST(*list).may_change |= mention.may_change;
  else
    PUSH(u->arena, *list, mention);
}

// The tree does not show what these attributes name.
static void note_hidden_mention(Unit *u, CXCursor declaration) {
  bool is_alias = cursor_has_attribute(u, declaration, "alias");
  u->hides_variable |= is_alias && declaration.kind == CXCursor_VarDecl;
  u->hides_mention |= is_alias || cursor_has_attribute(u, declaration, "cleanup");
}

static void note_mentions(Unit *u, CXCursor declaration) {
  typedef struct {
    CXCursor cursor;
    Use use;
  } Pending;
  LIST(Pending) stack = {0};
  PUSH(u->arena, stack, (Pending){declaration});
  while (stack.count) {
    Pending at = stack.at[--stack.count];
    if (clang_isDeclaration(at.cursor.kind))
      note_hidden_mention(u, at.cursor);
    if (at.cursor.kind == CXCursor_DeclRefExpr)
      note_mention(u, at.cursor, (Mention){cursor_identity(declaration), at.use == USE_ANY});
    EACH (child, cursor_children(u, at.cursor))
      PUSH(u->arena, stack, (Pending){child, use_of_child(at.cursor, at.use, child)});
  }
}

// It runs although nothing in the file calls it.
static bool is_called_from_outside(Unit *u, CXCursor function) {
  return clang_getCursorLinkage(function) != CXLinkage_Internal ||
         cursor_has_attribute(u, function, "constructor") ||
         cursor_has_attribute(u, function, "destructor") ||
         cursor_has_attribute(u, function, "used");
}

static MentionList mentions_of(Unit *u, const void *declaration) {
  if (!u->mentions.count)
    EACH (cursor, cursor_children(u, clang_getTranslationUnitCursor(u->parsed))) {
      if (cursor.kind == CXCursor_FunctionDecl)
        map_put(u->arena, &u->static_functions, cursor_identity(cursor),
                is_called_from_outside(u, cursor) ? NULL : u);
      if (!clang_Location_isInSystemHeader(clang_getCursorLocation(cursor)))
        note_mentions(u, cursor);
    }
  MentionList *list = map_get(&u->mentions, declaration);
  return list ? *list : (MentionList){0};
}

bool is_never_changed(Unit *u, CXCursor variable) {
  EACH (mention, mentions_of(u, cursor_identity(variable)))
    if (mention.may_change)
      return false;
  return !u->hides_variable;
}

static bool only_kernel_reaches(Unit *u, const void *declaration, const void *kernel, Map *seen) {
  map_put(u->arena, seen, declaration, u);
  EACH (mention, mentions_of(u, declaration))
    if (mention.user != kernel && !map_get(seen, mention.user) &&
        (u->hides_mention || !map_get(&u->static_functions, mention.user) ||
         !only_kernel_reaches(u, mention.user, kernel, seen)))
      return false;
  return true;
}

bool is_kernels_alone(Unit *u, CXCursor variable) {
  return only_kernel_reaches(u, cursor_identity(variable), cursor_identity(u->kernel), &(Map){0}) &&
         !u->hides_variable;
}
