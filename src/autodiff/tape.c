// Tapes. A local with a tape lives in it: the forward program keeps it there, at the place for the
// current trips of the loops around its declaration, and so leaves every last value behind.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "selector/selector.h"
#include "support/text.h"

static void note_wish(Diff *d, const char *const *names, Wish wish) {
  for (; names && *names; names++) {
    Note *n = note(d, select_var(d->arena, d->func, NULL, *names));
    if (n->wish && n->wish != wish)
      fail(d->ctx, FT_INVALID, "`%s` is to be both always and never taped", *names);
    n->wish = wish;
  }
}

void note_wishes(Diff *d) {
  if ((unsigned)d->options.tape > FT_TAPE_NOTHING)
    fail(d->ctx, FT_INVALID, "%d is not a tape mode", (int)d->options.tape);
  note_wish(d, d->options.always_tape, WISH_TAPE);
  note_wish(d, d->options.never_tape, WISH_RECOMPUTE);
}

static Var *add_tape(Diff *d, Var *var, const char *suffix, ExprList extents) {
  const char *name = unused_name(d, format(d->arena, "%s_%s", var->name, suffix));
  return func_add_array(d->arena, &d->tapes, name, var->type, extents, false, true);
}

typedef struct {
  bool has_size;
  ExprList extents, prefix;
} Layout;

static Layout lay_out(Diff *d, Stmt *s, Var *var, ExprList shape) {
  Arena *a = d->arena;
  StmtList path = path_to(d, s);
  ExprList extents = {0}, prefix = {0};
  for (int i = 0; i < path.count; i++) {
    if (path.at[i]->kind == FT_STMT_WHILE)
      return (Layout){0};
    if (path.at[i]->kind != FT_STMT_FOR)
      continue;
    PUSH(a, extents, extent_for_trips(d, SLICE(path, 0, i + 1), true));
    PUSH(a, prefix, trip_number(a, path.at[i]));
  }
  EACH (extent, shape)
    PUSH(a, extents, extent_for(d, extent, path, true));
  return (Layout){!CONTAINS(extents, NULL) && extents.count <= MAX_RANK && var->type != FT_POINTER,
                  extents, prefix};
}

const Home *new_tape(Diff *d, Stmt *s, Var *var, ExprList shape) {
  Layout layout = lay_out(d, s, var, shape);
  return layout.has_size
             ? MAKE(d->arena, Home, add_tape(d, var, "tape", layout.extents), layout.prefix)
             : NULL;
}

static bool is_written_by_call(Diff *d, Var *var) {
  EACH (s, stmts_flatten(d->arena, d->func->root->body))
    if (is_impure(s) && stmts_write(STMTS(s), var))
      return true;
  return false;
}

bool can_recompute(Diff *d, Var *var) {
  Var *saved = note(d, var)->saves;
  return !is_written_by_call(d, var) && (!saved || can_recompute(d, saved));
}

bool prefers_recomputing(Diff *d, Var *buffer) {
  Wish wish = note(d, buffer)->wish;
  SavedBox box;
  return (wish ? wish == WISH_RECOMPUTE : d->options.tape == FT_TAPE_NOTHING) &&
         can_recompute(d, buffer) &&
         box_around(d, d->func, d->func->root->body, buffer, ACCESS_ALL, &box);
}

typedef struct {
  Diff *diff;
  Stmt *stmt;
  bool found;
} Search;

static bool find_lost_argument(void *data, Expr *e) {
  Search *search = data;
  if (e->kind == EXPR_LOAD && e->var->kind == VAR_BUFFER)
    search->found |= is_overwritten(search->diff, search->stmt, e);
  return !search->found;
}

// Whether to recompute this scalar would take a larger tape than its own.
static bool sums_lost_values(Diff *d, Var *var, StmtList writes) {
  Search search = {d};
  EACH (s, stmts_flatten(d->arena, writes))
    if (stmt_is_write(s) && stmts_contain_kind(path_in_scope(d, s, var), FT_STMT_FOR))
      walk_own_exprs(&(Walker){.expr = find_lost_argument, .data = &search}, search.stmt = s);
  return search.found;
}

