// From a program to its graph, and the public functions that take the graph as a whole.
#include "dataflow/graph.h"

// The scan for hazards compares each node of a state with all the others.
enum { MAX_GRAPH_STMTS = 10000 };

ft_dataflow *dataflow_new(Arena *a, const ft_program *program, ft_dataflow_options options,
                          bool structured) {
  Func *f = program->func;
  if (f->root->size > MAX_GRAPH_STMTS)
    fail(arena_context(a), FT_LIMIT, "`%s` has %d statements, and a dataflow graph takes up to %d",
         f->name, f->root->size, MAX_GRAPH_STMTS);
  Tree *t = tree_new(a, f);
  t->is_structured = structured;
  tree_build(t, program->original, program->fp | options.fp);
  if (options.simplify)
    tree_prune(t);
  tree_propagate(t);
  tree_place_boundaries(t);
  if (options.simplify)
    tree_fuse_states(t);
  Graph *g = graph_of(t, t->items, NULL, NULL);
  graph_drop_states(a, g, options.simplify && !structured);
  return MAKE(a, ft_dataflow, a, program, options, t, g);
}

ft_dataflow *ft_dataflow_new(ft_program *program, const ft_dataflow_options *options) {
  if (!program)
    return NULL;
  ft_context *ctx = ft_program_context(program);
  GUARD(ctx, NULL);
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  return dataflow_new(a, program, options ? *options : (ft_dataflow_options){0}, false);
}

void ft_dataflow_free(ft_dataflow *dataflow) {
  if (dataflow)
    arena_release(dataflow->arena);
}

ft_status ft_dataflow_validate(ft_dataflow *dataflow) {
  if (!dataflow)
    return FT_INVALID;
  GUARD(arena_context(dataflow->arena), ft_error_status(arena_context(dataflow->arena)));
  graph_validate(dataflow->tree, dataflow->graph);
  return FT_OK;
}

const char *ft_dataflow_dot(ft_dataflow *dataflow) {
  if (!dataflow)
    return NULL;
  GUARD(arena_context(dataflow->arena), NULL);
  return dataflow_dot(dataflow);
}

const char *ft_dataflow_sdfg(ft_dataflow *dataflow) {
  if (!dataflow)
    return NULL;
  GUARD(arena_context(dataflow->arena), NULL);
  return dataflow_sdfg(dataflow->arena, dataflow->program, dataflow->options);
}
