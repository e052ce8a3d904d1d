// Offers each vector loop to the instructions that the kernel declares and that work lane by lane.
// Those that are shipped need no such rule, since lowering makes them of plain vector code.
#include "ast/instruction.h"
#include "ast/walk.h"
#include "autosched/auto.h"
#include "support/text.h"

static void try_instruction(Auto *au, int id, Instruction *in) {
  Stmt *loop = auto_find(au, id);
  if (!loop || !loop->marks.vector_width || loop->marks.instruction ||
      stmts_contain_kind(loop->body, FT_STMT_FOR))
    return;
  Scenario before = *auto_scenario(au);
  auto_try(au, "%s runs as the instruction %s", loop->var->name, in->facts.name);
  ft_tensorize(au->s, auto_selector(au, id), in->facts.name);
  if (!ft_schedule_status(au->s) &&
      (auto_added_cycles(au, &before) <= 0) !=
          auto_choose(au, format(au->arena, "%s for %s", in->facts.name, loop->var->name), 2))
    auto_keep(au);
  else
    auto_undo(au);
}

void rule_lanewise(Auto *au) {
  EACH (in, auto_func(au)->instructions)
    if (in->result.lanes == instruction_trips(in, 0, in->loop_count))
      EACH (id, auto_loop_ids(au))
        try_instruction(au, id, in);
}