// The default mode. It does not spend a parameter on a scalar that takes no loop to compute.
static bool is_worth_taping(Diff *d, Stmt *def) {
  Var *var = def->var;
  StmtList path = path_to(d, def);
  bool in_loop = false;
  EACH (s, path)
    in_loop |= stmt_is_loop(s);
  if (note(d, var)->saves || var->rank)
    return !note(d, var)->saves && !in_loop;
  StmtList scope = stmt_siblings(path.at[path.count - 2], LAST(path));
  StmtList writes = slice_writes(d->arena, scope, (VarList){&var, 1});
  return in_loop ? sums_lost_values(d, var, writes) : stmts_contain_kind(writes, FT_STMT_FOR);
}

static bool wants_tape(Diff *d, Stmt *def) {
  Note *n = note(d, def->var);
  if (n->is_volatile)
    return false;
  if (n->saves && n->saves->kind == VAR_BUFFER)
    return !prefers_recomputing(d, n->saves);
  if (n->wish)
    return n->wish == WISH_TAPE;
  if (d->options.tape == FT_TAPE_NO_REUSE_ONLY)
    return is_worth_taping(d, def);
  return d->options.tape == FT_TAPE_ALL;
}

bool would_be_taped(Diff *d, Var *var) {
  Stmt *def = declaration(d, var);
  if (note(d, var)->is_placed)
    return note(d, var)->tape;
  return (!can_recompute(d, var) || wants_tape(d, def)) &&
         lay_out(d, def, var, def->index).has_size;
}

const Home *tape_of(Diff *d, Var *var) {
  Note *n = note(d, var);
  if (n->is_placed)
    return n->tape;
  Stmt *def = declaration(d, var);
  const char *name = (n->saves ? n->saves : var)->name;
  bool must = !can_recompute(d, var) && !n->is_volatile;
  if (must && n->wish == WISH_RECOMPUTE)
    cannot(d, def, "`%s` must be taped, since it comes from a call that is not pure", name);
  n->is_placed = true;
  n->tape = must || wants_tape(d, def) ? new_tape(d, def, var, def->index) : NULL;
  if (!n->tape && n->wish == WISH_TAPE && !n->is_volatile)
    cannot(d, def, "`%s` cannot be taped: the size would not follow from the parameters", name);
  return n->tape;
}

bool depends_on_rounding(Diff *d, Expr *e) {
  if (e->kind == EXPR_LOAD && e->var->kind == VAR_LOCAL &&
      (type_is_float(e->type) || e->type == FT_BOOL))
    return !is_settled(d, e->var) ? d->options.tape != FT_TAPE_ALL : !tape_of(d, e->var);
  EACH (arg, e->args)
    if (depends_on_rounding(d, arg))
      return true;
  return e->kind == EXPR_OP && type_is_float(e->type) && e->args.count > 1;
}

static bool may_fill_tape(Diff *d, StmtList branch) {
  Search search = {d};
  EACH (s, stmts_flatten(d->arena, branch)) {
    if (!stmt_is_write(s))
      continue;
    search.stmt = s;
    search.found |= s->var->kind == VAR_LOCAL && tape_of(d, s->var);
    bool adds = s->kind == FT_STMT_REDUCE_TO && s->op == FT_OP_ADD;
    if (d->options.tape != FT_TAPE_NOTHING)
      walk_expr(&(Walker){.expr = find_lost_argument, .data = &search},
                adds ? s->value : stmt_stored_value(d->arena, s));
  }
  return search.found;
}

// Under another schedule a comparison may come out the other way, and the backward program would
// then read tapes that the forward one never filled. So it is told which branch was taken.
void tape_decisions(Diff *d) {
  Arena *a = d->arena;
  EACH (seen, stmts_flatten(a, d->func->root->body)) {
    if (seen->kind != FT_STMT_IF || !depends_on_rounding(d, seen->cond) ||
        (!may_fill_tape(d, seen->body) && !may_fill_tape(d, seen->orelse)))
      continue;
    Stmt *s = LAST(path_to(d, seen));
    StmtList code = {0};
    struct ft_stmt told = *s;
    told.cond = declare(d, s, "taken", s->cond, &code);
    const Home *tape = new_tape(d, s, told.cond->var, NO_INDEX);
    if (!tape)
      continue;
    *note(d, told.cond->var) = (Note){.is_placed = true, .tape = tape};
    PUSH(a, code, stmt_new(a, told));
    replace_with(d, s, code);
  }
}

