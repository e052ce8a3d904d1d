// Every step that a script can name, and the public view of their descriptions.
#include "script/script.h"

#include <ft/script.h>
#include <strings.h>

#define STEP(name) extern Primitive name##_step;
#include "script/automatic.def"
#undef STEP

static Primitive *const automatic_steps[] = {
#define STEP(name) &name##_step,
#include "script/automatic.def" // NOLINT(readability-duplicate-include)
#undef STEP
    NULL};

Primitive *script_step_at(int index) {
  Primitive *const *lists[] = {primitives, automatic_steps};
  for (int k = 0; k < COUNT_OF(lists); k++)
    for (Primitive *const *row = lists[k]; *row; row++)
      if (index-- == 0)
        return *row;
  return NULL;
}

Primitive *script_step_named(const char *name) {
  Primitive *row;
  for (int i = 0; (row = script_step_at(i)) && strcasecmp(row->name, name) != 0;)
    i++;
  return row;
}

static Primitive *row_of(const ft_step *step) {
  return (Primitive *)step;
}

const ft_step *ft_step_at(int index) {
  return index < 0 ? NULL : (const ft_step *)script_step_at(index);
}

const ft_step *ft_step_named(const char *name) {
  return name ? (const ft_step *)script_step_named(name) : NULL;
}

const char *ft_step_name(const ft_step *step) {
  return step ? row_of(step)->name : NULL;
}

const char *ft_step_help(const ft_step *step) {
  return step ? row_of(step)->help : NULL;
}

const char *ft_step_result(const ft_step *step, int index) {
  Primitive *row = row_of(step);
  return row && index >= 0 && index < COUNT_OF(row->results) ? row->results[index] : NULL;
}

bool ft_step_has_more_results(const ft_step *step) {
  return step && row_of(step)->more_results;
}

bool ft_step_describe_arg(const ft_step *step, int index, ft_step_arg *arg) {
  static const ft_step_arg_kind kinds[] = {
      [ARG_STMT] = FT_STEP_ARG_STMT,   [ARG_LOOP] = FT_STEP_ARG_LOOP,
      [ARG_STMTS] = FT_STEP_ARG_STMTS, [ARG_VAR] = FT_STEP_ARG_VARIABLE,
      [ARG_INT] = FT_STEP_ARG_INTEGER, [ARG_BOOL] = FT_STEP_ARG_BOOL,
      [ARG_WORD] = FT_STEP_ARG_WORD,   [ARG_TEXT] = FT_STEP_ARG_TEXT};
  if (!step || !arg || index < 0 || index >= primitive_param_count(row_of(step)))
    return false;
  const StepParam *param = &row_of(step)->params[index];
  *arg = (ft_step_arg){.key = param->key,
                       .kind = kinds[param->kind],
                       .is_optional = param->optional || param->keyword,
                       .needs_key = param->keyword,
                       .is_repeated = param->repeated,
                       .words = param->words};
  return true;
}
