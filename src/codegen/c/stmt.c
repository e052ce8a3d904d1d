// Low statements and functions as C.
#include "codegen/c/c.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
  CWriter *writer;
  Text text;
  int depth;
  const Place *place; // of what is being written
} Body;

static void write_stmts(Body *b, LowStmtList list);

const char *c_string(Arena *a, const char *text) {
  Text t = {a};
  for (const unsigned char *c = (const void *)text; *c; c++)
    text_printf(&t, *c < ' ' || *c == 0x7f ? "\\%03o" : strchr("\"\\?", *c) ? "\\%c" : "%c", *c);
  return format(a, "\"%s\"", text_string(&t));
}

const char *c_line_directive(CWriter *w, const Place *place) {
  return w->has_lines && place->file && place->line
             ? format(w->arena, "#line %d %s\n", place->line, c_string(w->arena, place->file))
             : "";
}

static void line(Body *b, const char *content) {
  text_add(&b->text, c_line_directive(b->writer, b->place));
  text_printf(&b->text, "%*s%s\n", 2 * b->depth, "", content);
}

#define LINE(b, ...) line(b, format((b)->text.arena, __VA_ARGS__))

// Frees the names declared since the scope had `count`.
static void close_scope(CWriter *w, int count) {
  while (w->scope.count > count)
    map_put_string(w->arena, &w->taken, w->scope.at[--w->scope.count], NULL);
}

static void write_block(Body *b, LowStmtList list) {
  int outer = b->writer->scope.count;
  b->depth++;
  write_stmts(b, list);
  b->depth--;
  close_scope(b->writer, outer);
}

static void declare(Body *b, Reg *reg, const char *value) {
  c_declare(b->writer, reg);
  LINE(b, "%s = %s;", c_declaration(b->writer, reg), value);
}

static void write_stack(Body *b, LowStmt *s) {
  CWriter *w = b->writer;
  Type element = s->reg->element == FT_VOID || s->reg->element == FT_BOOL ? FT_U8 : s->reg->element;
  const char *name = c_declare(w, s->reg);
  const char *alignment = s->alignment > (int)ft_type_size(element)
                              ? format(w->arena, "_Alignas(%d) ", s->alignment)
                              : "";
  LINE(b, "%s%s %s[%" PRId64 "];", alignment, c_type(w, (LowType){element, 1}), name, s->count);
  if (s->reg->is_mutable || s->reg->element == FT_VOID)
    declare(b, s->reg, name);
}

static void write_store(Body *b, LowStmt *s) {
  CWriter *w = b->writer;
  LowType type = s->value->type;
  LowExpr *pointer = s->args.at[0];
  const char *value = c_expr(w, s->value);
  if (type.lanes == 1 && pointer->kind == LOW_REG && pointer->reg->element == type.scalar) {
    LINE(b, "%s = %s;", c_cell(w, type.scalar, s->args), value);
    return;
  }
  const char *address = c_address(w, type.scalar, s->args);
  if (s->args.count > 2) {
    const char *mask = c_mask(w, s->args.at[2], type);
    LINE(b, "%s(%s, %s, %s);", c_helper(w, "store_if", type), address, mask, value);
    return;
  }
  bool streams = s->streaming && s->alignment >= type.lanes * (int)ft_type_size(type.scalar);
  LINE(b, "%s(%s, %s);", c_helper(w, streams ? "stream" : "store", type), address, value);
}

static void write_if(Body *b, LowStmt *s) {
  const char *cond = c_expr(b->writer, s->value);
  LINE(b, s->unlikely ? "if (__builtin_expect(%s, 0)) {" : "if (%s) {", cond);
  write_block(b, s->body);
  if (s->orelse.count) {
    line(b, "} else {");
    write_block(b, s->orelse);
  }
  line(b, "}");
}

static void write_for(Body *b, LowStmt *s) {
  CWriter *w = b->writer;
  Arena *a = w->arena;
  int outer = w->scope.count;
  const char *begin = c_expr(w, s->args.at[0]), *end = c_expr(w, s->args.at[1]);
  const char *name = c_declare(w, s->reg);
  if (s->args.at[1]->args.count) { // it is computed once
    const char *bound = c_declare(w, MAKE(a, Reg, format(a, "%s_end", name), s->reg->type));
    begin = format(a, "%s, %s = %s", begin, bound, end);
    end = bound;
  }
  const char *step = s->count == 1 ? "++" : format(a, " += %" PRId64, s->count);
  LINE(b, "for (int64_t %s = %s; %s %s %s; %s%s) {", name, begin, name, s->count > 0 ? "<" : ">",
       end, name, step);
  write_block(b, s->body);
  line(b, "}");
  close_scope(w, outer);
}

static void write_stmt(Body *b, LowStmt *s) {
  CWriter *w = b->writer;
  switch (s->kind) {
  case LOW_LET: declare(b, s->reg, c_value_for(w, s->reg, s->value)); break;
  case LOW_SET:
    LINE(b, "%s = %s;", (const char *)map_get(&w->names, s->reg), c_value_for(w, s->reg, s->value));
    break;
  case LOW_STACK: write_stack(b, s); break;
  case LOW_STORE: write_store(b, s); break;
  case LOW_SCATTER: LINE(b, "%s;", c_indexed(w, s->value->type, s->args, s->value)); break;
  case LOW_EVAL: LINE(b, "%s;", c_expr(w, s->value)); break;
  case LOW_FREE: LINE(b, "free((void *)%s);", c_operand(w, s->value)); break;
  case LOW_PREFETCH: LINE(b, "__builtin_prefetch(%s);", c_expr(w, s->value)); break;
  case LOW_FENCE: LINE(b, "%s();", c_helper(w, "fence", (LowType){FT_I64, 1})); break;
  case LOW_IF: write_if(b, s); break;
  case LOW_FOR: write_for(b, s); break;
  case LOW_LOOP:
    line(b, "for (;;) {");
    write_block(b, s->body);
    line(b, "}");
    break;
  case LOW_BREAK: line(b, "break;"); break;
  case LOW_GOTO: LINE(b, "goto label_%d;", s->label); break;
  case LOW_LABEL: LINE(b, "label_%d:;", s->label); break;
  case LOW_RETURN:
    line(b, s->value ? format(w->arena, "return %s;", c_expr(w, s->value)) : "return;");
    break;
  case LOW_PARALLEL:
    text_add(&b->text, "#pragma omp parallel\n");
    LINE(b, "%s;", c_expr(w, s->value));
    break;
  }
}

static void write_stmts(Body *b, LowStmtList list) {
  const Place *outer = b->place;
  EACH (s, list) {
    b->place = s->place && s->place->file ? s->place : b->place;
    write_stmt(b, s);
  }
  b->place = outer;
}

const char *c_function(CWriter *w, LowFunc *f, const char *head, const char *name) {
  int outer = w->scope.count;
  StringList params = {0};
  EACH (param, f->params) {
    c_declare(w, param);
    PUSH(w->arena, params, c_declaration(w, param));
  }
  Body b = {w, {w->arena}, .place = &w->lowered->source->root->tag->place};
  LINE(&b, "%s %s(%s) {", head, name, params.count ? join(w->arena, params, ", ") : "void");
  write_block(&b, f->body);
  line(&b, "}\n");
  close_scope(w, outer);
  return text_string(&b.text);
}
