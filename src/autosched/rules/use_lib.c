// Offers every nest that is deep enough to as_matmul, outermost first.
#include "autosched/auto.h"

void rule_use_lib(Auto *au) {
  EACH (id, auto_loop_ids(au)) {
    Stmt *loop = auto_find(au, id);
    if (auto_is_settled(au, id) || loop->depth < 4 || stmts_have_marks(STMTS(loop)))
      continue;
    auto_try(au, "the nest of %s is a matrix product", loop->var->name);
    ft_as_matmul_with(au->s, auto_selector(au, id), &(ft_matmul_options){FT_MATMUL_TRANSPOSE});
    auto_keep(au);
  }
}
