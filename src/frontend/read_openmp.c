// Statements under OpenMP's pragmas. A kernel computes what a team of one thread would.
//
// `private` and `firstprivate` give a statement copies of variables, so what it assigns is lost
// afterwards. Here each copy is a variable of its own, in a block around the statement.
#include "frontend/reader.h"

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

// A parameter that is declared as an array is a pointer, whose extents belong to the entry.
static bool is_copied(const Privates *p, Decl *decl) {
  bool is_array_parameter = decl->cursor.kind == CXCursor_ParmDecl && decl->type->kind == C_ARRAY;
  return (pragma_lists(p->pragma, "private", decl->name) || starts_as_original(p, decl)) &&
         !pragma_lists(p->pragma, "lastprivate", decl->name) && !CONTAINS(p->inner, decl) &&
         !is_array_parameter;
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
  PUSH(a, p->copies,
       (Copy){decl, MAKE(a, Decl, decl->name, decl->type, decl->cursor, decl->extents)});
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

static Node *read_with_privates(Reader *r, CXCursor cursor, const char *pragma) {
  Privates p = {r->privates, pragma};
  r->privates = &p;
  Node *statement = read_plain(r, cursor);
  r->privates = p.outer;
  if (!p.copies.count)
    return statement;
  Node *block = node_new(r, NODE_BLOCK, cursor);
  block->holds_privates = true;
  EACH (copy, p.copies)
    node_add(r, block, declare_copy(r, &p, copy));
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

// One thread would leave work undone if the threads divide it by their numbers, and do not ask how
// many they are.
Node *read_under_openmp(Reader *r, CXCursor cursor, const char *pragma) {
  Node *node = read_with_privates(r, cursor, pragma);
  if (pragma_has(pragma, "parallel") && !shares_loop(node) && calls(node, "omp_get_thread_num") &&
      !calls(node, "omp_get_num_threads"))
    return node_unsupported(r, cursor,
                            "this region counts on having several threads; write a `for` over "
                            "them, or ask `omp_get_num_threads` how many there are");
  return node;
}
