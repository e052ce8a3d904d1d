// cache_reduction(S, var): S reduces into a local that starts at the operator's neutral value, and
// the local is then reduced into `var`.
//
// That regroups the reduction, so S must use those cells in no other way, with one operator that
// commutes. It may read other cells, as a triangular solve does. Where the cells depend on data,
// those that still hold the neutral value are passed over: S may never have touched them.
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/legal.h"
#include "schedule/rewrite/loop_bounds.h"
#include "schedule/storage/cache.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

static bool reads_other_cells(Step *step, Stmt *s, Var *var, UseList uses) {
  int loads = 0;
  EACH (use, uses) {
    if (use.load && use.load->kind != EXPR_LOAD)
      return false;
    loads += use.load != NULL;
  }
  DependenceQuery query = {step->func, s, .only = var, .ignore_reductions = true, .fp = step->fp};
  return loads && loads < uses.count && !dependence_may_exist(step->scratch, &query);
}

static Expr *move_load(const Rewriter *r, Expr *e) {
  Var **from_to = r->data;
  return e->kind == EXPR_LOAD && e->var == from_to[0] ? expr_load(r->arena, from_to[1], e->args)
                                                      : e;
}

static StmtList move_loads(Arena *a, StmtList list, Var *from, Var *to) {
  return rewrite_stmts(&(Rewriter){a, (Var *[]){from, to}, move_load}, list);
}

// Any one of the statement's reductions into the variable, which are all alike.
static Stmt *require_reductions(Step *step, Stmt *s, Var *var) {
  require_used_from_outside(step, s, var);
  UseList uses = uses_of(step->scratch, STMTS(s), var);
  if (reads_other_cells(step, s, var, uses)) {
    UseList all = uses;
    uses = (UseList){0};
    EACH (use, all)
      if (!use.load)
        PUSH(step->scratch, uses, use);
  }
  EACH (use, uses)
    if (use.load || use.stmt->kind != FT_STMT_REDUCE_TO)
      refuse(step, FT_INVALID, use.stmt,
             "`%s` is %s here, and not only reduced into\n`cache` copies any variable", var->name,
             use.load ? "read" : "assigned");
  Stmt *first = uses.at[0].stmt;
  EACH (use, uses) {
    if (use.stmt->op != first->op)
      refuse(step, FT_INVALID, use.stmt, "`%s` is reduced by both %s and %s", var->name,
             ft_op_name(first->op), ft_op_name(use.stmt->op));
    if (!reduction_commutes(use.stmt, step->fp))
      refuse(step, FT_UNPROVED, use.stmt,
             "regrouping this reduction %s\n`cache` keeps the order of operations",
             reduction_commutes(use.stmt, 0) ? "is against the floating-point rules in force"
                                             : "could change how its results are converted");
  }
  return first;
}

typedef struct {
  Window window;
  Stmt *reduction;
  Expr *neutral;
  int part_dim; // the dimension of the local that counts partial results, or -1
  Expr *part;   // its subscript in the statement
} Partials;

static ExprList with_part(Arena *a, const Partials *p, ExprList index, Expr *part) {
  return p->part_dim < 0 ? index : exprs_splice(a, index, p->part_dim, 0, EXPRS(part));
}

static ExprList partial_index(Arena *a, ExprList index, void *data) {
  Partials *p = data;
  return with_part(a, p, window_index(a, index, &p->window), p->part);
}

static Expr *neutral_of(Arena *a, Stmt *reduction) {
  Type type = reduction->var->type;
  Type computed = op_accepts(reduction->op, type) ? type : reduction->value->type;
  return expr_cast(a, type, expr_const(a, computed, op_neutral(reduction->op, computed)));
}

// Sets `*index` to the local's subscripts at the cell, and returns the iterator over its parts.
static Var *index_parts(Arena *a, const Partials *p, const WindowCell *cell, ExprList *index) {
  Var *part = var_iterator(a, "part");
  *index = with_part(a, p, cell->inside, expr_symbol(a, part));
  return part;
}

static Stmt *loop_over_parts(const Partials *p, const char *derivation, Var *part, Stmt *body) {
  if (p->part_dim < 0)
    return body;
  Tags *tags = p->window.tags;
  Stmt *def = p->window.def;
  return stmt_for(tags->arena, tag_derive(tags, derivation, def->tag, NULL), part,
                  expr_int(tags->arena, 0), def->index.at[p->part_dim], STMTS(body));
}

// A copy nest, with the loop over the parts where their dimension is.
static Stmt *nest_with_parts(const Partials *p, const Footprint *cells, const WindowCell *cell,
                             Var *part, const char *derivation, Stmt *body) {
  const char *parts = format(p->window.tags->arena, "%s.parts", derivation);
  if (p->part_dim > 0)
    return window_nest(&p->window, cells, cell, derivation, loop_over_parts(p, parts, part, body));
  return loop_over_parts(p, parts, part, window_nest(&p->window, cells, cell, derivation, body));
}

