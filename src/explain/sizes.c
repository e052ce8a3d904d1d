// The values of the integer parameters that an explanation is for.
#include "cost/scenario.h"
#include "explain/explain.h"

#include <string.h>

const Value *sizes_of_call(ft_explanation *e, const ft_call *call) {
  Func *f = e->program->original;
  Value *args = NEW_ARRAY(e->arena, Value, f->params.count);
  for (int i = 0; i < f->params.count; i++) {
    args[i] = ft_call_value(call, i);
    if (type_is_integer(f->params.at[i].var->type))
      PUSH(e->arena, e->sizes, (SizeValue){f->params.at[i].var->name, args[i].i});
  }
  return args;
}

static void free_call(void *call) {
  ft_call_free(call);
}

static bool is_size(ft_call *empty, const char *name) {
  for (int n = 0; ft_call_missing_size(empty, n); n++)
    if (!strcmp(ft_call_missing_size(empty, n), name))
      return true;
  return false;
}

// The guesses are the auto-scheduler's, so the figures are those that it planned for.
const Value *sizes_guessed(ft_explanation *e, const char *hints) {
  ft_context *ctx = arena_context(e->arena);
  SCRATCH(a, ctx);
  Func *f = e->program->original;
  ft_call *empty = ft_call_new(e->program);
  if (!empty)
    fail(ctx, FT_NO_MEMORY, "out of memory");
  arena_defer(a, free_call, empty);
  Scenario sc = scenario_new(a, f, e->target, 0, 1);
  scenario_read_sizes(&sc, hints);
  Value *args = NEW_ARRAY(e->arena, Value, f->params.count);
  for (int i = 0; i < f->params.count; i++) {
    Var *var = f->params.at[i].var;
    const double *value = map_get(&sc.sizes, var);
    bool is_guess = map_get(&sc.guessed, var);
    args[i].i = value ? (int64_t)*value : 0;
    if (is_guess && value_wrap(var->type, args[i].u).u != args[i].u)
      args[i] = type_highest(var->type);
    if (value && (!is_guess || is_size(empty, var->name)))
      PUSH(e->arena, e->sizes, (SizeValue){var->name, args[i].i, is_guess});
  }
  return args;
}
