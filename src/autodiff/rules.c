// Derivatives that the user wrote, as kernels of their own that are inlined: for an outside
// function, or for a run of statements.
#include "analysis/proof.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "selector/selector.h"
#include "support/text.h"

#include <string.h>

#define EACH_RULE(rule, options)                                                                   \
  for (const ft_grad_rule *rule = (options)->rules;                                                \
       rule && rule < (options)->rules + (options)->rule_count; rule++)

void check_rules(Diff *d) {
  if (d->options.rule_count < 0 || (d->options.rule_count && !d->options.rules))
    fail(d->ctx, FT_INVALID, "`rule_count` does not count the `rules`");
  EACH_RULE(rule, &d->options) {
    require_argument(d->ctx, rule->code, "a rule's code");
    if (!rule->function == !rule->first)
      fail(d->ctx, FT_INVALID, "a rule needs either `function` or `first`");
    if (ft_program_context(rule->code) != d->ctx)
      fail(d->ctx, FT_INVALID, "the rule `%s` is of another context", rule->code->func->name);
    arena_hold(d->arena, rule->code->arena);
  }
}

bool has_range_rules(const ft_grad_options *options) {
  EACH_RULE(rule, options)
  if (rule->first)
    return true;
  return false;
}

// A copy of the code for the kernel to use, which also gets the tables that it reads.
static StmtList inlined(Diff *d, Func *code) {
  EACH (buffer, code->buffers)
    if (!buffer.base && !func_buffer(d->func, buffer.var))
      PUSH(d->arena, d->func->buffers, buffer);
  return stmts_clone(&d->tags, single_exit(&(Tags){d->arena, code->next_id}, code), "rule");
}

static Func *function_rule(Diff *d, Stmt *s, Expr *call, int argument) {
  const char *name = call->callee->name;
  if (call->args.at[argument]->kind == EXPR_ADDRESS)
    cannot(d, s, "the outside function `%s` reads the array `%s`; give a rule for this statement",
           name, call->args.at[argument]->var->name);
  EACH_RULE(rule, &d->options)
  if (rule->function && !strcmp(rule->function, name) && rule->argument == argument)
    return rule->code->original;
  cannot(d, s, "the outside function `%s` has no rule for its argument %d, counting from 0", name,
         argument);
}

Expr *call_partial(Diff *d, Stmt *s, Expr *call, int argument, StmtList *out) {
  Arena *a = d->arena;
  Func *code = function_rule(d, s, call, argument);
  StmtList body = inlined(d, code);
  bool fits = code->params.count == call->args.count && type_is_float(code->result) && body.count &&
              LAST(body)->kind == FT_STMT_RETURN;
  VarList params = {0};
  ExprList args = {0};
  for (int k = 0; fits && k < call->args.count; k++) {
    Var *param = code->params.at[k].var;
    fits = param->type != FT_POINTER && call->args.at[k]->type != FT_POINTER;
    PUSH(a, params, param);
    PUSH(a, args, fits ? expr_cast(a, param->type, call->args.at[k]) : NULL);
  }
  if (!fits)
    fail_at(d->ctx, FT_INVALID, code->root->tag->place,
            "the rule `%s` must take the %d numbers that `%s` does, and return a derivative",
            code->name, call->args.count, call->callee->name);
  body = stmts_substitute_all(a, body, params, args);
  APPEND(a, *out, SLICE(body, 0, body.count - 1));
  return expr_cast(a, call->type, LAST(body)->value);
}

// The variable that has this name just after `last`, or null.
static Var *visible(Diff *d, Stmt *last, const char *name) {
  StmtList path = path_to(d, last);
  for (int i = path.count - 1; i > 0; i--) {
    Stmt *parent = path.at[i - 1];
    StmtList list = stmt_siblings(parent, path.at[i]);
    for (int k = INDEX_OF(list, path.at[i]); k >= 0; k--)
      if (list.at[k]->kind == FT_STMT_VAR_DEF && !strcmp(list.at[k]->var->name, name))
        return list.at[k]->var;
    if (parent->kind == FT_STMT_FOR && !strcmp(parent->var->name, name))
      return parent->var;
  }
  EACH (buffer, d->func->buffers)
    if (!strcmp(buffer.var->name, name))
      return buffer.var;
  int param = func_param_named(d->func, name);
  return param >= 0 && d->func->params.at[param].var->type != FT_POINTER
             ? d->func->params.at[param].var
             : NULL;
}

