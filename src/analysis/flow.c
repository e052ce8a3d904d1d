// Which writes a read can see.
//
// A write counts only if it is certain. One under a data-dependent condition is certain for the
// reads under that same evaluation of the condition, so the writer's side shares with the reader's
// every link down to the last one that is in doubt.
#include "analysis/proof.h"

#include "analysis/express.h"
#include "analysis/projection.h"
#include "program/print.h"
#include "support/number.h"
#include "support/text.h"

// The instances of one write site that come before one instance of a read, and write its cell.
typedef struct {
  Side *side;
  Instance *write;
  Formula *feeds;
} Supply;

static Formula *instance_runs(Instance *x) {
  return formula_and(x->frame->side->model->arena, x->frame->known, instance_is_in_bounds(x));
}

// Those in the same execution of `within`. `feeds` is null if no instance is certain.
static Supply supply_of(Model *m, Instance *read, Site *write, Link *within) {
  if (write->any_cell || !link_holds(within, write->position))
    return (Supply){0};
  Instance *own = side_instance(m->side, write);
  int doubt = own->frame->doubt;
  for (int d = 0; d < write->index.count; d++)
    doubt = max64(doubt, affine_doubt(own->index[d]));
  Link *common = link_common(read->site->link, write->link);
  if (doubt > common->depth)
    return (Supply){0};
  Side *side = side_fork(m->side, link_at_depth(common, max64(doubt, within->depth)));
  Instance *x = side_instance(side, write);
  Formula *feeds = formula_and(m->arena, instances_share_cell(x, read), instance_precedes(x, read));
  for (Frame *f = x->frame; f->side == side; f = f->outer)
    if (f->link->kind != LINK_FACT)
      feeds = formula_and(m->arena, f->own, feeds);
  return (Supply){side, x, feeds};
}

// The same cell is written earlier in a list around the read.
static bool is_plainly_covered(Model *m, Site *read, Site *write) {
  if (write->position > read->position || !link_is_inside(read->link, write->link))
    return false;
  Formula *same = instances_share_cell(side_instance(m->side, write), side_instance(m->side, read));
  return same->kind == FORMULA_TRUE && !write->any_cell && !read->any_cell;
}

// By the plain stores from position `first` on, in the same execution of `within`.
static bool read_is_covered(Model *m, Site *read, Link *within, int first) {
  SiteList stores = {0};
  EACH (site, survey_usage(m->survey, read->var)->sites) {
    if (site->reads || site->position < first || !link_holds(within, site->position))
      continue;
    if (is_plainly_covered(m, read, site))
      return true;
    PUSH(m->arena, stores, site);
  }
  if (read->any_cell)
    return false;
  Instance *x = side_instance(m->side, read);
  Formula *uncovered = instance_runs(x);
  EACH (store, stores) {
    Supply supply = supply_of(m, x, store, within);
    if (!supply.feeds || !model_may_hold(m, formula_and(m->arena, uncovered, supply.feeds)))
      continue;
    Formula *covered = formula_project(m, supply.feeds, (Kept){.hidden = supply.side});
    if (covered)
      uncovered = formula_and(m->arena, uncovered, formula_not(m->arena, covered));
  }
  return !model_may_hold(m, uncovered);
}

bool reads_are_covered(Arena *a, Func *f, StmtList region, Var *var) {
  if (!region.count)
    return true;
  SCRATCH(scratch, arena_context(a));
  Model *m = model_new(scratch, scratch, f, region);
  const Usage *usage = survey_usage(m->survey, var);
  EACH (site, usage ? usage->sites : (SiteList){0})
    if (site->reads && !read_is_covered(m, site, m->survey->region, 0))
      return false;
  return true;
}

// A read further down must be covered by writes that also follow `s`. Any other can follow `s` only
// in a later trip of a loop around both, and must be covered within that trip.
bool var_is_live_after(Arena *a, Func *f, Stmt *s, Var *var) {
  if (var->kind != VAR_LOCAL)
    return true;
  SCRATCH(scratch, arena_context(a));
  Model *m = model_new(scratch, scratch, f, STMTS(f->root));
  const Usage *usage = survey_usage(m->survey, var);
  Site *statement = survey_statement(m->survey, s);
  if (!usage || !link_is_inside(statement->link, usage->scope))
    return false;
  EACH (site, usage->sites) {
    if (!site->reads)
      continue;
    bool follows = site->position >= statement->end;
    Link *within = link_common(statement->link, site->link);
    while (!follows && within != usage->scope && within->kind != LINK_TRIP)
      within = within->outer;
    if ((follows || within != usage->scope) &&
        !read_is_covered(m, site, within, follows ? statement->end : 0))
      return true;
  }
  return false;
}

