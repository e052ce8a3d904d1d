// A copy on top of tiles in time has bounds of hundreds of operations, and each version of its
// loops would repeat them. So a trip starts by giving a name to each very long integer expression
// that it leaves unchanged. Those cannot fault, so it does not matter whether they are needed.
#include "lower/passes/passes.h"

// Tiles of triangles stay well below this, so their bounds remain for later passes to compare.
enum { MOST_OPERATIONS = 60, MOST_NAMES = 64 };

typedef struct {
  Map declared; // inside the loop
  Expr *found;
} LongSearch;

// Counts no further than `most`.
static int operations_in(Expr *e, int most) {
  int count = e->args.count > 0;
  EACH (arg, e->args)
    count += count < most ? operations_in(arg, most - count) : 0;
  return count;
}

static Expr *longest_fixed_part(const LongSearch *search, Expr *e) {
  if (operations_in(e, MOST_OPERATIONS / 4) < MOST_OPERATIONS / 4)
    return NULL;
  if (e->type == FT_I64 && expr_is_speculable(e) && !expr_uses_any(e, &search->declared))
    return e;
  Expr *part = NULL;
  EACH (arg, e->args)
    part = part ? part : longest_fixed_part(search, arg);
  return part;
}

static bool find_long(void *data, Expr *e) {
  LongSearch *search = data;
  if (!search->found && operations_in(e, MOST_OPERATIONS) >= MOST_OPERATIONS)
    search->found = longest_fixed_part(search, e);
  return false;
}

static StmtList with_names(Arena *a, Tag *tag, LongSearch *search, StmtList body, int names) {
  search->found = NULL;
  walk_stmts(&(Walker){.expr = find_long, .data = search}, body);
  Expr *e = search->found;
  if (!e || names == MOST_NAMES)
    return body;
  Var *name = var_iterator(a, "bound");
  body = stmts_replace_exprs(a, body, EXPRS(e), EXPRS(expr_symbol(a, name)));
  return stmt_list(a, stmt_let(a, tag, name, e, with_names(a, tag, search, body, names + 1)));
}

static void name_in_loop(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  if (s->marks.vector_width) {
    PUSH(a, *out, s);
    return;
  }
  if (s->kind == FT_STMT_FOR && stmts_contain_kind(s->body, FT_STMT_FOR)) {
    LongSearch search = {0};
    note_changing(a, &search.declared, s->body);
    s = stmt_with_body(a, s, with_names(a, s->tag, &search, s->body, 0));
  }
  PUSH(a, *out, rewrite_parts(r, s));
}

StmtList name_long_integers(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, p, .stmt = name_in_loop}, list);
}
