// The key of a cached kernel. Two compilations with one key must give the same code and the same
// messages, so beside the program's text it has all that the text leaves out.
#include "ast/instruction.h"
#include "ast/walk.h"
#include "program/print.h"
#include "runtime/disk_cache.h"
#include "runtime/image.h"
#include "runtime/options.h"
#include "support/map.h"
#include "support/text.h"
#include "target/cards.h"

#include <string.h>

enum { DEFAULT_CACHE_LIMIT = 256 << 20 };

// With its length, so that no two lists of strings run together alike.
static void add_string(Text *key, const char *string) {
  text_printf(key, " %zu:%s", string ? strlen(string) : 0, string ? string : "");
}

static void add_expr(Text *key, Expr *e) {
  add_string(key, e ? print_expr(key->arena, e) : NULL);
}

static void add_exprs(Text *key, ExprList list) {
  text_printf(key, " [%d]", list.count);
  EACH (e, list)
    add_expr(key, e);
}

// A macro's kernel is all on one line, so that line is hashed rather than copied each time.
static void add_place(Text *key, Place place) {
  add_string(key, place.file);
  uint64_t line = place.text ? hash_bytes(place.text, strcspn(place.text, "\n")) : 0;
  text_printf(key, " %d:%d %llx", place.line, place.column, (unsigned long long)line);
}

static bool add_stmt(void *data, Stmt *s) {
  Text *key = data;
  Tag *tag = s->tag;
  LoopMarks marks = s->marks;
  text_printf(key, "\n#%d %d %d", tag->id, s->kind, tag->hidden);
  add_string(key, print_tag(key->arena, tag));
  add_string(key, join(key->arena, tag->labels, ","));
  add_string(key, s->var ? s->var->name : NULL);
  add_string(key, s->reason);
  add_place(key, tag->place);
  for (CallSite *call = tag->call; call; call = call->caller) {
    add_string(key, call->callee);
    add_string(key, join(key->arena, call->labels, ","));
    add_place(key, call->place);
  }
  text_printf(key, " %d %d %lld %lld %lld %d %d %d %d %d %d %d", marks.parallel, marks.dynamic,
              (long long)marks.chunk, (long long)marks.min_trips, (long long)marks.min_work,
              marks.reduce, marks.vector_width, marks.unroll, s->alignment, s->memory, s->streaming,
              s->wants_threads);
  text_printf(key, " stages %d %d", marks.stages, tag->is_block_copy);
  EACH (promise, s->promises) {
    text_printf(key, " promise %d %s", promise.key, promise.var->name);
    add_exprs(key, promise.iteration);
  }
  return true;
}

static bool add_callee(void *data, Expr *e) {
  if (e->kind == EXPR_CALL)
    text_printf(data, " calls %s, %d", e->callee->prototype, e->callee->pure);
  return true;
}

static void add_buffer(Text *key, const Buffer *b) {
  text_printf(key, "\n%s %d %d %d %d", b->var->name, b->var->type, b->is_restrict, b->is_field,
              b->recovered);
  text_printf(key, " %d %d %d %d %d %d", b->is_punned, b->is_memory, b->gives_address,
              b->rows_are_held, b->is_copied, b->may_be_overwritten);
  add_exprs(key, b->fixed_cells);
  add_string(key, b->table ? b->table->name : NULL);
  add_expr(key, b->base);
  add_expr(key, b->offset);
  add_exprs(key, b->extents);
  text_printf(key, " %x", b->unpromised);
  add_exprs(key, b->strides);
  add_string(key, b->global);
  if (b->data)
    text_printf(key, " %llx", (unsigned long long)hash_bytes(b->data, b->data_size));
}

static void add_func(Text *key, Func *f) {
  add_string(key, print_func(key->arena, f));
  text_printf(key, " %d%d", f->has_wrapping_indices, f->is_derivative);
  EACH (instruction, f->instructions) {
    ft_instruction_facts facts = instruction->facts;
    text_printf(key, " %a", facts.cycles);
    add_string(key, facts.features);
    add_string(key, facts.meaning);
    add_string(key, facts.llvm);
  }
  EACH (param, f->params)
    text_printf(key, " %d%d%d%d", param.is_const, param.is_restrict, param.by_value != NULL,
                param.is_result);
  EACH (buffer, f->buffers)
    add_buffer(key, &buffer);
  walk_stmt(&(Walker){.stmt = add_stmt, .expr = add_callee, .data = key}, f->root);
}

CacheEntry disk_cache_entry(Arena *a, const ft_program *program, const char *script,
                            const ft_options *options) {
  Target *t = options_target(arena_context(a), options);
  Text key = {a};
  text_printf(&key, "finetile cache 1\n%s\n", image_origin(a));
  text_printf(&key, "%s %lld %lld %lld %d %d %d %d\n", t->cpu, (long long)t->l1_bytes,
              (long long)t->l2_bytes, (long long)t->l3_bytes, t->cores, t->threads_per_core,
              t->l3_cores, t->cores_are_guessed);
  text_printf(&key, "%u %u %d %d %d %d\n", program->fp, options->fp, options->effort,
              options->check_bounds, options->poison, options->threads);
  text_add(&key, options->line_tables ? "with lines\n" : "");
  if (t->card)
    text_printf(&key, "on %d %s\n", options->device, t->card->name);
  add_string(&key, program->script);
  add_string(&key, script);
  add_func(&key, program->func);
  if (program->original != program->func)
    add_func(&key, program->original);
  if (program->original->twin)
    add_func(&key, program->original->twin);
  if (program->original->exact)
    add_func(&key, program->original->exact);
  return (CacheEntry){.folder = options->cache_folder,
                      .path = format(a, "%s/%016llx.ftk", options->cache_folder,
                                     (unsigned long long)hash_bytes(key.at, key.length)),
                      .key = text_string(&key),
                      .limit = options->cache_limit ? options->cache_limit : DEFAULT_CACHE_LIMIT};
}
