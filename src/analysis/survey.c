// Makes the survey of a kernel. Outside the region only links and writes are noted.
#include "analysis/survey.h"

#include "ast/rewrite.h"
#include "ast/walk.h"

// Keeps a chain of scalars that each use the last one twice from growing exponentially.
enum { MAX_RESOLVED_DEPTH = 12, MAX_RESOLVED_SCALARS = 64 };

typedef struct {
  Survey *survey;
  StmtList region;
  Link *kernel, *link;
  int position, jumps;
  bool in_region;
} Walk;

static const void *id_key(Stmt *s) {
  return (const void *)((uintptr_t)s->tag->id + 1);
}

static Link *open_link(Walk *w, LinkKind kind, Stmt *stmt, Expr *cond) {
  int depth = w->link ? w->link->depth + 1 : 0;
  return w->link = MAKE(w->survey->arena, struct Link, w->link, kind, stmt, cond, depth,
                        w->position++, INT32_MAX);
}

static void open_guard(Walk *w, Stmt *stmt, Expr *cond, bool holds) {
  ((struct Link *)open_link(w, LINK_GUARD, stmt, cond))->is_denied = !holds;
}

static void close_links(Walk *w, Link *outer) {
  for (; w->link != outer; w->link = w->link->outer)
    ((struct Link *)w->link)->end = w->position;
}

static Usage *usage_of(Walk *w, Var *var) {
  Survey *survey = w->survey;
  Usage *usage = map_get(&survey->by_var, var);
  if (!usage) {
    usage = MAKE(survey->arena, Usage, var, w->kernel);
    map_put(survey->arena, &survey->by_var, var, usage);
    PUSH(survey->arena, survey->usages, usage);
  }
  return usage;
}

static struct Site *new_site(Walk *w, struct Site fields) {
  fields.link = w->link;
  fields.position = w->position++;
  return arena_copy(w->survey->arena, &fields, 1, sizeof fields);
}

static void add_access(Walk *w, struct Site fields) {
  const Buffer *buffer =
      fields.var->kind == VAR_BUFFER ? func_buffer(w->survey->func, fields.var) : NULL;
  if (buffer && buffer->table) {
    Expr *row =
        expr_load(w->survey->arena, buffer->table, SLICE(fields.index, 0, buffer->table->rank));
    add_access(w, (struct Site){fields.stmt, .var = row->var, .index = row->args, .load = row,
                                .reads = true});
  }
  // Different addresses may be in one cell, and the subscript is in bytes.
  fields.any_cell |= buffer && buffer->is_memory;
  Site *site = new_site(w, fields);
  Usage *usage = usage_of(w, site->var);
  if (w->in_region)
    PUSH(w->survey->arena, usage->sites, site);
  if (site->writes)
    PUSH(w->survey->arena, (usage->viewed ? usage->viewed : usage)->writes, site);
}

static void add_effect(Walk *w, Stmt *stmt, Link *governs) {
  if (w->in_region)
    PUSH(w->survey->arena, w->survey->effects,
         new_site(w, (struct Site){stmt, .governs = governs}));
}

static void note_expr(Walk *w, Stmt *stmt, Expr *e);

static void note_operand(Walk *w, Stmt *stmt, Expr *e, Expr *cond, bool holds) {
  if (!expr_reads_memory(e))
    return;
  Link *outer = w->link;
  open_guard(w, stmt, cond, holds);
  note_expr(w, stmt, e);
  close_links(w, outer);
}

static void note_call(Walk *w, Stmt *stmt, Expr *call) {
  bool pure = call->callee->pure;
  EACH (arg, call->args)
    if (arg->kind == EXPR_ADDRESS)
      add_access(w, (struct Site){stmt, .var = arg->var, .index = arg->args, .reads = true,
                                  .writes = !pure, .any_cell = true});
  if (!pure)
    add_effect(w, stmt, NULL);
}

