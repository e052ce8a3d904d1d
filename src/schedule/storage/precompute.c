// precompute(L, var): an expression that each trip of L computes alike is computed once, ahead of
// L, into a local with a dimension for each inner loop that it follows.
//
//     for i: for j: y[i] += (q[j] & 15) * x[i][j]
//  => for j: t[j] = q[j] & 15;  for i: for j: y[i] += t[j] * x[i][j]
//
// L changes nothing that the expression reads, so the values are the same. The loops that it does
// not follow are held at their first trips, so it is evaluated only where it was before.
#include "analysis/proof.h"
#include "arith/narrow.h"
#include "ast/invariant.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/storage/variable.h"
#include "support/number.h"

#include <ft/variables.h>

enum { DEEPEST_SCALAR = 16 };
static const Type stored_types[] = {FT_VOID, FT_I8, FT_U8, FT_I16, FT_U16, FT_BF16};

typedef struct {
  Step *step;
  Arena *arena;
  Stmt *loop;
  Map changing; // L's iterator, and the memory that L declares or writes
  Map scalars;  // the values of those that L sets once, and alike in each trip
  Stmt *user;   // with those values put in
  Expr *value;
  StmtList path, followed; // from L down to the user, and the loops among those that it follows
} Hoist;

static bool is_same_in_each_trip(const Hoist *h, Expr *e) {
  EACH (arg, e->args)
    if (!is_same_in_each_trip(h, arg))
      return false;
  return e->kind != EXPR_ADDRESS && (e->kind == EXPR_OP || !expr_uses_any(e, &h->changing));
}

// The first of the largest, among the operands that are always evaluated; or null.
static Expr *find_value(const Hoist *h, Expr *e, Var *var) {
  if (!expr_uses(e, var))
    return NULL;
  if (e->type != FT_BOOL && type_is_number(e->type) && is_same_in_each_trip(h, e))
    return e;
  bool is_lazy = expr_is_op(e, FT_OP_SELECT) || expr_is_op(e, FT_OP_AND) || expr_is_op(e, FT_OP_OR);
  Expr *found = NULL;
  for (int i = 0; !found && i < (is_lazy ? 1 : e->args.count); i++)
    found = find_value(h, e->args.at[i], var);
  return found;
}

static Expr *scalar_value(const Rewriter *r, Expr *e) {
  Expr *value = e->kind == EXPR_LOAD ? map_get(r->data, e->var) : NULL;
  return value ? value : e;
}

static bool is_only_write(const Hoist *h, Stmt *write) {
  EACH (use, uses_of(h->step->scratch, h->loop->body, write->var))
    if (!use.load && use.stmt != write)
      return false;
  return write->kind == FT_STMT_STORE && !write->var->rank;
}

// A scalar is followed if it is set beside its declaration.
static void search_list(Hoist *h, StmtList list, Var *var) {
  EACH (s, list) {
    if (h->value)
      return;
    search_list(h, s->body, var);
    search_list(h, s->orelse, var);
    if (!stmt_is_write(s))
      continue;
    struct ft_stmt user = *s;
    user.value = rewrite_expr(&(Rewriter){h->arena, &h->scalars, scalar_value}, s->value);
    if (stmts_declare(list, s->var) && is_only_write(h, s) && is_same_in_each_trip(h, user.value) &&
        user.value->depth <= DEEPEST_SCALAR)
      map_put(h->step->scratch, &h->scalars, s->var, user.value);
    else if ((h->value = find_value(h, user.value, var)))
      h->user = stmt_new(h->arena, user);
  }
}

static void find_user(Hoist *h, Var *var) {
  Step *step = h->step;
  StmtList all = stmts_flatten(step->scratch, STMTS(h->loop));
  EACH (s, all) {
    if (stmt_is_jump(s) || s->kind == FT_STMT_WHILE || s->kind == FT_STMT_MATMUL)
      refuse(step, FT_UNSUPPORTED, s, "`%s` holds a <%s>", step_name(step, h->loop),
             ft_stmt_kind_name(s->kind));
    if (s == h->loop || (s->var && s->kind != FT_STMT_FOR))
      map_put(step->scratch, &h->changing, s->var, s);
  }
  if (stmts_have_effects(h->loop->body))
    refuse(step, FT_UNSUPPORTED, h->loop, "`%s` holds an assertion or an impure call",
           step_name(step, h->loop));
  search_list(h, h->loop->body, var);
  if (!h->value)
    refuse(step, FT_INVALID, h->loop, "the trips of `%s` compute no value alike from `%s`",
           step_name(step, h->loop), var->name);
  h->path = stmt_path(step->scratch, h->loop, h->user->tag->id);
}

