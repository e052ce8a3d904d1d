// The entry reads a pointer such as `s->data` once, for the scheduled loops and the plain ones. C
// lets a store of bytes change it, and then neither would be right. So such a call does not run.
#include "ast/walk.h"
#include "lower/translate/entry.h"
#include "support/text.h"

static bool may_store_over(const Buffer *writer, const Buffer *holder) {
  return !buffer_is_indirect(writer) && writer->var->type != FT_POINTER &&
         (ft_type_size(writer->var->type) == 1 || writer->is_punned) &&
         buffers_may_overlap(writer, holder);
}

static bool is_used_after_write(StmtList list, Var *used, Var *written) {
  while (list.count && !stmts_write(SLICE(list, 0, 1), written))
    list = SLICE(list, 1, list.count);
  return stmts_use(list, used);
}

static const Reach *reach_of_cell(Arena *a, const Buffer *holder, Expr *load) {
  Expr *cell = buffer_position(a, holder, load->args);
  return MAKE(
      a, Reach, holder->var,
      {true, .accessed = expr_bool(a, true), .begin = cell, .end = expr_offset(a, cell, 1)});
}

// A doubt is no reason to refuse a call, unless the caller has loops of its own to run instead.
static const Reach *reach_of_writes(Lowerer *t, Func *f, const Buffer *writer) {
  BufferRange range = buffer_range(&(Tags){t->arena, f->next_id}, f, writer, ACCESS_WRITES, false);
  bool is_sure = range.is_known && !range.follows && (range.is_exact || t->options.declines);
  return is_sure ? MAKE(t->arena, Reach, writer->var, range, range) : NULL;
}

static void refuse_if(Lowerer *t, LowExpr *cond, Var *writer, Var *holder) {
  Arena *a = t->arena;
  if (!t->options.declines) {
    fail_if(t, cond, FT_UNSUPPORTED,
            format(a, "the stores to `%s` would overwrite the pointer `%s`, which the kernel uses",
                   writer->name, holder->name));
    return;
  }
  LowStmtList outer = open_list(t);
  put_return(t, low_number(a, FT_I32, LOW_FELL_BACK));
  put_if(t, cond, close_list(t, outer), (LowStmtList){0});
}

void translate_pointer_tests(Lowerer *t, Func *f) {
  Map done = {0};
  for (const Buffer *writer = f->buffers.at; writer < f->buffers.at + f->buffers.count; writer++) {
    const Reach *written = NULL;
    EACH (buffer, f->buffers) {
      bool is_held = buffer.base && buffer.base->kind == EXPR_LOAD;
      const Buffer *holder = is_held ? func_buffer(f, buffer.base->var) : NULL;
      if (!holder || buffer_is_indirect(holder) || !may_store_over(writer, holder) ||
          !is_used_after_write(f->root->body, buffer.var, writer->var))
        continue;
      if (!written && !(written = reach_of_writes(t, f, writer)))
        break;
      Pair pair = {written, reach_of_cell(t->arena, holder, buffer.base)};
      refuse_if(t, low_not(t->arena, pair_is_apart(t, f, pair, &done)), writer->var, holder->var);
    }
  }
}
