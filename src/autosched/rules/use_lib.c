// Offers every nest that is deep enough to as_matmul, outermost first.
#include "autosched/auto.h"

static bool becomes_a_call(Auto *au, int id) {
  Stmt *loop = auto_find(au, id);
  if (auto_is_settled(au, id) || loop->depth < 4 || stmts_have_marks(STMTS(loop)))
    return false;
  auto_try(au, "the nest of %s is a matrix product", loop->var->name);
  ft_as_matmul_with(au->s, auto_selector(au, id), &(ft_matmul_options){FT_MATMUL_TRANSPOSE});
  return auto_keep(au);
}

// What stood beside a product gets a nest of its own, which may be a product too.
void rule_use_lib(Auto *au) {
  IntList tried = {0};
  for (bool goes_on = true; goes_on;) {
    goes_on = false;
    EACH (id, auto_loop_ids(au)) {
      if (CONTAINS(tried, id))
        continue;
      PUSH(au->arena, tried, id);
      goes_on |= becomes_a_call(au, id);
    }
  }
}