// From the inside, since a loop whose bounds follow another makes the value follow that one too.
static void find_followed(Hoist *h) {
  Step *step = h->step;
  StmtList inner = {0};
  for (int k = h->path.count - 2; k >= 0; k--) {
    Stmt *s = h->path.at[k];
    EACH (e, EXPRS(s->cond, s->begin, s->end))
      if (e && (!expr_is_harmless(h->arena, e) || stmts_change(h->loop->body, e)))
        refuse(step, FT_UNPROVED, s, "whether `%s` runs is not known ahead of `%s`",
               step_name(step, h->user), step_name(step, h->loop));
    bool follows = s->kind == FT_STMT_FOR && expr_uses(h->value, s->var);
    EACH (loop, inner)
      follows |= s->kind == FT_STMT_FOR && bounds_use(loop, s->var);
    if (follows && !k)
      refuse(step, FT_UNSUPPORTED, s, "the bounds of the loops inside `%s` change with it",
             step_name(step, s));
    if (follows)
      PUSH(step->scratch, inner, s);
  }
  while (inner.count)
    PUSH(step->scratch, h->followed, inner.at[--inner.count]);
}

// The conditions under which the user runs, with the loops that it does not follow at their first
// trips. They must hold wherever it runs at all, or a cell would be left unset.
static ExprList find_guards(const Hoist *h) {
  Arena *a = h->arena;
  VarList held = {0};
  ExprList firsts = {0}, guards = {0};
  for (int k = 0; k + 1 < h->path.count; k++) {
    Stmt *s = h->path.at[k];
    if (s->kind == FT_STMT_BLOCK || CONTAINS(h->followed, s))
      continue;
    Expr *runs = s->kind == FT_STMT_FOR                 ? loop_makes_a_trip(a, s)
                 : CONTAINS(s->body, h->path.at[k + 1]) ? s->cond
                                                        : expr_not(a, s->cond);
    Expr *guard = expr_substitute_all(a, runs, held, firsts);
    if (!expr_equal(guard, runs) && !prove(h->step->scratch, h->step->func, LAST(h->path), guard))
      refuse(h->step, FT_UNPROVED, s, "`%s` may run in a later trip and not in the first",
             step_name(h->step, h->user));
    guard = simplify_expr(a, step_facts(h->step, h->loop), guard);
    if (!expr_is(guard, 1))
      PUSH(a, guards, guard);
    if (s->kind != FT_STMT_FOR)
      continue;
    Expr *first = expr_substitute_all(a, s->begin, held, firsts);
    PUSH(a, firsts, first);
    PUSH(a, held, s->var);
  }
  return guards;
}

static Expr *extent_for(const Hoist *h, Stmt *loop) {
  enum { LARGEST_CONSTANT = 4096 }; // a larger bound is likelier to come from a type
  Arena *a = h->arena;
  int64_t most = loop_max_trips(a, step_facts(h->step, loop), loop);
  if (most <= LARGEST_CONSTANT)
    return expr_int(a, max64(most, 0));
  EACH (bound, least_of(a, loop_trips(a, loop)))
    if (is_invariant_in(a, STMTS(h->loop), bound))
      return expr_max(a, bound, expr_int(a, 0));
  refuse(h->step, FT_UNPROVED, loop, "the trips of `%s` have no bound that is known before `%s`",
         step_name(h->step, loop), step_name(h->step, h->loop));
}

// How many of the followed loops must stand outside the guard.
static int level_of(const Hoist *h, Expr *guard) {
  int level = h->followed.count;
  while (level && !expr_uses(guard, h->followed.at[level - 1]->var))
    level--;
  return level;
}

