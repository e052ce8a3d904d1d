// cache(S, var): S works on a local copy of the box of `var` that it uses.
//
//     float c_c[6][64];  c_c[..] = c[..] for the cells that S reads;
//     S, on c_c;         c[..] = c_c[..] for the cells that S writes;
//
// Every operation of S keeps its operands and its order, so nothing needs proving but that the
// copies touch no memory that S could not. Where the cells written depend on data, S notes them in
// an array of flags as it goes. If cells that it may read cannot be shown to exist, there is no
// fill either: a cell moves into the copy when it is first written, and is read in place until
// then.
#include "schedule/storage/cache.h"

#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "schedule/device/steps.h"
#include "schedule/legal.h"
#include "schedule/storage/variable.h"

#include <ft/variables.h>

static Footprint require_bounds(Step *step, StmtList region, Var *var, Footprint cells) {
  if (cells.is_empty)
    refuse(step, FT_INVALID, region.at[0], "no access to `%s` ever runs here", var->name);
  if (!cells.is_bounded)
    refuse(step, FT_UNPROVED, region.at[0],
           "the subscripts of `%s` have no known bounds\nft_assume can give them", var->name);
  return cells;
}

Footprint require_footprint(Step *step, StmtList region, Var *var, AccessKinds kinds) {
  return require_bounds(step, region, var,
                        footprint_of(step->arena, step->func, region, var, kinds));
}

Footprint require_scanned_footprint(Step *step, StmtList region, Var *var, AccessKinds kinds,
                                    bool must_read, StmtList *scan) {
  return require_bounds(
      step, region, var,
      footprint_by_scan(&step->tags, step->func, region, var, kinds, must_read, scan));
}

void declare_copy(Step *step, Window *w, const char *derivation, Stmt *s, const char *suffix) {
  Arena *a = step->arena;
  const char *name = step_fresh_name(step, format(a, "%s_%s", w->var->name, suffix));
  window_declare(w, tag_derive(&step->tags, derivation, s->tag, NULL), name);
}

void place_copy(Step *step, Stmt *def, const Operand *memory, const Operand *tier) {
  if (tier->text && !is_identifier(tier->text))
    refuse(step, FT_INVALID, NULL, "the name of a tier is an identifier");
  struct ft_stmt placed = *def;
  placed.memory = (ft_mem_type)memory->number;
  placed.tier = arena_string(step->arena, tier->text);
  def = stmt_new(step->arena, placed);
  require_fit(step, def);
  step_replace(step, def, STMTS(def));
  step_result(step, def);
}

typedef struct {
  Step *step;
  Stmt *stmt;
  StmtList region;
  Window window;
  Footprint cells;             // of all the accesses
  bool loads, stores, reduces; // which kinds there are
  bool fills_late;
} Cache;

// A box that holds cells which are not accessed may stick out of the one that was found for all the
// accesses, and so out of the copy.
static Footprint clipped_to_all(const Cache *c, Footprint part) {
  Arena *a = c->step->arena;
  for (int d = 0; d < c->window.var->rank; d++) {
    Span *span = &part.spans[d], all = c->cells.spans[d];
    span->begin = simplify_expr(a, c->window.known, expr_max(a, span->begin, all.begin));
    span->end = simplify_expr(a, c->window.known, expr_min(a, span->end, all.end));
  }
  part.is_readable |= c->cells.is_readable;
  if (c->cells.guard && !(part.guard && expr_equal(part.guard, c->cells.guard)))
    part.guard = expr_and(a, c->cells.guard, part.guard);
  return part;
}

static Footprint cells_of_kind(const Cache *c, AccessKinds kinds) {
  bool has_others = kinds == ACCESS_READS ? c->stores : c->loads;
  if (!has_others)
    return c->cells;
  Footprint part = footprint_of(c->step->arena, c->step->func, c->region, c->window.var, kinds);
  if (part.is_empty || (part.is_bounded && footprint_is_known(&part)))
    return part;
  if (part.is_bounded)
    return clipped_to_all(c, part);
  part = c->cells;
  part.is_exact = false;
  part.member = NULL;
  return part;
}

