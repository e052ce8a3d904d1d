// Loops of a few trips are unrolled, from the inside out, while the code stays small. Their
// subscripts become constants, so small local arrays can live in registers.
#include "ast/walk.h"
#include "autosched/auto.h"
#include "support/number.h"

enum { FEW_TRIPS = 8, MAX_UNROLLED_STATEMENTS = 100 };

// Statements after unrolling, counting each register of a vector loop; or a large number if a loop
// remains among them.
static int64_t unrolled_size(const Auto *au, StmtList list) {
  int64_t size = 0;
  EACH (s, list) {
    int64_t inside = stmt_is_write(s) + unrolled_size(au, s->body) + unrolled_size(au, s->orelse);
    int64_t trips =
        s->kind == FT_STMT_FOR ? min64(loop_max_trips(au->arena, NULL, s), INT16_MAX) : 1;
    if (s->marks.vector_width)
      trips = ceil_div(trips, min64(s->marks.vector_width, target_lanes(au->target, FT_F32)));
    bool remains = stmt_is_loop(s) && !s->marks.unroll && trips > 1;
    size += remains || s->kind == FT_STMT_WHILE ? INT16_MAX : min64(inside * trips, INT16_MAX);
  }
  return size;
}

void rule_unroll(Auto *au) {
  IntList ids = auto_loop_ids(au);
  for (int i = ids.count - 1; i >= 0; i--) {
    Stmt *loop = auto_find(au, ids.at[i]);
    int64_t trips = loop ? loop_max_trips(au->arena, NULL, loop) : 0;
    // A loop that may stop short would need a test in each copy.
    if (trips < 1 || trips > FEW_TRIPS || loop_is_marked(loop) ||
        !expr_is_int(simplify_expr(au->arena, NULL, loop_trips(au->arena, loop)), NULL) ||
        trips * unrolled_size(au, loop->body) > MAX_UNROLLED_STATEMENTS)
      continue;
    auto_try(au, "%s makes only %d trips", loop->var->name, (int)trips);
    ft_unroll(au->s, auto_selector(au, ids.at[i]));
    auto_keep(au);
  }
}
