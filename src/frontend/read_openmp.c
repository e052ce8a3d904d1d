// Statements under OpenMP's pragmas. A kernel computes what they would without those.
//
// `private` and `firstprivate` give a statement copies of variables, so what it assigns is lost
// afterwards. Here each copy is a variable of its own, in a block around the statement.
#include "frontend/prelude.h"
#include "frontend/reader.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Decl *original, *copy;
} Copy;

struct Privates {
  Privates *outer;
  const char *pragma;
  DeclList inner; // that the statement itself declares
  LIST(Copy) copies;
};

void note_declared(Reader *r, Decl *decl) {
  for (Privates *p = r->privates; p; p = p->outer)
    PUSH(r->unit->arena, p->inner, decl);
}

static bool starts_as_original(const Privates *p, const Decl *decl) {
  return pragma_lists(p->pragma, "firstprivate", decl->name);
}

static bool is_copied(const Privates *p, Decl *decl) {
  return (pragma_lists(p->pragma, "private", decl->name) || starts_as_original(p, decl)) &&
         !pragma_lists(p->pragma, "lastprivate", decl->name) && !CONTAINS(p->inner, decl);
}

static Decl *copy_in(Arena *a, Privates *p, Decl *decl) {
  if (!p)
    return decl;
  decl = copy_in(a, p->outer, decl);
  EACH (known, p->copies)
    if (known.original == decl)
      return known.copy;
  if (!is_copied(p, decl))
    return decl;
  bool is_parameter = decl->cursor.kind == CXCursor_ParmDecl;
  PUSH(a, p->copies,
       (Copy){decl,
              MAKE(a, Decl, decl->name, is_parameter ? ctype_decayed(a, decl->type) : decl->type,
                   decl->cursor, decl->extents)});
  return LAST(p->copies).copy;
}

Decl *use_variable(Reader *r, Decl *decl) {
  decl = copy_in(r->unit->arena, r->privates, decl);
  decl->is_used = true;
  return decl;
}

static Node *declare_copy(Reader *r, const Privates *p, Copy copy) {
  copy.original->has_private_copy = true;
  if (starts_as_original(p, copy.original)) {
    copy.copy->initializer = node_new(r, NODE_NAME, copy.original->cursor);
    copy.copy->initializer->decl = copy.original;
    copy.original->is_used = true;
    copy.original->is_address_taken |= copy.original->type->kind == C_ARRAY;
  }
  return node_declaring(r, copy.copy);
}

// The copy's extents are evaluated anew.
static bool may_have_changed(Node *node) {
  EACH (part, node ? node->parts : (NodeList){0})
    if (may_have_changed(part))
      return true;
  return node && (node->has_effects || (node->kind == NODE_NAME && node->decl->is_assigned));
}

static Node *read_with_privates(Reader *r, CXCursor cursor, const char *pragma) {
  Privates p = {r->privates, pragma};
  r->privates = &p;
  Node *statement = read_plain(r, cursor);
  r->privates = p.outer;
  if (!p.copies.count)
    return statement;
  Node *block = node_new(r, NODE_BLOCK, cursor);
  block->holds_privates = true;
  EACH (copy, p.copies) {
    EACH (extent, copy.copy->extents)
      if (may_have_changed(extent))
        return node_unsupported(r, cursor,
                                "the size of a private array may have changed since its "
                                "declaration; declare it in the loop");
    node_add(r, block, declare_copy(r, &p, copy));
  }
  return node_add(r, block, statement);
}

static bool calls(Node *node, const char *name) {
  Function *f = node ? node->function : NULL;
  if (f && (!strcmp(f->name, name) || calls(f->body, name)))
    return true;
  EACH (part, node ? node->parts : (NodeList){0})
    if (calls(part, name))
      return true;
  return false;
}

static bool shares_loop(Node *node) {
  EACH (part, node ? node->parts : (NodeList){0})
    if (shares_loop(part))
      return true;
  return node && node->wants_threads;
}

// One thread would leave work undone if the threads do not ask how many they are.
static bool counts_on_threads(const char *pragma, Node *node) {
  if (!pragma_has(pragma, "parallel") || calls(node, "omp_get_num_threads"))
    return false;
  bool is_shared = shares_loop(node) || pragma_has(pragma, "sections");
  bool is_fixed = pragma_has(pragma, "num_threads"), asks_which = calls(node, "omp_get_thread_num");
  return is_shared ? is_fixed && asks_which : is_fixed || asks_which;
}

// The first word outside brackets that makes copies of another kind, or is not known; else null.
static const char *unknown_word(Arena *a, const char *pragma) {
  static const char known[] = "pragma _Pragma omp parallel for simd atomic critical barrier single "
                              "master masked sections section "
                              "ordered flush nowait read write update capture seq_cst relaxed "
                              "schedule collapse private firstprivate "
                              "lastprivate shared reduction num_threads if proc_bind aligned "
                              "safelen simdlen default order nontemporal";
  int depth = 0;
  for (const char *at = pragma; *at; at = skip_token(at)) {
    depth += (*at == '(') - (*at == ')');
    const char *word = arena_substring(a, at, depth ? 0 : identifier_length(at));
    if (*word && !pragma_has(known, word))
      return word;
  }
  bool copies_all =
      pragma_lists(pragma, "default", "private") || pragma_lists(pragma, "default", "firstprivate");
  return copies_all ? "default" : NULL;
}

// The iterators of the loops that threads share are private without being listed.
static const char *with_iterators(Unit *u, const char *pragma, CXCursor loop) {
  const char *collapse = strstr(pragma, "collapse");
  long count = collapse ? strtol(collapse + strcspn(collapse, "123456789)"), NULL, 10) : 1;
  if (!pragma_has(pragma, "for") || pragma_has(pragma, "simd"))
    return pragma;
  for (CursorList parts; count > 0 && (parts = cursor_children(u, loop)).count;
       loop = LAST(parts)) {
    count -= loop.kind == CXCursor_ForStmt;
    if (loop.kind == CXCursor_ForStmt && parts.at[0].kind == CXCursor_BinaryOperator)
      pragma =
          format(u->arena, "%s private(%s)", pragma,
                 unit_string(u, clang_getCursorSpelling(cursor_children(u, parts.at[0]).at[0])));
  }
  return pragma;
}

Node *read_with_openmp(Reader *r, CXCursor cursor) {
  Arena *a = r->unit->arena;
  Pragmas found = openmp_pragma_over(r->unit, cursor);
  // All the statements of a macro have its place.
  if (!found.certain || found.place == r->last_pragma)
    return read_plain(r, cursor);
  r->last_pragma = found.place;
  const char *word = unknown_word(a, found.certain);
  if (word)
    return node_unsupported(
        r, cursor,
        format(a, "a kernel cannot follow OpenMP's `%s`; remove that, or -fopenmp", word));
  Node *node = read_with_privates(r, cursor, with_iterators(r->unit, found.certain, cursor));
  if (!counts_on_threads(found.certain, node))
    return node;
  return node_unsupported(r, cursor,
                          "this region counts on having several threads; write a `for` over "
                          "them, or ask `omp_get_num_threads` how many there are");
}
