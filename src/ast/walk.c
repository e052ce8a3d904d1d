#include "ast/walk.h"
#include "support/map.h"

void walk_expr(const Walker *w, Expr *e) {
  if (e && (!w->expr || w->expr(w->data, e)))
    EACH (arg, e->args)
      walk_expr(w, arg);
}

void walk_own_exprs(const Walker *w, Stmt *s) {
  EACH (e, s->index)
    walk_expr(w, e);
  EACH (e, EXPRS(s->value, s->cond, s->begin, s->end))
    walk_expr(w, e);
}

void walk_stmt(const Walker *w, Stmt *s) {
  if (w->stmt && !w->stmt(w->data, s))
    return;
  if (w->expr)
    walk_own_exprs(w, s);
  walk_stmts(w, s->body);
  walk_stmts(w, s->orelse);
  if (w->leave)
    w->leave(w->data, s);
}

void walk_stmts(const Walker *w, StmtList list) {
  EACH (s, list)
    walk_stmt(w, s);
}

static void flatten(Arena *a, StmtList list, StmtList *out) {
  EACH (s, list) {
    PUSH(a, *out, s);
    flatten(a, s->body, out);
    flatten(a, s->orelse, out);
  }
}

StmtList stmts_flatten(Arena *a, StmtList list) {
  StmtList all = {0};
  flatten(a, list, &all);
  return all;
}

typedef bool Predicate(Stmt *s, const void *data);

// The first statement in preorder that passes the test.
static Stmt *find(StmtList list, Predicate *test, const void *data) {
  EACH (s, list) {
    Stmt *found = s;
    if (test(s, data) || (found = find(s->body, test, data)) ||
        (found = find(s->orelse, test, data)))
      return found;
  }
  return NULL;
}

// Fills `path` from `depth` on, and returns its whole length; 0 if the ID is not in the list.
static int trace(StmtList list, int id, Stmt **path, int depth) {
  EACH (s, list) {
    path[depth] = s;
    int length = depth + 1;
    if (s->tag->id == id || (length = trace(s->body, id, path, depth + 1)) ||
        (length = trace(s->orelse, id, path, depth + 1)))
      return length;
  }
  return 0;
}

StmtList stmt_path(Arena *a, Stmt *root, int id) {
  Stmt **path = NEW_ARRAY(a, Stmt *, root->depth);
  return (StmtList){path, trace(STMTS(root), id, path, 0), 0};
}

static bool has_id(Stmt *s, const void *id) {
  return s->tag->id == *(const int *)id;
}

Stmt *stmt_find(Stmt *root, int id) {
  return find(STMTS(root), has_id, &id);
}

StmtList stmt_siblings(Stmt *parent, Stmt *child) {
  return CONTAINS(parent->orelse, child) ? parent->orelse : parent->body;
}

static bool declares(Stmt *s, const void *var) {
  return s->var && s->var == var && !stmt_is_write(s);
}

Stmt *stmt_find_def(Stmt *root, Var *var) {
  return find(STMTS(root), declares, var);
}

static bool has_kind(Stmt *s, const void *kind) {
  return s->kind == *(const ft_stmt_kind *)kind;
}

bool stmts_contain_kind(StmtList list, ft_stmt_kind kind) {
  return find(list, has_kind, &kind);
}

// The inlined calls that have been entered, innermost first.
typedef struct Entered {
  CallSite *call;
  const struct Entered *outer;
} Entered;

static bool has_entered(const Entered *entered, CallSite *call) {
  return entered && (entered->call == call || has_entered(entered->outer, call));
}

static bool jumps_out(StmtList list, bool in_loop, const Entered *entered) {
  EACH (s, list) {
    if (s->kind == FT_STMT_RETURN ? !has_entered(entered, s->exits) : stmt_is_jump(s) && !in_loop)
      return true;
    const Entered *inner = s->exits ? &(Entered){s->exits, entered} : entered;
    bool looping = in_loop || stmt_is_loop(s);
    if (jumps_out(s->body, looping, inner) || jumps_out(s->orelse, looping, inner))
      return true;
  }
  return false;
}

