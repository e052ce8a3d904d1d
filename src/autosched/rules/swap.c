// Where one nest stands between two that share a large array, it is moved aside.
#include "ast/walk.h"
#include "autosched/memory_bound.h"

static bool try_swap(Auto *au, Stmt *earlier, Stmt *later, Var *shared) {
  auto_try(au, "the nests that use %s come together", shared->name);
  ft_swap(au->s, FT_LIST(auto_selector(au, later->tag->id), auto_selector(au, earlier->tag->id)));
  return auto_keep(au);
}

void rule_swap(Auto *au) {
  IntList paired = {0}; // nests that already share an array with the one before
  EACH (id, auto_loop_ids(au)) {
    Stmt *first = auto_find(au, id), *between = next_neighbour(au, first);
    bool is_paired = between && shared_large_array(au, first, between);
    if (is_paired)
      PUSH(au->arena, paired, between->tag->id);
    Stmt *last = between ? next_neighbour(au, between) : NULL;
    Var *shared = last ? shared_large_array(au, first, last) : NULL;
    if (!shared || is_paired || shared_large_array(au, between, last))
      continue;
    if (!try_swap(au, between, last, shared) && !CONTAINS(paired, id))
      try_swap(au, first, between, shared);
  }
}