static void note_expr(Walk *w, Stmt *stmt, Expr *e) {
  if (!e || (!w->in_region && e->kind != EXPR_CALL))
    return;
  Op op = e->kind == EXPR_OP ? e->op : FT_OP_NONE;
  if (op == FT_OP_AND || op == FT_OP_OR || op == FT_OP_SELECT) {
    note_expr(w, stmt, e->args.at[0]);
    note_operand(w, stmt, e->args.at[1], e->args.at[0], op != FT_OP_OR);
    if (op == FT_OP_SELECT)
      note_operand(w, stmt, e->args.at[2], e->args.at[0], false);
    return;
  }
  EACH (arg, e->args)
    note_expr(w, stmt, arg);
  if (e->kind == EXPR_LOAD)
    add_access(w, (struct Site){stmt, .var = e->var, .index = e->args, .load = e, .reads = true});
  if (e->kind == EXPR_CALL)
    note_call(w, stmt, e);
}

static void note_list(Walk *w, StmtList list);

static void note_loop(Walk *w, Stmt *loop) {
  open_link(w, LINK_SPAN, loop, NULL);
  note_expr(w, loop, loop->begin);
  note_expr(w, loop, loop->end);
  Link *trip = open_link(w, LINK_TRIP, loop, NULL);
  if (w->in_region)
    PUSH(w->survey->arena, w->survey->trips, trip);
  if (!loop->test_after)
    note_expr(w, loop, loop->cond);
  if (loop->kind == FT_STMT_WHILE)
    open_link(w, LINK_MAYBE, loop, NULL);
  note_list(w, loop->body);
  if (loop->kind == FT_STMT_WHILE) {
    open_link(w, LINK_MAYBE, loop, NULL);
    note_list(w, loop->orelse);
  }
  if (loop->test_after)
    note_expr(w, loop, loop->cond);
}

static void note_if(Walk *w, Stmt *stmt) {
  Link *outer = w->link;
  note_expr(w, stmt, stmt->cond);
  open_guard(w, stmt, stmt->cond, true);
  note_list(w, stmt->body);
  close_links(w, outer);
  if (stmt->orelse.count) {
    open_guard(w, stmt, stmt->cond, false);
    note_list(w, stmt->orelse);
  }
}

static bool is_target(Link *link, Stmt *jump) {
  if (jump->kind == FT_STMT_CONTINUE)
    return link->kind == LINK_TRIP;
  if (link->kind != LINK_SPAN || !link->stmt)
    return false;
  return jump->kind == FT_STMT_BREAK ? stmt_is_loop(link->stmt)
                                     : jump->exits && link->stmt->exits == jump->exits;
}

static void note_jump(Walk *w, Stmt *jump) {
  note_expr(w, jump, jump->value);
  Link *target = w->link;
  while (target->outer && !is_target(target, jump))
    target = target->outer;
  add_effect(w, jump, target);
  w->jumps++;
}

static void note_parts(Walk *w, Stmt *stmt) {
  if (stmt_is_loop(stmt)) {
    note_loop(w, stmt);
  } else if (stmt->kind == FT_STMT_IF) {
    note_if(w, stmt);
  } else if (stmt_is_jump(stmt)) {
    note_jump(w, stmt);
  } else if (stmt->body.count) {
    if (stmt->exits)
      open_link(w, LINK_SPAN, stmt, NULL);
    note_list(w, stmt->body);
  } else if (stmt->kind != FT_STMT_MATMUL) {
    EACH (e, stmt->index)
      note_expr(w, stmt, e);
    note_expr(w, stmt, stmt->value);
    note_expr(w, stmt, stmt->cond);
    if (stmt_is_write(stmt))
      add_access(w, (struct Site){stmt, .var = stmt->var, .index = stmt->index,
                                  .reads = stmt->kind == FT_STMT_REDUCE_TO, .writes = true});
  }
}