bool stmts_jump_out(StmtList list) {
  return jumps_out(list, false, NULL);
}

static bool has_effect(Stmt *s, const void *unused) {
  (void)unused;
  return s->kind == FT_STMT_ASSERT ||
         (s->value && s->value->kind == EXPR_CALL && !s->value->callee->pure);
}

bool stmts_have_effects(StmtList list) {
  return find(list, has_effect, NULL);
}

// Every mention of a variable is one or more of these.
enum { READS = 1, WRITES = 2, NAMES = 4, DECLARES = 8 };

typedef struct {
  void (*note)(void *data, Var *var, unsigned how);
  void *data;
} Mentions;

static bool mention_in_stmt(void *data, Stmt *s) {
  Mentions *m = data;
  if (stmt_is_write(s))
    m->note(m->data, s->var, s->kind == FT_STMT_STORE ? WRITES : READS | WRITES);
  else if (s->var)
    m->note(m->data, s->var, DECLARES);
  return true;
}

static bool mention_in_expr(void *data, Expr *e) {
  Mentions *m = data;
  if (e->kind == EXPR_SYMBOL || e->kind == EXPR_ADDRESS)
    m->note(m->data, e->var, NAMES);
  else if (e->kind == EXPR_LOAD)
    m->note(m->data, e->var, READS);
  if (e->kind == EXPR_CALL)
    EACH (arg, e->args)
      if (arg->kind == EXPR_ADDRESS)
        m->note(m->data, arg->var, e->callee->pure ? READS : READS | WRITES);
  return true;
}

static void each_mention(StmtList list, Mentions m) {
  walk_stmts(&(Walker){mention_in_stmt, mention_in_expr, .data = &m}, list);
}

typedef struct {
  Var *var;
  unsigned how;
} Usage;

static void note_usage(void *data, Var *var, unsigned how) {
  Usage *usage = data;
  if (var == usage->var)
    usage->how |= how;
}

static unsigned usage_of(StmtList list, Var *var) {
  Usage usage = {var};
  each_mention(list, (Mentions){note_usage, &usage});
  return usage.how;
}

bool stmts_use(StmtList list, Var *var) {
  return usage_of(list, var) & ~DECLARES;
}

bool stmts_read(StmtList list, Var *var) {
  bool is_symbol = var->kind == VAR_PARAM || var->kind == VAR_ITERATOR;
  return usage_of(list, var) & (is_symbol ? NAMES : READS);
}

bool stmts_write(StmtList list, Var *var) {
  return usage_of(list, var) & WRITES;
}

bool stmts_change(StmtList list, Expr *e) {
  if (!e)
    return false;
  EACH (arg, e->args)
    if (stmts_change(list, arg))
      return true;
  return (e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && stmts_write(list, e->var);
}

typedef struct {
  Arena *arena;
  unsigned wanted, barring;
  Map seen;
  VarList vars;
} Collector;

static void collect(void *data, Var *var, unsigned how) {
  Collector *c = data;
  if (!(how & (c->wanted | c->barring)) || map_get(&c->seen, var))
    return;
  map_put(c->arena, &c->seen, var, var);
  if (how & c->wanted)
    PUSH(c->arena, c->vars, var);
}

static VarList vars_mentioned(Arena *a, StmtList list, unsigned wanted, unsigned barring) {
  Collector c = {a, wanted, barring};
  each_mention(list, (Mentions){collect, &c});
  return c.vars;
}

VarList vars_read(Arena *a, StmtList list) {
  return vars_mentioned(a, list, READS, 0);
}

VarList vars_written(Arena *a, StmtList list) {
  return vars_mentioned(a, list, WRITES, 0);
}

VarList vars_free(Arena *a, StmtList list) {
  return vars_mentioned(a, list, READS | WRITES | NAMES, DECLARES);
}

bool expr_uses_loops(Expr *e, StmtList loops) {
  EACH (loop, loops)
    if (expr_uses(e, loop->var))
      return true;
  return false;
}

bool stmts_hold(StmtList list, int id) {
  EACH (s, list)
    if (stmt_find(s, id))
      return true;
  return false;
}
