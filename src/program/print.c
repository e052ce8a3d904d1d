// Statements and whole kernels as C.
#include "ast/instruction.h"
#include "ast/scopes.h"
#include "ast/structure.h"
#include "ast/walk.h"
#include "program/printer.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const char *print_tag(Arena *a, Tag *tag) {
  if (tag->labels.count)
    return LAST(tag->labels);
  if (tag->loop_name && tag->loop_ordinal > 1)
    return format(a, "@%s.%d", tag->loop_name, tag->loop_ordinal);
  if (tag->loop_name)
    return format(a, "@%s", tag->loop_name);
  if (!tag->derivation)
    return format(a, "#%d", tag->id);
  StringList sources = {0};
  EACH (source, tag->sources)
    PUSH(a, sources, print_tag(a, source));
  // Each merge or fusion doubles a name, so a long one is cut off.
  const char *inside = join(a, sources, ", ");
  return strlen(inside) > 200 ? format(a, "#%d", tag->id)
                              : format(a, "$%s{%s}", tag->derivation, inside);
}

static void take_name(Printer *p, const char *name) {
  map_put_string(p->text.arena, &p->taken, name, name);
}

// Gives the variable a C identifier that nothing in scope has.
static const char *declare_name(Printer *p, Var *var) {
  Arena *a = p->text.arena;
  if (!p->func)
    return var->name;
  char *stem = arena_string(a, *var->name && !isdigit((unsigned char)*var->name) ? var->name : "v");
  for (char *c = stem; *c; c++)
    if (!isalnum((unsigned char)*c))
      *c = '_';
  const char *name = stem;
  for (int n = 2; map_get_string(&p->taken, name); n++)
    name = format(a, "%s_%d", stem, n);
  take_name(p, name);
  map_put(a, &p->names, var, name);
  return name;
}

static void release_name(Printer *p, Var *var) {
  map_put_string(p->text.arena, &p->taken, printer_name(p, var), NULL);
}

static void put_between(Printer *p, const char *before, Expr *e, const char *after) {
  text_add(&p->text, before);
  printer_expr(p, e);
  text_add(&p->text, after);
}

static void put_extents(Printer *p, ExprList extents, bool is_restrict) {
  for (int d = 0; d < extents.count; d++) {
    text_add(&p->text, d == 0 && is_restrict ? (extents.at[d] ? "[restrict " : "[restrict") : "[");
    if (extents.at[d])
      printer_assigned(p, FT_I64, extents.at[d]);
    text_add(&p->text, "]");
  }
}

static void put_write(Printer *p, Stmt *s) {
  printer_access(p, s->var, s->index);
  bool compound = s->kind == FT_STMT_REDUCE_TO && (s->op == FT_OP_ADD || s->op == FT_OP_MUL ||
                                                   op_info(s->op)->op_class == CLASS_INTEGER);
  bool subtracts = compound && s->op == FT_OP_ADD && expr_is_op(s->value, FT_OP_NEG);
  if (compound) {
    text_printf(&p->text, " %s= ", subtracts ? "-" : op_info(s->op)->spelling);
    printer_expr(p, subtracts ? s->value->args.at[0] : s->value);
  } else if (s->op == FT_OP_AND || s->op == FT_OP_OR) {
    put_between(p, s->op == FT_OP_AND ? " &= " : " |= ", s->value, "");
  } else {
    text_add(&p->text, " = ");
    printer_assigned(p, s->var->type, stmt_stored_value(p->text.arena, s));
  }
  text_add(&p->text, ";");
}

static void put_for(Printer *p, Stmt *s) {
  const char *i = declare_name(p, s->var);
  text_printf(&p->text, "for (int64_t %s = ", i);
  printer_assigned(p, FT_I64, s->begin);
  text_printf(&p->text, "; %s %s ", i, s->step > 0 ? "<" : ">");
  bool loose = expr_is_op(s->end, FT_OP_SELECT) ||
               (s->end->kind == EXPR_OP && s->end->op >= FT_OP_BIT_AND && s->end->op <= FT_OP_SHR);
  put_between(p, loose ? "(" : "", s->end, loose ? ")" : "");
  if (s->step == 1 || s->step == -1)
    text_printf(&p->text, "; %s%s)", i, s->step > 0 ? "++" : "--");
  else
    text_printf(&p->text, "; %s %s= %" PRId64 ")", i, s->step > 0 ? "+" : "-",
                s->step > 0 ? s->step : -s->step);
}