static Expr *extents_are_valid(Arena *a, ExprList extents) {
  Expr *all = NULL;
  EACH (extent, extents)
    if (!expr_is_int(extent, NULL) && !expr_reads_memory(extent))
      all = expr_and(a, all, expr_compare(a, FT_OP_GE, extent, expr_int(a, 0)));
  return all;
}

// `if (c) { ...; jump }`, after which c is known to have been false.
static bool is_early_exit(Stmt *stmt) {
  return stmt->kind == FT_STMT_IF && !stmt->orelse.count && stmt->body.count &&
         stmt_is_jump(LAST(stmt->body));
}

// Opens the link, if any, that a statement gives to the rest of its list.
static void note_sequel(Walk *w, Stmt *stmt, bool has_jumps) {
  Arena *a = w->survey->arena;
  if (stmt->kind == FT_STMT_VAR_DEF) {
    Link *scope = open_link(w, LINK_FACT, stmt, extents_are_valid(a, stmt->index));
    usage_of(w, stmt->var)->scope = scope;
  } else if (stmt->kind == FT_STMT_ASSUME) {
    open_link(w, LINK_FACT, stmt, stmt->cond);
  } else if (stmt->kind == FT_STMT_ASSERT) {
    add_effect(w, stmt, w->link);
    open_guard(w, stmt, stmt->cond, true);
  } else if (has_jumps && is_early_exit(stmt)) {
    open_guard(w, stmt, stmt->cond, false);
  } else if (has_jumps && stmts_jump_out(STMTS(stmt))) {
    open_link(w, LINK_MAYBE, stmt, NULL);
  }
}

static void note_stmt(Walk *w, Stmt *stmt) {
  Survey *survey = w->survey;
  struct Site *site = w->in_region ? new_site(w, (struct Site){stmt}) : NULL;
  if (site) {
    PUSH(survey->arena, survey->statements, site);
    map_put(survey->arena, &survey->by_id, id_key(stmt), site);
  }
  Link *outer = w->link;
  int jumps = w->jumps;
  note_parts(w, stmt);
  close_links(w, outer);
  note_sequel(w, stmt, w->jumps > jumps);
  if (site)
    site->end = w->position;
}

static void note_list(Walk *w, StmtList list) {
  Link *outer = w->link;
  for (int i = 0; i < list.count; i++) {
    if (w->survey->region || list.at[i]->tag->id != w->region.at[0]->tag->id) {
      note_stmt(w, list.at[i]);
      continue;
    }
    Link *around = w->link;
    int end = i + w->region.count < list.count ? i + w->region.count : list.count;
    w->survey->region = open_link(w, LINK_SPAN, NULL, NULL);
    w->in_region = true;
    note_list(w, SLICE(list, i, end));
    w->in_region = false;
    close_links(w, around);
    i = end - 1;
  }
  close_links(w, outer);
}

Survey *survey_new(Arena *a, Func *f, StmtList region) {
  Survey *survey = MAKE(a, Survey, a, f);
  Walk w = {survey, region};
  w.kernel = open_link(&w, LINK_SPAN, NULL, NULL);
  EACH (buffer, f->buffers)
    if (buffer.view_of)
      usage_of(&w, buffer.var)->viewed = usage_of(&w, buffer.view_of);
  note_list(&w, STMTS(f->root));
  if (!survey->region)
    fail(arena_context(a), FT_INTERNAL, "statement #%d is not in the kernel that is analysed",
         region.at[0]->tag->id);
  return survey;
}

const Usage *survey_usage(const Survey *survey, Var *var) {
  return map_get(&survey->by_var, var);
}

Site *survey_statement(const Survey *survey, Stmt *s) {
  Site *site = map_get(&survey->by_id, id_key(s));
  if (!site)
    fail(arena_context(survey->arena), FT_INTERNAL, "statement #%d is outside the region analysed",
         s->tag->id);
  return site;
}

Link *survey_trip(const Survey *survey, Stmt *loop) {
  EACH (trip, survey->trips)
    if (trip->stmt->tag->id == loop->tag->id)
      return trip;
  fail(arena_context(survey->arena), FT_INTERNAL,
       "statement #%d is not a loop of the region analysed", loop->tag->id);
}