Home shadow_of(Diff *d, Var *buffer, StmtList *out) {
  Arena *a = d->arena;
  Stmt *root = d->func->root;
  SavedBox box;
  if (!box_around(d, d->func, root->body, buffer, ACCESS_ALL, &box))
    cannot(d, root, "`%s` is overwritten and its size is unknown; declare its extents",
           buffer->name);
  Home shadow = {local_like(d, buffer, "_again", buffer->rank), .origin = box.origin};
  PUSH(a, *out, stmt_var_def(a, derive(d, "recompute", root), shadow.array, box.extents));
  if (reads_are_covered(a, d->func, root->body, buffer)) {
    PUSH(a, *out, fill_with_zeros(d, root, shadow.array, box.extents)); // for snapshots
    return shadow;
  }
  Home entry = {add_tape(d, buffer, "entry", box.extents), .origin = box.origin};
  PUSH(a, d->prologue, box_copy(d, "tape", root, &box, entry, (Home){buffer}));
  PUSH(a, *out, box_copy(d, "recompute", root, &box, shadow, entry));
  return shadow;
}

static void drop_unread_tapes(Diff *d, StmtList backward) {
  struct Func read = {0};
  for (int i = 0; i < d->tapes.params.count; i++)
    if (stmts_read(backward, d->tapes.buffers.at[i].var)) {
      PUSH(d->arena, read.params, d->tapes.params.at[i]);
      PUSH(d->arena, read.buffers, d->tapes.buffers.at[i]);
    }
  d->tapes = read;
}

static const Home *tape_in_use(Diff *d, Var *var) {
  const Home *tape = var ? note(d, var)->tape : NULL;
  return tape && func_buffer(&d->tapes, tape->array) ? tape : NULL;
}

// The trip numbers may themselves read locals that have tapes.
static ExprList tape_index(const Rewriter *r, const Home *tape, ExprList index) {
  return home_index(r->arena, &(Home){.prefix = rewrite_exprs(r, tape->prefix)}, index);
}

static Expr *read_tape(const Rewriter *r, Expr *e) {
  const Home *tape =
      e->kind == EXPR_LOAD || e->kind == EXPR_ADDRESS ? tape_in_use(r->data, e->var) : NULL;
  if (!tape)
    return e;
  struct ft_expr fields = *e;
  fields.var = tape->array;
  fields.args = tape_index(r, tape, e->args);
  return expr_new(r->arena, fields);
}

// A statement of the kernel keeps its labels, and is `$tape{...}` as well.
static Tag *taping(Arena *a, Tag *tag) {
  struct Tag *both = arena_copy(a, tag, 1, sizeof *tag);
  if (!tag->derivation) {
    both->derivation = "tape";
    PUSH(a, both->sources, tag);
  }
  return both;
}

// Nothing inside a counted <While> has a tape, so it can run as it was written.
static void write_tape(const Rewriter *r, Stmt *s, StmtList *out) {
  Diff *d = r->data;
  if (remark(d, s)->was_while)
    s = remark(d, s)->was_while;
  const Home *tape = tape_in_use(d, s->var);
  if (tape && s->kind == FT_STMT_VAR_DEF)
    return;
  struct ft_stmt fields = *rewrite_parts(r, in_written_order(d, s));
  if (tape) {
    fields.tag = taping(d->arena, s->tag);
    fields.var = tape->array;
    fields.index = tape_index(r, tape, fields.index);
  }
  fields.promises = LIST_COPY(d->arena, fields.promises);
  for (int i = 0; i < fields.promises.count; i++)
    if ((tape = tape_in_use(d, fields.promises.at[i].var)))
      fields.promises.at[i].var = tape->array;
  PUSH(d->arena, *out, stmt_new(d->arena, fields));
}

static bool belongs_in_forward(void *data, Stmt *s) {
  Diff *d = data;
  return s->tag->id < d->first_helper || (stmt_is_write(s) && func_buffer(&d->tapes, s->var));
}

StmtList forward_body(Diff *d, StmtList backward) {
  Arena *a = d->arena;
  drop_unread_tapes(d, backward);
  StmtList body = {0};
  EACH (copy, d->prologue)
    if (func_buffer(&d->tapes, vars_written(a, STMTS(copy)).at[0]))
      PUSH(a, body, copy);
  APPEND(a, body, rewrite_stmts(&(Rewriter){a, d, read_tape, write_tape}, d->func->root->body));
  return slice_closed(a, body, belongs_in_forward, d);
}
