// An instruction in emitted C: its own expression for the target, and its meaning for other CPUs.
#include "ast/instruction.h"
#include "codegen/c/c.h"

const char *c_instruction(CWriter *w, LowExpr *e) {
  Arena *a = w->arena;
  ft_instruction_facts facts = e->intrinsic->instruction->facts;
  const char *name = format(a, "ft_do_%s", facts.name), *result = c_type(w, e->type);
  if (map_get_string(&w->written, name))
    return name;
  map_put_string(a, &w->written, name, name);
  const char *portable =
      c_function(w, e->intrinsic->portable, format(a, "FT_INLINE %s", result), name);
  if (!*facts.c) {
    text_add(&w->helpers, portable);
    return name;
  }
  StringList params = {0};
  EACH (param, e->intrinsic->portable->params)
    PUSH(a, params, format(a, "%s %s", c_type(w, param->type), param->name));
  w->uses_intrinsics = true;
  text_printf(&w->helpers,
              "#if FT_NATIVE\nFT_INLINE %s %s(%s) {\n  return (%s)(%s);\n}\n#else\n%s#endif\n\n",
              result, name, join(a, params, ", "), result, facts.c, portable);
  return name;
}