bool survey_writes(const Survey *survey, Link *link, Var *var) {
  const Usage *usage = survey_usage(survey, var);
  if (!usage || usage->is_volatile)
    return usage;
  if (usage->viewed)
    usage = usage->viewed;
  int low = 0, high = usage->writes.count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (usage->writes.at[middle]->position < link->begin)
      low = middle + 1;
    else
      high = middle;
  }
  return low < usage->writes.count && usage->writes.at[low]->position < link->end;
}

bool survey_declares(const Survey *survey, Link *link, Var *var) {
  const Usage *usage = var->kind == VAR_LOCAL ? survey_usage(survey, var) : NULL;
  return usage && usage->scope != link && link_is_inside(usage->scope, link);
}

bool survey_changes(const Survey *survey, Link *link, Expr *e) {
  if ((e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS) && survey_writes(survey, link, e->var))
    return true;
  if (e->kind == EXPR_CALL && !e->callee->pure)
    return true;
  if (e->kind == EXPR_ADDRESS && survey_declares(survey, link, e->var))
    return true; // it has no address where the link starts
  EACH (arg, e->args)
    if (survey_changes(survey, link, arg))
      return true;
  return false;
}

Expr *survey_extent(const Survey *survey, Var *var, int dim) {
  if (var->kind == VAR_BUFFER)
    return buffer_promised_extent(func_buffer(survey->func, var), dim);
  return survey_usage(survey, var)->scope->stmt->index.at[dim];
}

typedef struct {
  const Survey *survey;
  Link *link;
  int position;
  bool floats_too;
  int *budget;
} Resolution;

// The only store dominates the load, and nothing that it reads changes while its link lasts.
static Expr *resolve_scalar(const Rewriter *r, Expr *e) {
  const Resolution *at = r->data;
  if (e->kind != EXPR_LOAD || e->var->kind != VAR_LOCAL || e->var->rank ||
      (type_is_float(e->type) && !at->floats_too))
    return e;
  const Usage *usage = survey_usage(at->survey, e->var);
  if (!usage || usage->writes.count != 1)
    return e;
  Site *store = usage->writes.at[0];
  if (store->reads || store->position >= at->position || !link_is_inside(at->link, store->link) ||
      --*at->budget < 0)
    return e;
  Resolution there = {at->survey, store->link, store->position, at->floats_too, at->budget};
  Expr *value = rewrite_expr(&(Rewriter){r->arena, &there, resolve_scalar}, store->stmt->value);
  bool is_stable = !survey_changes(at->survey, store->link, value);
  return is_stable && value->depth <= MAX_RESOLVED_DEPTH ? value : e;
}

static Expr *resolve(Arena *a, Resolution here, Expr *e) {
  if (!expr_reads_memory(e) || e->depth > MAX_EXPR_DEPTH / 2)
    return e;
  here.budget = &(int){MAX_RESOLVED_SCALARS};
  return rewrite_expr(&(Rewriter){a, &here, resolve_scalar}, e);
}

Expr *survey_resolve(Arena *a, const Survey *survey, Link *link, int position, Expr *e) {
  return resolve(a, (Resolution){survey, link, position}, e);
}

Expr *survey_resolve_floats_too(Arena *a, const Survey *survey, Link *link, int position, Expr *e) {
  return resolve(a, (Resolution){survey, link, position, .floats_too = true}, e);
}

bool link_holds(Link *link, int position) {
  return link->begin <= position && position < link->end;
}

Link *link_at_depth(Link *link, int depth) {
  while (link->depth > depth)
    link = link->outer;
  return link;
}

Link *link_common(Link *x, Link *y) {
  while (!link_is_inside(y, x))
    x = x->outer;
  return x;
}

bool link_is_inside(Link *link, Link *outer) {
  return link_holds(outer, link->begin);
}
