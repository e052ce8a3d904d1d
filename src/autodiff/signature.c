// The inputs and outputs of a differentiation, and the parameters that it adds for them.
#include "analysis/proof.h"
#include "arith/simplify.h"
#include "ast/walk.h"
#include "autodiff/diff.h"
#include "program/verify.h"
#include "recover/recover.h"
#include "support/text.h"

#include <string.h>

// The floating-point variables that a parameter gives: itself, its array, or a struct's fields.
static VarList floats_of(Diff *d, int param) {
  VarList vars = {0};
  if (type_is_float(d->func->params.at[param].var->type))
    PUSH(d->arena, vars, d->func->params.at[param].var);
  EACH (buffer, d->func->buffers)
    if (type_is_float(buffer.var->type) && buffer_param(d->func, &buffer) == param)
      PUSH(d->arena, vars, buffer.var);
  return vars;
}

static bool writes_param(Diff *d, int param) {
  const Param *p = &d->func->params.at[param];
  EACH (var, floats_of(d, param))
    if ((!p->is_const || !p->element) && stmts_write(d->func->root->body, var))
      return true;
  return false;
}

static bool reads_at_entry(Diff *d, int param) {
  SCRATCH(scratch, d->ctx);
  StmtList body = d->func->root->body;
  EACH (var, floats_of(d, param))
    if (stmts_read(body, var) &&
        (!stmts_write(body, var) || !reads_are_covered(scratch, d->func, body, var)))
      return true;
  return false;
}

static int param_for_role(Diff *d, const char *name, const char *role) {
  Func *f = d->func;
  int param = func_param_named(f, name);
  if (param < 0) {
    StringList names = {0};
    EACH (p, f->params)
      PUSH(d->arena, names, p.var->name);
    const char *near = nearest_word(name, names);
    fail_at(d->ctx, FT_INVALID, f->root->tag->place, "`%s` has no parameter `%s` to be an %s%s",
            f->name, name, role, near ? format(d->arena, "; did you mean `%s`?", near) : "");
  }
  if (!floats_of(d, param).count)
    fail_at(d->ctx, FT_INVALID, f->root->tag->place,
            "`%s` cannot be an %s: it is not of a floating-point type", name, role);
  return param;
}

static void make_output(Diff *d, int param) {
  EACH (var, floats_of(d, param))
    note(d, var)->is_output = true;
}

static void make_input(Diff *d, int param) {
  EACH (var, floats_of(d, param))
    note(d, var)->is_input = true;
  if (writes_param(d, param))
    make_output(d, param);
}

static void name_output(Diff *d, const char *name) {
  Place place = d->func->root->tag->place;
  if (!strcmp(name, "return")) {
    if (!type_is_float(d->func->result))
      fail_at(d->ctx, FT_INVALID, place, "`%s` returns no floating-point number", d->func->name);
    d->result_is_output = true;
    return;
  }
  int param = param_for_role(d, name, "output");
  if (!writes_param(d, param))
    fail_at(d->ctx, FT_INVALID, place, "`%s` cannot be an output: `%s` does not write it", name,
            d->func->name);
  make_output(d, param);
}

void choose_roles(Diff *d) {
  Func *f = d->func;
  for (const char *const *name = d->options.inputs; name && *name; name++)
    make_input(d, param_for_role(d, *name, "input"));
  for (const char *const *name = d->options.outputs; name && *name; name++)
    name_output(d, *name);
  d->result_is_output |= !d->options.outputs && type_is_float(f->result);
  bool has_input = false, has_output = d->result_is_output;
  for (int i = 0; i < f->params.count; i++) {
    if (!d->options.inputs && reads_at_entry(d, i))
      make_input(d, i);
    if (!d->options.outputs && writes_param(d, i))
      make_output(d, i);
    EACH (var, floats_of(d, i)) {
      has_input |= note(d, var)->is_input;
      has_output |= note(d, var)->is_output;
    }
  }
  if (!has_input || !has_output)
    fail_at(d->ctx, FT_INVALID, f->root->tag->place, "`%s` has no floating-point %s", f->name,
            has_input ? "output to differentiate" : "input to differentiate with respect to");
}