// The last of the supply's instances, as a formula that pins its iterators. Null if none is found.
static Formula *pin_last(Model *m, Supply supply, Formula *known, Writer *writer) {
  Arena *a = m->arena;
  LIST(Frame *) loops = {0};
  for (Frame *f = supply.write->frame; f; f = f->outer)
    if (f->trip && f->trip->expr)
      PUSH(a, loops, f);
  AffineList time = {0};
  for (int i = loops.count - 1; i >= 0; i--)
    if (loops.at[i]->side == supply.side)
      PUSH(a, time,
           affine_scale(a, affine_column(a, loops.at[i]->trip),
                        loops.at[i]->link->stmt->step > 0 ? 1 : -1));
  Affine *last = time.count
                     ? formula_lexmax(m, known, supply.feeds, (Kept){.hidden = supply.side}, time)
                     : NULL;
  if (time.count && !last)
    return NULL;
  Formula *pinned = formula_bool(true);
  for (int i = loops.count - 1; i >= 0; i--) {
    Frame *loop = loops.at[i];
    Affine value = affine_column(a, loop->trip);
    if (loop->side == supply.side) {
      value = affine_scale(a, *last++, loop->link->stmt->step > 0 ? 1 : -1);
      pinned = formula_and(a, pinned, formula_eq(a, affine_column(a, loop->trip), value));
    }
    PUSH(m->results, writer->iterators, loop->link->stmt->var);
    PUSH(m->results, writer->iteration, affine_expr(m, value));
  }
  return pinned;
}

// Whether the cell that `from` accesses may be written after that and before `to`.
static bool may_be_overwritten(Model *m, Formula *known, Instance *from, Instance *to,
                               Link *shared) {
  Arena *a = m->arena;
  Side *side = side_fork(m->side, shared);
  EACH (site, survey_usage(m->survey, from->site->var)->writes) {
    if (!link_holds(shared, site->position))
      continue;
    Instance *x = side_instance(side, site);
    Formula *f = formula_and(a, known, instance_runs(x));
    f = formula_and(a, f, instances_share_cell(x, from));
    f = formula_and(a, f, formula_and(a, instance_precedes(from, x), instance_precedes(x, to)));
    if (model_may_hold(m, f))
      return true;
  }
  return false;
}

// Whether the read lies in the same execution of the variable's scope as the pinned write does.
static bool shares_scope(Model *m, Formula *known, Supply supply, Instance *read, Link *scope) {
  if (!link_is_inside(read->site->link, scope))
    return false;
  Frame *mine = side_frame(supply.side, scope), *theirs = side_frame(m->side, scope);
  for (; mine != theirs; mine = mine->outer, theirs = theirs->outer)
    if (mine->trip && !model_implies(m, known,
                                     formula_eq(m->arena, affine_column(m->arena, mine->trip),
                                                affine_column(m->arena, theirs->trip))))
      return false;
  return true;
}

static Var *changed_operand(Model *m, Formula *known, Supply supply, Instance *read) {
  EACH (usage, m->survey->usages) {
    EACH (site, usage->sites) {
      if (site->stmt != supply.write->site->stmt || !site->reads)
        continue;
      Instance *operand = side_instance(supply.side, site);
      Formula *evaluated = formula_and(m->arena, known, operand->frame->known);
      if (!shares_scope(m, known, supply, read, usage->scope) ||
          may_be_overwritten(m, evaluated, operand, read, supply.side->shared))
        return usage->var;
    }
  }
  return NULL;
}

// Null `store` if this site is not always the last to have written the cell.
static Writer try_writer(Model *m, Instance *read, Site *store) {
  Arena *a = m->arena;
  Supply supply = supply_of(m, read, store, survey_usage(m->survey, store->var)->scope);
  Formula *known = instance_runs(read);
  if (!supply.feeds || !model_may_hold(m, formula_and(a, known, supply.feeds)))
    return (Writer){0};
  Formula *covered = formula_project(m, supply.feeds, (Kept){.hidden = supply.side});
  Writer writer = {store->stmt};
  Formula *pinned =
      covered && model_implies(m, known, covered) ? pin_last(m, supply, known, &writer) : NULL;
  if (!pinned)
    return (Writer){0};
  known = formula_and(a, formula_and(a, known, supply.write->frame->known), pinned);
  known = formula_and(a, known, instances_share_cell(supply.write, read));
  if (may_be_overwritten(m, known, supply.write, read, supply.side->shared))
    return (Writer){0};
  writer.changed = changed_operand(m, known, supply, read);
  return writer;
}

static bool writers_agree(Writer x, Writer y) {
  return x.store == y.store && exprs_equal(x.iteration, y.iteration);
}

// One load may be evaluated at several places of the statement, under different conditions.
Writer sole_writer(Arena *a, Func *f, Stmt *reader, Expr *load) {
  SCRATCH(scratch, arena_context(a));
  Model *m = model_new(scratch, a, f, STMTS(f->root));
  SiteList sites = survey_usage(m->survey, load->var)->sites;
  Writer agreed = {0};
  EACH (read, sites) {
    if (read->stmt->tag->id != reader->tag->id || !read->load || !expr_equal(read->load, load))
      continue;
    Writer writer = {0};
    for (int i = sites.count - 1; i >= 0 && !writer.store; i--)
      if (!sites.at[i]->reads)
        writer = try_writer(m, side_instance(m->side, read), sites.at[i]);
    if (!writer.store || (agreed.store && !writers_agree(agreed, writer))) {
      agreed.store = NULL;
      break;
    }
    if (!agreed.changed)
      agreed = writer;
  }
  if (!agreed.store)
    return (Writer){.doubt =
                        format(a, "no one plain store is certain to be the last that wrote `%s`",
                               print_expr(a, load))};
  Expr *value = agreed.store->value;
  if (value->kind == EXPR_CALL && !value->callee->pure)
    return (Writer){.doubt =
                        format(a, "`%s` is the result of an impure call", print_expr(a, load))};
  return agreed;
}