static void put_head(Printer *p, Stmt *s) {
  switch (s->kind) {
  case FT_STMT_VAR_DEF:
    text_printf(&p->text, "%s %s", ft_type_name(s->var->type), declare_name(p, s->var));
    put_extents(p, s->index, false);
    text_add(&p->text, ";");
    break;
  case FT_STMT_STORE:
  case FT_STMT_REDUCE_TO: put_write(p, s); break;
  case FT_STMT_FOR: put_for(p, s); break;
  case FT_STMT_WHILE: put_between(p, "while (", s->cond, ")"); break;
  case FT_STMT_IF: put_between(p, "if (", s->cond, ")"); break;
  case FT_STMT_ASSERT: put_between(p, "ft_assert(", s->cond, ");"); break;
  case FT_STMT_ASSUME: put_between(p, "ft_assume(", s->cond, ");"); break;
  case FT_STMT_EVAL:
    if (s->value->kind == EXPR_ADDRESS)
      put_between(p, "/* prefetch ", s->value, " */;");
    else
      put_between(p, s->value->kind == EXPR_CALL ? "" : "(void)(", s->value,
                  s->value->kind == EXPR_CALL ? ";" : ");");
    break;
  case FT_STMT_BREAK: text_add(&p->text, "break;"); break;
  case FT_STMT_CONTINUE: text_add(&p->text, "continue;"); break;
  case FT_STMT_RETURN:
    if (s->value)
      put_between(p, "return ", s->value, ";");
    else
      text_add(&p->text, "return;");
    break;
  default: text_add(&p->text, p->func ? "" : "{ ... }");
  }
}

// C has a label only once in a function, and never on a declaration. The others become notes.
static void put_labels(Printer *p, Stmt *s, StringList *notes) {
  Arena *a = p->text.arena;
  EACH (label, s->tag->labels) {
    if (s->kind == FT_STMT_VAR_DEF || map_get_string(&p->labels, label)) {
      PUSH(a, *notes, label);
    } else {
      map_put_string(a, &p->labels, label, label);
      text_printf(&p->text, "%s: ", label);
    }
  }
  if (!s->tag->labels.count && s->tag->derivation && !s->tag->hidden && !stmt_is_write(s))
    PUSH(a, *notes, print_tag(a, s->tag));
}

static void add_marks(Arena *a, Stmt *s, StringList *notes) {
  LoopMarks marks = s->marks;
  if (scope_is_in(marks.parallel, DEVICE_SCOPES))
    PUSH(a, *notes, scope_word(marks.parallel));
  else if (marks.parallel)
    PUSH(a, *notes, marks.dynamic ? "parallel dynamic" : "parallel");
  if (marks.chunk)
    PUSH(a, *notes, format(a, "chunk %" PRId64, marks.chunk));
  if (marks.min_trips)
    PUSH(a, *notes, format(a, "from %" PRId64 " trips", marks.min_trips));
  if (marks.min_work)
    PUSH(a, *notes, format(a, "from %" PRId64 " innermost trips", marks.min_work));
  if (marks.reduce)
    PUSH(a, *notes, marks.reduce == REDUCE_ATOMIC ? "atomic" : "private copies");
  if (marks.instruction)
    PUSH(a, *notes, format(a, "as %s", marks.instruction->facts.name));
  else if (marks.vector_width)
    PUSH(a, *notes, format(a, "vector %d", marks.vector_width));
  if (marks.unroll)
    PUSH(a, *notes, marks.unroll == UNROLL_FULL ? "unroll" : format(a, "unroll %d", marks.unroll));
  if (marks.stages)
    PUSH(a, *notes, format(a, "%d stages", marks.stages));
  if (s->streaming)
    PUSH(a, *notes, "streaming");
  if (s->alignment)
    PUSH(a, *notes, format(a, "align %d", s->alignment));
  if (s->memory)
    PUSH(a, *notes,
         s->memory == FT_MEM_SHARED ? "shared"
         : s->memory == FT_MEM_HEAP ? "heap"
                                    : "stack");
  if (s->tier)
    PUSH(a, *notes, format(a, "tier %s", s->tier));
  if (s->context)
    PUSH(a, *notes, format(a, "context %s", s->context));
  if (s->kind == FT_STMT_MATMUL)
    PUSH(a, *notes, "matrix product by library call");
}

static void start_line(Printer *p) {
  text_printf(&p->text, "%*s", 2 * p->indent, "");
}

static void put_list(Printer *p, StmtList list);

// A <While>'s latch cannot see what its body declares, so the two can share one pair of braces.
static void put_bodies(Printer *p, Stmt *s) {
  put_list(p, s->body);
  if (s->kind == FT_STMT_IF && s->orelse.count) {
    start_line(p);
    text_add(&p->text, "} else {\n");
  }
  StmtList declared = s->kind == FT_STMT_WHILE ? s->body : (StmtList){0};
  EACH (def, declared)
    if (def->kind == FT_STMT_VAR_DEF)
      take_name(p, printer_name(p, def->var));
  put_list(p, s->orelse);
  start_line(p);
  text_add(&p->text, "}");
  if (s->test_after)
    put_between(p, " while (", s->cond, ");");
  text_add(&p->text, "\n");
}