const char *unused_name(Diff *d, const char *name) {
  const char *tried = name;
  for (int n = 2;
       func_param_named(d->func, tried) >= 0 || func_param_named(&d->tapes, tried) >= 0 ||
       func_param_named(&d->gradients, tried) >= 0;
       n++)
    tried = format(d->arena, "%s_%d", name, n);
  return tried;
}

// The same place in the memory that `pointer` reaches, be it a field or behind a pointer field.
static Var *mirror(Diff *d, Var *var, Var *pointer, bool is_whole) {
  Arena *a = d->arena;
  if (note(d, var)->derivative)
    return note(d, var)->derivative;
  Buffer buffer = *func_buffer(d->func, var);
  buffer.base = buffer.base->kind == EXPR_LOAD
                    ? expr_load(a, mirror(d, buffer.base->var, pointer, false), buffer.base->args)
                    : expr_symbol(a, pointer);
  const char *name = is_whole ? pointer->name : format(a, "d_%s", var->name);
  buffer.var =
      var_new(a, VAR_BUFFER, name, is_whole ? type_promote(var->type) : var->type, var->rank);
  buffer.is_restrict = true;
  PUSH(a, d->gradients.buffers, buffer);
  return note(d, var)->derivative = buffer.var;
}

static Role add_gradient_param(Diff *d, int position, bool forward_mode) {
  Arena *a = d->arena;
  Param param = d->func->params.at[position];
  VarList vars = floats_of(d, position);
  Note *first = vars.count ? note(d, vars.at[0]) : NULL;
  if (!first || (!first->is_input && !first->is_output))
    return (Role){0};
  Role role = {first->is_input, first->is_output, d->gradients.params.count};
  const char *name = unused_name(d, format(a, "d_%s", param.var->name));
  bool is_const = forward_mode && !first->is_output;
  if (param.var->type != FT_POINTER) {
    first->derivative = func_add_array(a, &d->gradients, name, type_promote(param.var->type),
                                       NO_INDEX, is_const, true);
    return role;
  }
  param.var = var_new(a, VAR_PARAM, name, FT_POINTER, 0);
  if (type_is_half(param.element)) // a sum of many terms would stop growing in 16 bits
    param.element = FT_F32;
  param.is_const = is_const;
  param.is_restrict = true;
  PUSH(a, d->gradients.params, param);
  EACH (var, vars)
    mirror(d, var, param.var, param.element != FT_VOID);
  return role;
}

Role *add_gradient_params(Diff *d, bool forward_mode) {
  Arena *a = d->arena;
  int count = d->func->params.count;
  Role *roles = NEW_ARRAY(a, Role, count + 1);
  for (int i = 0; i < count; i++)
    roles[i] = add_gradient_param(d, i, forward_mode);
  roles[count] = (Role){false, d->result_is_output, d->gradients.params.count};
  if (d->result_is_output) {
    const char *name = unused_name(d, "d_return");
    Type type = type_promote(d->func->result);
    d->d_return = forward_mode ? func_add_array(a, &d->gradients, name, type, NO_INDEX, false, true)
                               : func_add_scalar(a, &d->gradients, name, type);
  }
  return roles;
}

void add_params(Arena *a, struct Func *f, Func *more) {
  APPEND(a, f->params, more->params);
  APPEND(a, f->buffers, more->buffers);
}

ft_program *finish_program(Diff *d, struct Func *f, const char *suffix, StmtList body) {
  Arena *a = d->arena;
  f->name = format(a, "%s_%s", f->name, suffix);
  f->root = stmt_with_body(a, f->root, body);
  f->next_id = d->tags.next_id;
  f->is_derivative = true;
  verify_func(d->ctx, f, FT_INTERNAL);
  return program_new(a, recover_dimensions(a, f));
}
