// How far a call reaches into a buffer that has no declared extent. The range is worked out once,
// as expressions; one that depends on an index array comes with a scan, which is compiled.
#include "ast/walk.h"
#include "call/call.h"

static StmtList range_stmts(Tags *tags, const BufferRange *range, Var *output) {
  Arena *a = tags->arena;
  StmtList stores =
      STMTS(stmt_store(a, tag_hidden(tags, NULL), output, EXPRS(expr_int(a, 0)), range->begin),
            stmt_store(a, tag_hidden(tags, NULL), output, EXPRS(expr_int(a, 1)), range->end));
  StmtList body = LIST_COPY(a, range->scan);
  PUSH(a, body, stmt_if(a, tag_hidden(tags, NULL), range->accessed, stores, (StmtList){0}));
  return body;
}

void call_analyze_range(ft_call *call, Array *array) {
  if (array->range)
    return;
  Arena *a = call->arena;
  Tags tags = {a, call->func->next_id};
  BufferRange range = buffer_whole_range(&tags, call->func, array->buffer);
  IntList needs = {0};
  if (range.is_known) {
    Var *output;
    struct Func *f = variant_with_output(a, call->func, 2, &output);
    f->root = stmt_with_body(a, f->root, range_stmts(&tags, &range, output));
    f->next_id = tags.next_id;
    EACH (var, vars_read(a, f->root->body))
      if (call_array(call, var))
        PUSH(a, needs, (int)(call_array(call, var) - call->arrays));
    if (range.scan.count)
      array->scanner = variant_compile(call, a, (ft_program){.func = f, .original = f},
                                       &(ft_options){.check_bounds = true});
  }
  array->range_needs = needs;
  array->range = arena_copy(a, &range, 1, sizeof range);
}

Reach call_reach(ft_call *call, Array *array) {
  call_analyze_range(call, array);
  const BufferRange *range = array->range;
  int64_t ends[2] = {0};
  if (!range->is_known)
    return (Reach){0};
  EACH (needed, array->range_needs)
    if (!call_can_read(call, &call->arrays[needed]) ||
        (call->arrays[needed].param >= 0 && call->arguments[call->arrays[needed].param].is_blank))
      return (Reach){0};
  if (array->scanner) {
    variant_run(call, array->scanner, ends);
  } else if (call_integer(call, range->accessed)) {
    ends[0] = call_integer(call, range->begin);
    ends[1] = call_integer(call, range->end);
  }
  return ends[0] < ends[1] ? (Reach){true, ends[0], ends[1]} : (Reach){true};
}