static Binding find_binding(Diff *d, const Range *range, const char *name) {
  static const char before[] = "_before";
  Stmt *last = LAST(range->run);
  size_t length = strlen(name), stem = length - strlen(before);
  Var *var = visible(d, last, name);
  if (var)
    return (Binding){var, VALUE_AFTER};
  if (!strncmp(name, "d_", 2) && (var = visible(d, last, name + 2)))
    return (Binding){var, GRADIENT};
  if (length > strlen(before) && !strcmp(name + stem, before) &&
      (var = visible(d, range->run.at[0], arena_substring(d->arena, name, stem))))
    return (Binding){var, VALUE_BEFORE};
  fail_at(d->ctx, FT_INVALID, range->rule->root->tag->place,
          "the rule's parameter `%s` is not `v`, `v_before` or `d_v` for a variable `v` in scope",
          name);
}

// Makes the code use a stand-in with the rank of the kernel's variable.
static void bind_param(Diff *d, Range *range, int position) {
  Arena *a = d->arena;
  Func *rule = range->rule;
  Var *param = rule->params.at[position].var, *array = NULL;
  Binding b = find_binding(d, range, param->name);
  Type type = b.role == GRADIENT && type_is_half(b.var->type) ? FT_F32 : b.var->type;
  b.stand_in = var_new(a, VAR_BUFFER, param->name, type, b.var->rank);
  EACH (buffer, rule->buffers)
    if (buffer_param(rule, &buffer) == position && !buffer.path)
      array = buffer.var;
  bool is_symbol = b.var->kind == VAR_PARAM || b.var->kind == VAR_ITERATOR;
  bool fits = param->type != FT_POINTER
                  ? !b.var->rank
                  : array && array->type == type && (!is_symbol || b.role == GRADIENT) &&
                        (array->rank == b.var->rank || (!b.var->rank && array->rank == 1));
  if (!fits)
    fail_at(d->ctx, FT_INVALID, rule->root->tag->place,
            "the rule's parameter `%s` does not fit `%s`, which has %d dimensions of %s",
            param->name, b.var->name, b.var->rank, ft_type_name(type));
  if (array && b.role != GRADIENT && stmts_write(range->code, array))
    fail_at(d->ctx, FT_INVALID, rule->root->tag->place,
            "the rule writes `%s`, which is not a gradient", param->name);
  Expr *value = is_symbol && b.role != GRADIENT ? expr_symbol(a, b.var)
                : array                         ? NULL
                                                : expr_load(a, b.stand_in, NO_INDEX);
  range->code = array ? stmts_redirect(a, range->code, array, b.stand_in,
                                       b.var->rank ? NULL : no_subscripts, NULL)
                      : stmts_substitute(a, range->code, param, expr_cast(a, param->type, value));
  note(d, b.var)->has_rule = true;
  PUSH(a, range->bindings, b);
}

static StmtList select_run(Diff *d, const ft_grad_rule *rule) {
  Stmt *first = select_one(d->arena, d->func, rule->first),
       *last = rule->last ? select_one(d->arena, d->func, rule->last) : first;
  StmtList path = path_to(d, first),
           list = path.count > 1 ? stmt_siblings(path.at[path.count - 2], first) : NO_STMTS;
  int begin = INDEX_OF(list, first), end = INDEX_OF(list, last) + 1;
  if (begin < 0 || end <= begin)
    fail_at(d->ctx, FT_INVALID, first->tag->place,
            "a rule's statements must be in one block, with `first` not after `last`");
  StmtList run = SLICE(list, begin, end);
  EACH (s, run)
    if (s->kind == FT_STMT_VAR_DEF && stmts_use(SLICE(list, end, list.count), s->var))
      cannot(d, s, "`%s` is used after the statements of a rule; declare it before them",
             s->var->name);
  if (stmts_jump_out(run))
    cannot(d, first, "a jump leaves the statements of this rule");
  return run;
}

// Where the run sets a variable before it reads it, the old value gets no gradient, so the code
// need not say that.
static void overrule(Diff *d, StmtList run) {
  EACH (s, stmts_flatten(d->arena, run)) {
    if (remark(d, s)->overruled)
      fail_at(d->ctx, FT_INVALID, s->tag->place, "two rules are for this statement");
    remark(d, s)->overruled = true;
    remark(d, s)->is_initial =
        s->kind == FT_STMT_STORE && reads_are_covered(d->arena, d->func, run, s->var);
    if (s->var)
      note(d, s->var)->has_rule = true;
  }
}