// Its loops are labelled as those of a cache, and so they follow changes of the layout.
static StmtList fill_nest(const Hoist *h, Stmt *def, Expr *stored) {
  Arena *a = h->arena;
  Tags *tags = &h->step->tags;
  ExprList guards = find_guards(h), index = {0};
  for (int d = 0; d < h->followed.count; d++)
    PUSH(a, index, expr_symbol(a, var_iterator(a, format(a, "d%d", d))));
  StmtList nest = stmt_list(a, stmt_store(a, tag_hidden(tags, def->tag), def->var, index, stored));
  for (int d = h->followed.count - 1;; d--) {
    EACH (guard, guards)
      if (level_of(h, guard) == d + 1)
        nest = stmts_guarded(tags, def->tag, guard, nest);
    if (d < 0)
      return simplify_exprs_in(a, step_facts(h->step, h->loop), nest);
    Stmt *loop = h->followed.at[d];
    nest = stmt_list(
        a, stmt_for(a, tag_derive(tags, format(a, "cache.fill.%d", d), def->tag, NULL),
                    index.at[d]->var, expr_int(a, 0), loop_trips(a, loop),
                    stmts_substitute(a, nest, loop->var, loop_value(a, loop, index.at[d]))));
  }
}

static Expr *with_load(Arena *a, Expr *e, Expr *value, Expr *load) {
  if (expr_equal(e, value))
    return load;
  ExprList args = LIST_COPY(a, e->args);
  for (int i = 0; i < args.count; i++)
    args.at[i] = with_load(a, args.at[i], value, load);
  return args.count ? expr_with_args(a, e, args) : e;
}

static bool holds_every_value(Type type, Expr *e) {
  if (type == FT_BF16)
    return upper_half(e) ||
           (expr_is_op(e, FT_OP_CAST) && e->type == FT_F32 && e->args.at[0]->type == FT_BF16);
  return type && type_is_integer(e->type) && range_fits(data_range(e), type);
}

static void precompute(Step *step) {
  Arena *a = step->arena;
  Hoist h = {step, a, step->args[0].stmt};
  Var *var = step->args[1].var;
  find_user(&h, var);
  find_followed(&h);
  require_testable(step, STMTS(h.loop));
  if (h.followed.count > MAX_RANK)
    refuse(step, FT_LIMIT, h.user, "the value follows more than %d loops", MAX_RANK);
  Type type = stored_types[step->args[2].number];
  if (!holds_every_value(type, h.value))
    type = h.value->type;
  ExprList extents = {0}, index = {0};
  EACH (loop, h.followed) {
    PUSH(a, extents, extent_for(&h, loop));
    PUSH(a, index, loop_trip_number(a, loop));
  }
  Var *local =
      var_new(a, VAR_LOCAL, step_fresh_name(step, format(a, "%s_p", var->name)), type, index.count);
  Stmt *def =
      stmt_var_def(a, tag_derive(&step->tags, "precompute", h.loop->tag, NULL), local, extents);
  StmtList all = stmt_list(a, def);
  APPEND(a, all,
         fill_nest(&h, def, type == h.value->type ? h.value : expr_narrow(a, type, h.value)));
  struct ft_stmt user = *h.user;
  user.value =
      with_load(a, user.value, h.value, expr_cast(a, h.value->type, expr_load(a, local, index)));
  Stmt *loop = stmt_replace(a, h.loop, h.user->tag->id, STMTS(stmt_new(a, user)));
  PUSH(a, all, stmt_with_body(a, loop, stmts_prune(a, loop->body)));
  step_replace(step, h.loop, all);
  step_result(step, def);
}

Primitive precompute_step = {
    .name = "precompute",
    .help = "Computes ahead of a loop, into a local, the largest expression that reads a variable "
            "and that each trip computes alike.",
    .params = {{"loop", ARG_LOOP},
               {"var", ARG_VAR},
               {"type", ARG_WORD, .keyword = true,
                .words = WORDS("own", "int8", "uint8", "int16", "uint16", "bf16")}},
    .results = {"values"},
    .run = precompute,
};

const char *ft_precompute(ft_schedule *s, const char *loop, const char *var, ft_type type) {
  int word = COUNT_OF(stored_types) - 1;
  while (word && stored_types[word] != type)
    word--;
  return APPLY(s, precompute, {loop}, {var}, {.number = word}).at[0];
}