// The nest that runs before the statement, or null if none is needed.
static Stmt *make_fill(Cache *c) {
  Step *step = c->step;
  Var *var = c->window.var;
  if (!c->loads && !c->reduces)
    return NULL;
  if (c->stores && reads_are_covered(step->scratch, step->func, c->region, var))
    return NULL;
  Footprint part = cells_of_kind(c, ACCESS_READS);
  if (part.is_empty)
    return NULL;
  c->fills_late = !footprint_is_known(&part) && !part.is_readable;
  if (c->fills_late && (c->stores || c->reduces))
    return NULL;
  if (c->fills_late)
    refuse(step, FT_UNPROVED, c->stmt,
           "which cells of `%s` are read depends on data, and the others may not exist", var->name);
  // A whole box copies faster than one with holes, and nothing can race with a read of an input.
  if (part.is_readable && !stmts_write(step->func->root->body, var))
    part.member = NULL;
  Stmt *fill = window_fill(&c->window, &part);
  return footprint_is_known(&part) ? copy_with_promises(step->arena, fill, c->stmt, var) : fill;
}

typedef struct {
  Tags *tags;
  Var *local, *flags;
  const Cache *cache;
} Flagging;

static Expr *load_in_place(Arena *a, const Window *w, ExprList inside) {
  ExprList outside = {0};
  for (int d = 0; d < inside.count; d++)
    PUSH(a, outside, expr_add(a, w->origin.at[d], inside.at[d]));
  return expr_load(a, w->var, outside);
}

static Expr *load_from_either(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  const Flagging *f = r->data;
  if (!f->cache->fills_late || e->kind != EXPR_LOAD || e->var != f->local)
    return e;
  return expr_select(a, expr_load(a, f->flags, e->args), e,
                     load_in_place(a, &f->cache->window, e->args));
}

static void flag_write(const Rewriter *r, Stmt *s, StmtList *out) {
  Arena *a = r->arena;
  const Flagging *f = r->data;
  s = rewrite_parts(r, s);
  bool writes = stmt_is_write(s) && s->var == f->local;
  if (writes && f->cache->fills_late)
    PUSH(a, *out,
         stmt_store(a, tag_hidden(f->tags, s->tag), f->local, s->index,
                    load_from_either(r, expr_load(a, f->local, s->index))));
  // The flag comes first, since the write may change what its own subscripts read.
  if (writes)
    PUSH(a, *out,
         stmt_store(a, tag_hidden(f->tags, s->tag), f->flags, s->index, expr_bool(a, true)));
  PUSH(a, *out, s);
}

// Makes `body` note the cells that it writes, and returns the variable that they are noted in.
static Var *track_writes(const Cache *c, const Footprint *part, StmtList *body) {
  Step *step = c->step;
  Arena *a = step->arena;
  Var *local = c->window.def->var;
  const char *name = step_fresh_name(step, format(a, "%s_written", local->name));
  Var *flags = var_new(a, VAR_LOCAL, name, FT_BOOL, local->rank);
  WindowCell cell = window_cell(&c->window);
  Stmt *clear =
      stmt_store(a, tag_hidden(&step->tags, c->stmt->tag), flags, cell.inside, expr_bool(a, false));
  StmtList list = stmt_list(
      a, stmt_var_def(a, tag_hidden(&step->tags, c->stmt->tag), flags, c->window.extents));
  PUSH(a, list, window_nest(&c->window, part, &cell, "cache.clear", clear));
  Rewriter flagger = {a, &(Flagging){&step->tags, local, flags, c}, load_from_either, flag_write};
  APPEND(a, list, rewrite_stmts(&flagger, *body));
  *body = list;
  return flags;
}