// Sets the whole local, so that a tile of constant extents needs no test for its edges.
static Stmt *make_start(const Partials *p) {
  const Window *w = &p->window;
  Arena *a = w->tags->arena;
  WindowCell cell = window_cell(w);
  ExprList index;
  Var *part = index_parts(a, p, &cell, &index);
  Tag *tag = tag_derive(w->tags, "cache.fill", w->def->tag, NULL);
  Stmt *set = stmt_store(a, tag, w->def->var, index, p->neutral);
  return nest_with_parts(p, NULL, &cell, part, "cache.fill", set);
}

static Expr *differs_from_neutral(Arena *a, const Partials *p, Expr *value) {
  bool neutral_is_nan = p->reduction->op == FT_OP_FMIN || p->reduction->op == FT_OP_FMAX;
  return neutral_is_nan ? expr_binary(a, FT_OP_EQ, value, value)
                        : expr_binary(a, FT_OP_NE, value, p->neutral);
}

static Stmt *make_finish(const Partials *p, const Footprint *cells) {
  const Window *w = &p->window;
  Arena *a = w->tags->arena;
  WindowCell cell = window_cell(w);
  ExprList index;
  Var *part = index_parts(a, p, &cell, &index);
  Expr *value = expr_load(a, w->def->var, index);
  Stmt *finish =
      stmt_reduce(a, tag_derive(w->tags, "cache.flush", w->def->tag, NULL), p->reduction->op,
                  w->var, cell.outside, expr_cast(a, p->reduction->value->type, value));
  if (!footprint_is_known(cells))
    finish = stmt_if(a, tag_hidden(w->tags, w->def->tag), differs_from_neutral(a, p, value),
                     STMTS(finish), (StmtList){0});
  return nest_with_parts(p, cells, &cell, part, "cache.flush", finish);
}

Stmt *cache_reduction_around(Step *step, Stmt *s, Var *var, Stmt *loop, Expr *count) {
  Arena *a = step->arena;
  Partials p = {.reduction = require_reductions(step, s, var), .part_dim = -1};
  p.neutral = neutral_of(a, p.reduction);
  StmtList region = region_of(a, s);
  if (var->kind == VAR_BUFFER)
    require_testable(step, region);
  StmtList list = {0};
  Footprint cells = require_scanned_footprint(step, region, var, ACCESS_WRITES, false, &list);
  p.window = window_over(&step->tags, step->func, region, var, &cells);
  if (loop) {
    // The lanes of an innermost loop want their parts side by side; threads want them apart.
    p.part_dim = stmts_contain_kind(loop->body, FT_STMT_FOR) ? 0 : var->rank;
    p.part = loop_trip_number(a, loop);
  }
  ExprList extents = p.window.extents;
  p.window.extents = with_part(a, &p, extents, count);
  declare_copy(step, &p.window, loop ? "rfactor" : "cache", s, "r");
  p.window.extents = extents;

  Stmt *def = p.window.def;
  // Loads stand aside, under another name, while the reductions move.
  Var *aside = var_new(a, var->kind, var->name, var->type, var->rank);
  StmtList body = move_loads(a, region, var, aside);
  body = stmts_move_accesses(a, p.window.known, body, var, def->var, partial_index, &p);
  body = move_loads(a, body, aside, var);
  PUSH(a, list, def);
  PUSH(a, list, make_start(&p));
  Stmt *finish = copy_with_promises(a, make_finish(&p, &cells), s, var);
  APPEND(a, list, stmts_finally(&step->tags, body, finish));
  replace_region(step, region, list);
  return def;
}

static void run(Step *step) {
  Stmt *def = cache_reduction_around(step, step->args[0].stmt, step->args[1].var, NULL, NULL);
  place_copy(step, def, &step->args[2], &step->args[3]);
}

Primitive cache_reduction_step = {
    .name = "cache_reduction",
    .help = "Collects a statement's reductions into a variable in a local, and then reduces that "
            "into the variable.",
    .params = {{"stmt", ARG_STMT},
               {"var", ARG_VAR},
               {"memory", ARG_WORD, .optional = true, .words = MEMORY_WORDS},
               {"tier", ARG_TEXT, .keyword = true}},
    .results = {"copy"},
    .run = run,
};

const char *ft_cache_reduction_with(ft_schedule *s, const char *stmt, const char *var,
                                    const ft_cache_options *options) {
  ft_cache_options o = options ? *options : (ft_cache_options){0};
  return APPLY(s, cache_reduction, {stmt}, {var}, {.number = o.memory}, {o.tier}).at[0];
}

const char *ft_cache_reduction(ft_schedule *s, const char *stmt, const char *var) {
  return ft_cache_reduction_with(s, stmt, var, NULL);
}