void find_ranges(Diff *d) {
  Arena *a = d->arena;
  EACH_RULE(rule, &d->options) {
    if (!rule->first)
      continue;
    Range *range =
        MAKE(a, Range, flatten_buffers(a, rule->code->original, true), select_run(d, rule));
    overrule(d, range->run);
    range->code = inlined(d, range->rule);
    range->code.count -= range->code.count && LAST(range->code)->kind == FT_STMT_RETURN;
    for (int i = 0; i < range->rule->params.count; i++)
      bind_param(d, range, i);
    PUSH(a, d->ranges, range);
  }
  // Empty blocks mark the ends, which other rewrites leave alone.
  EACH (range, d->ranges) {
    Stmt *first = range->run.at[0], *last = LAST(range->run);
    range->start = stmt_new(a, (struct ft_stmt){FT_STMT_BLOCK, tag_hidden(&d->tags, first->tag)});
    range->end = stmt_new(a, (struct ft_stmt){FT_STMT_BLOCK, tag_hidden(&d->tags, last->tag)});
    insert_before(d, first, STMTS(range->start));
    insert_after(d, last, STMTS(range->end));
  }
}

// Rewrites the code as if the variables in a list were zero and could not be written.
static Expr *load_zero(const Rewriter *r, Expr *e) {
  return e->kind == EXPR_LOAD && CONTAINS(*(VarList *)r->data, e->var)
             ? expr_number(r->arena, e->type, 0)
             : e;
}

static void drop_write(const Rewriter *r, Stmt *s, StmtList *out) {
  if (!stmt_is_write(s) || !CONTAINS(*(VarList *)r->data, s->var))
    PUSH(r->arena, *out, rewrite_parts(r, s));
}

// The cells of a variable that the code would read if it stood in the marker.
static SavedBox box_read(Diff *d, const Range *range, Var *var, Stmt *marker) {
  Arena *a = d->arena;
  struct Func *f = func_copy(a, d->func);
  StmtList code = range->code;
  EACH (b, range->bindings) {
    ExprList unknown = {NEW_ARRAY(a, Expr *, b.var->rank), b.var->rank}, strides = {0};
    while (strides.count < unknown.count)
      PUSH(a, strides, expr_int(a, 1));
    if (b.role == GRADIENT)
      PUSH(a, f->buffers,
           (Buffer){b.stand_in, .extents = unknown, .strides = strides, .global = b.var->name});
    else
      code = stmts_redirect(a, code, b.stand_in, b.var, NULL, NULL);
  }
  Stmt *probe = stmt_with_body(a, marker, code);
  f->root = stmt_replace(a, f->root, marker->tag->id, STMTS(probe));
  SavedBox box;
  if (!box_around(d, f, STMTS(probe), var, ACCESS_READS, &box))
    cannot(d, marker, "the rule needs a copy of `%s`; declare its extents", var->name);
  box.is_exact = false;
  return box;
}

// A value that does not last is copied at the marker.
static StmtList bind_value(Diff *d, const Range *range, Binding b, StmtList code) {
  Home home = {b.var};
  if (stmts_use(code, b.stand_in) && !is_settled(d, b.var)) {
    Stmt *marker = b.role == VALUE_BEFORE ? range->start : range->end;
    SavedBox box = box_read(d, range, b.var, marker);
    StmtList copy = {0};
    home = copy_box(d, range->run.at[0], b.var, b.role == VALUE_BEFORE ? "_before" : "_after", &box,
                    &copy);
    note(d, home.array)->wish = note(d, b.var)->wish;
    insert_before(d, marker, copy);
  }
  return move_to_home(d->arena, code, b.stand_in, &home);
}

// To leave one out would give it a gradient of zero, unnoticed.
static void require_gradients(Diff *d, const Range *range) {
  VarList bound = {0};
  EACH (b, range->bindings)
    if (b.role == GRADIENT)
      PUSH(d->arena, bound, b.var);
  EACH (var, vars_free(d->arena, range->run))
    if (is_active(d, var) && !CONTAINS(bound, var))
      cannot(d, range->run.at[0], "the rule `%s` has no parameter `d_%s`", range->rule->name,
             var->name);
}

void bind_ranges(Diff *d) {
  Arena *a = d->arena;
  EACH (range, d->ranges) {
    require_gradients(d, range);
    StmtList code = range->code;
    VarList unwanted = {0};
    EACH (b, range->bindings) {
      if (b.role != GRADIENT)
        code = bind_value(d, range, b, code);
      else if (is_active(d, b.var))
        code = stmts_redirect(a, code, b.stand_in, derivative(d, b.var), NULL, NULL);
      else
        PUSH(a, unwanted, b.stand_in);
    }
    remark(d, range->end)->code =
        rewrite_stmts(&(Rewriter){a, &unwanted, load_zero, drop_write}, code);
  }
}