static StmtList add_flush(const Cache *c, StmtList body) {
  Arena *a = c->step->arena;
  if (!c->stores && !c->reduces)
    return body;
  Footprint part = c->fills_late ? c->cells : cells_of_kind(c, ACCESS_WRITES);
  if (part.is_empty)
    return body;
  WindowCell cell = window_cell(&c->window);
  Expr *was_written = NULL;
  if (c->fills_late || !footprint_is_known(&part))
    was_written = expr_load(a, track_writes(c, &part, &body), cell.inside);
  Stmt *flush = window_flush(&c->window, &part, &cell, was_written);
  return stmts_finally(&c->step->tags, body, copy_with_promises(a, flush, c->stmt, c->window.var));
}

// A copy in a GPU's shared memory holds what any thread of the block reads, if none writes. In the
// serial program each thread then makes the same copy, and lowering lets them make one together.
static void find_cells(Cache *c, Var *var, bool is_shared, StmtList *scan) {
  Step *step = c->step;
  Stmt *nest;
  Func *block = is_shared ? as_whole_block(step, c->stmt, var, &nest) : NULL;
  StmtList region = block ? stmt_list(step->arena, nest) : c->region;
  c->cells = block ? require_bounds(step, region, var,
                                    footprint_of(step->arena, block, region, var, ACCESS_ALL))
                   : require_scanned_footprint(step, region, var, ACCESS_ALL,
                                               c->loads || c->reduces, scan);
  c->window = window_over(&step->tags, block ? block : step->func, region, var, &c->cells);
}

static Stmt *make_cache(Step *step, Stmt *s, Var *var, bool is_shared) {
  Arena *a = step->arena;
  require_used_from_outside(step, s, var);
  Cache c = {step, s, region_of(a, s)};
  if (var->kind == VAR_BUFFER)
    require_testable(step, c.region);
  EACH (use, uses_of(step->scratch, c.region, var)) {
    c.loads |= use.load != NULL;
    c.stores |= !use.load && use.stmt->kind == FT_STMT_STORE;
    c.reduces |= !use.load && use.stmt->kind == FT_STMT_REDUCE_TO;
  }
  StmtList list = {0};
  find_cells(&c, var, is_shared, &list);
  declare_copy(step, &c.window, "cache", s, "c");

  PUSH(a, list, c.window.def);
  Stmt *fill = make_fill(&c);
  if (fill)
    PUSH(a, list, fill);
  APPEND(a, list, add_flush(&c, window_redirect(&c.window, c.region)));
  replace_region(step, c.region, list);
  return c.window.def;
}

Stmt *cache_around(Step *step, Stmt *s, Var *var) {
  return make_cache(step, s, var, false);
}

// The loads of `var` that go to the copy: those that vary with a loop, or else those that do not.
typedef struct {
  Var *var;
  Stmt *loop;
  bool vary;
  Var *twin;
} Parting;

static bool is_copied(const Parting *p, ExprList index) {
  return exprs_use(index, p->loop->var) == p->vary;
}

static Expr *back_from_twin(const Rewriter *r, Expr *e) {
  const Parting *p = r->data;
  return e->kind == EXPR_LOAD && e->var == p->twin && is_copied(p, e->args)
             ? expr_load(r->arena, p->var, e->args)
             : e;
}

// Another variable of the same shape, which the program declares as it does `var`.
static Var *declare_twin(Step *step, Var *var) {
  Arena *a = step->arena;
  Var *twin = var_new(a, var->kind, var->name, var->type, var->rank);
  if (var->kind == VAR_LOCAL) {
    Stmt *def = stmt_find_def(step->func->root, var);
    Tag *tag = tag_hidden(&step->tags, def->tag);
    step_replace(step, def, STMTS(def, stmt_var_def(a, tag, twin, def->index)));
    return twin;
  }
  Buffer buffer = *func_buffer(step->func, var);
  buffer.var = twin;
  struct Func *f = func_copy(a, step->func);
  PUSH(a, f->buffers, buffer);
  step->func = f;
  return twin;
}

