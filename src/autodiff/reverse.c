// Reverse mode: the passes in order, and the pair of programs that comes out.
#include "ast/structure.h"
#include "ast/walk.h"
#include "autodiff/diff.h"

#include <string.h>

struct ft_gradient {
  Arena *arena;
  Func *kernel;
  ft_program *forward, *backward;
  int tape_count;
  const Role *roles;
};

Bodies reverse_mode(Diff *d) {
  choose_roles(d);
  note_wishes(d);
  Bodies bodies = {.roles = add_gradient_params(d, false)};

  find_ranges(d);
  set_body(d, single_exit(&d->tags, d->func));
  settle_bounds(d);
  sink_declarations(d);
  d->first_helper = d->tags.next_id;
  set_body(d, structure_extrema(d->arena, d->func->root)->body);

  find_activity(d);
  bind_ranges(d);
  count_active_whiles(d);
  settle_decisions_on_sums(d);
  mark_winners(d);
  tape_decisions(d);
  bodies.backward = backward_body(d);
  bodies.forward = forward_body(d, bodies.backward);
  return bodies;
}

static bool writes_through(Func *f, int param, StmtList body) {
  EACH (buffer, f->buffers)
    if (buffer_param(f, &buffer) == param && stmts_write(body, buffer.var))
      return true;
  return false;
}

ft_gradient *ft_grad(ft_program *program, const ft_grad_options *options) {
  if (!program)
    return NULL;
  GUARD(ft_program_context(program), NULL);
  Diff *d = diff_new(program, options);
  Arena *a = d->arena;
  Bodies bodies = reverse_mode(d);

  struct Func *forward = func_copy(a, d->func);
  add_params(a, forward, &d->tapes);
  struct Func *backward = func_copy(a, forward);
  add_params(a, backward, &d->gradients);
  backward->result = FT_VOID;
  backward->twin = forward;
  forward->twin = backward;
  for (int i = 0; i < backward->params.count; i++) {
    Param *param = &backward->params.at[i];
    param->is_const =
        param->var->type == FT_POINTER && !writes_through(backward, i, bodies.backward);
  }
  return MAKE(a, ft_gradient, a, d->func, finish_program(d, forward, "forward", bodies.forward),
              finish_program(d, backward, "backward", bodies.backward), d->tapes.params.count,
              bodies.roles);
}

void ft_gradient_free(ft_gradient *gradient) {
  if (gradient)
    arena_release(gradient->arena);
}

ft_program *ft_gradient_forward(const ft_gradient *gradient) {
  return gradient ? gradient->forward : NULL;
}

ft_program *ft_gradient_backward(const ft_gradient *gradient) {
  return gradient ? gradient->backward : NULL;
}

int ft_gradient_tape_count(const ft_gradient *gradient) {
  return gradient ? gradient->tape_count : 0;
}

static Role role_of(const ft_gradient *gradient, const char *name) {
  if (!gradient || !name)
    return (Role){0};
  Func *kernel = gradient->kernel;
  int param = strcmp(name, "return") ? func_param_named(kernel, name) : kernel->params.count;
  return param < 0 ? (Role){0} : gradient->roles[param];
}

int ft_gradient_param(const ft_gradient *gradient, const char *name) {
  Role role = role_of(gradient, name);
  if (!role.is_input && !role.is_output)
    return -1;
  return gradient->kernel->params.count + gradient->tape_count + role.position;
}

bool ft_gradient_is_input(const ft_gradient *gradient, const char *name) {
  return role_of(gradient, name).is_input;
}

bool ft_gradient_is_output(const ft_gradient *gradient, const char *name) {
  return role_of(gradient, name).is_output;
}