static void put_stmt(Printer *p, Stmt *s) {
  StringList notes = {0};
  bool is_block = s->kind == FT_STMT_FUNC || s->kind == FT_STMT_BLOCK || s->kind == FT_STMT_MATMUL;
  bool has_body = is_block || stmt_is_loop(s) || s->kind == FT_STMT_IF;
  start_line(p);
  put_labels(p, s, &notes);
  add_marks(p->text.arena, s, &notes);
  if (s->test_after)
    text_add(&p->text, "do");
  else if (!is_block)
    put_head(p, s);
  text_add(&p->text, is_block ? "{" : has_body ? " {" : "");
  if (notes.count)
    text_printf(&p->text, " // %s", join(p->text.arena, notes, ", "));
  text_add(&p->text, "\n");
  if (has_body)
    put_bodies(p, s);
  if (s->kind == FT_STMT_FOR)
    release_name(p, s->var);
}

static void put_list(Printer *p, StmtList list) {
  p->indent++;
  EACH (s, list)
    put_stmt(p, s);
  EACH (s, list)
    if (s->kind == FT_STMT_VAR_DEF)
      release_name(p, s->var);
  p->indent--;
}

const char *print_stmts(Arena *a, StmtList list) {
  Printer p = {{a}, .indent = -1};
  put_list(&p, list);
  return text_string(&p.text);
}

const char *print_stmt_head(Arena *a, Stmt *s) {
  Printer p = {{a}};
  put_head(&p, s);
  return text_string(&p.text);
}

// Declares each outside function at its first call, and keeps variables off the names of functions.
static bool note_function(void *data, Expr *e) {
  Printer *p = data;
  if (e->kind == EXPR_CALL && !map_get_string(&p->taken, e->callee->name)) {
    text_printf(&p->text, "%s;\n\n", e->callee->prototype);
    take_name(p, e->callee->name);
  } else if (e->kind == EXPR_OP && op_info(e->op)->op_class >= CLASS_EXACT_MATH) {
    take_name(p, format(p->text.arena, "%s%s", op_info(e->op)->spelling, type_suffix(e->type)));
  }
  return true;
}

static const char *put_cells(Printer *p, Type type, const char *data, ExprList extents) {
  if (!extents.count) {
    text_add(&p->text, print_value(p->text.arena, type, value_load(type, data)));
    return data + ft_type_size(type);
  }
  text_add(&p->text, "{");
  for (int64_t i = 0; i < extents.at[0]->value.i; i++) {
    text_add(&p->text, i ? ", " : "");
    data = put_cells(p, type, data, SLICE(extents, 1, extents.count));
  }
  text_add(&p->text, "}");
  return data;
}

static void put_global(Printer *p, Buffer buffer) {
  const Global *global = buffer.is_field ? NULL : buffer.definition;
  bool is_own = global && global->is_copy;
  const void *data = is_own ? global->initial : buffer.data;
  text_printf(&p->text, "%s%s %s",
              buffer.data ? "static const "
              : is_own    ? ""
                          : "extern ",
              ft_type_name(buffer.var->type), declare_name(p, buffer.var));
  put_extents(p, buffer.extents, false);
  if (data) {
    text_add(&p->text, " = ");
    put_cells(p, buffer.var->type, data, buffer.extents);
  }
  text_add(&p->text, ";\n\n");
}

static void put_param(Printer *p, Param param) {
  bool is_pointer = param.var->type == FT_POINTER;
  const char *type = !is_pointer         ? ft_type_name(param.var->type)
                     : param.struct_name ? param.struct_name
                                         : ft_type_name(param.element);
  text_printf(&p->text, "%s%s ", is_pointer && param.is_const ? "const " : "", type);
  if (is_pointer && (!param.extents.count || (param.extents.count == 1 && !param.extents.at[0]))) {
    text_printf(&p->text, "*%s%s", param.is_restrict ? "restrict " : "",
                printer_name(p, param.var));
    return;
  }
  text_add(&p->text, printer_name(p, param.var));
  put_extents(p, param.extents, param.is_restrict);
}

const char *print_func(Arena *a, Func *f) {
  Printer p = {{a}, f};
  text_add(&p.text, "#include <ft/language.h>\n#include <math.h>\n#include <stdbool.h>\n"
                    "#include <stddef.h>\n#include <stdint.h>\n\n");
  if (f->definitions && *f->definitions)
    text_printf(&p.text, "%s\n\n", f->definitions);
  walk_stmt(&(Walker){.expr = note_function, .data = &p}, f->root);
  EACH (param, f->params)
    declare_name(&p, param.var);
  EACH (buffer, f->buffers)
    if (buffer.global)
      put_global(&p, buffer);
  text_printf(&p.text, "%s %s(%s", ft_type_name(f->result), f->name, f->params.count ? "" : "void");
  for (int i = 0; i < f->params.count; i++) {
    text_add(&p.text, i ? ", " : "");
    put_param(&p, f->params.at[i]);
  }
  text_add(&p.text, ") {\n");
  put_list(&p, structure_for_c(&(Tags){a, f->next_id}, f->root)->body);
  text_add(&p.text, "}\n");
  return text_string(&p.text);
}