static void remove_twin(Step *step, Var *twin, Var *var) {
  Arena *a = step->arena;
  if (var->kind == VAR_LOCAL)
    step_replace(step, stmt_find_def(step->func->root, twin), (StmtList){0});
  struct Func *f = func_copy(a, step->func);
  f->root = stmt_with_body(a, f->root, stmts_redirect(a, f->root->body, twin, var, NULL, NULL));
  f->buffers.count -= var->kind == VAR_BUFFER;
  step->func = f;
}

static void require_old_values(Step *step, Stmt *s, const Parting *p) {
  DependenceQuery query = {step->func, s, .only = p->var};
  DependenceList all = dependences_list(step->scratch, &query, false);
  for (int i = 0; i < all.count; i++)
    if (all.at[i].source.writes && !all.at[i].sink.writes && is_copied(p, all.at[i].sink.index))
      refuse_dependence(step, dependences_list(step->scratch, &query, true).at[i],
                        "a copy that is made beforehand would not have this value");
}

// A load that sees no write of S may read its cell from a copy that was made before S, even if S
// writes that cell later. While the copy is made, all other accesses go by the name of a twin.
static Stmt *cache_loads(Step *step, Stmt *s, Parting parting, bool is_shared) {
  Arena *a = step->arena;
  Var *var = parting.var;
  Stmt *loop = parting.loop;
  if (!stmt_find(s, loop->tag->id) || s->kind == FT_STMT_FUNC)
    refuse(step, FT_INVALID, loop, "`%s` must be a loop in a statement inside the function",
           parting.vary ? "along" : "across");
  require_used_from_outside(step, s, var);
  require_old_values(step, s, &parting);
  if (var->kind == VAR_BUFFER)
    require_testable(step, STMTS(s));
  parting.twin = declare_twin(step, var);
  StmtList parted = rewrite_stmts(&(Rewriter){a, &parting, back_from_twin},
                                  stmts_redirect(a, STMTS(s), var, parting.twin, NULL, NULL));
  step_replace(step, s, parted);
  Stmt *def = make_cache(step, step_current(step, s), var, is_shared);
  remove_twin(step, parting.twin, var);
  return step_current(step, def);
}

static void run(Step *step) {
  const Operand *args = step->args;
  bool is_shared = args[2].number == FT_MEM_SHARED;
  Stmt *along = args[4].stmt, *across = args[5].stmt;
  if (along && across)
    refuse(step, FT_INVALID, NULL, "give `along` or `across`, and not both");
  Parting parting = {args[1].var, along ? along : across, along};
  Stmt *def = parting.loop ? cache_loads(step, args[0].stmt, parting, is_shared)
                           : make_cache(step, args[0].stmt, args[1].var, is_shared);
  place_copy(step, def, &step->args[2], &step->args[3]);
}

Primitive cache_step = {
    .name = "cache",
    .help = "Makes a statement work on a local copy of the part of a variable that it uses.",
    .params = {{"stmt", ARG_STMT},
               {"var", ARG_VAR},
               {"memory", ARG_WORD, .optional = true, .words = MEMORY_WORDS},
               {"tier", ARG_TEXT, .keyword = true},
               {"along", ARG_LOOP, .keyword = true},
               {"across", ARG_LOOP, .keyword = true}},
    .results = {"copy"},
    .run = run,
};

const char *ft_cache_with(ft_schedule *s, const char *stmt, const char *var,
                          const ft_cache_options *options) {
  ft_cache_options o = options ? *options : (ft_cache_options){0};
  return APPLY(s, cache, {stmt}, {var}, {.number = o.memory}, {o.tier}, {o.along}, {o.across})
      .at[0];
}

const char *ft_cache(ft_schedule *s, const char *stmt, const char *var) {
  return ft_cache_with(s, stmt, var, NULL);
}
