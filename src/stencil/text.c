// Expressions from text. The front end reads each as the body of a function whose parameters are
// the stencil's names, and in which a macro makes `f(di, dj, dk)` the subscripts of an array.
#include "ast/rewrite.h"
#include "stencil/stencil.h"

#include <ft/source.h>
#include <string.h>

static const char array_prefix[] = "ft_at_";

static const char *function_around(const ft_stencil *st, Arena *a, const char *text) {
  Text t = {a};
  StringList params = {0};
  EACH (scalar, st->scalars)
    PUSH(a, params, format(a, "const %s %s", ft_type_name(scalar->type), scalar->var->name));
  EACH (field, st->fields) {
    const char *name = field->symbol->name, *type = ft_type_name(field->symbol->type);
    if (field->is_mask || !strstr(text, name))
      continue;
    text_printf(&t, "#define %s(di, dj, dk) %s%s[di][dj][dk]\n", name, array_prefix, name);
    PUSH(a, params,
         format(a, "const %s %s, const %s %s%s[][1][1]", type, name, type, array_prefix, name));
  }
  text_printf(&t, "void ft_point(%s) {\n  __auto_type ft_value_ = (\n%s\n);\n}\n",
              join(a, params, ", "), text);
  return text_string(&t);
}

static _Noreturn void refuse_text(const ft_stencil *st, const char *text, const char *reason) {
  stencil_refuse(st, st->builder->place, "in `%.400s`: %s", text, reason);
}

typedef struct {
  ft_stencil *st;
  const char *text;
  Map locals; // the values of those that the front end made
} Importer;

static Expr *import_access(Importer *im, Expr *load) {
  Offset offset;
  for (int axis = 0; axis < AXES; axis++) {
    int64_t distance;
    if (!expr_is_int(load->args.at[axis], &distance))
      refuse_text(im->st, im->text, "an offset must be a constant");
    stencil_check_distance(im->st, distance, "an offset");
    offset.at[axis] = (int)distance;
  }
  return stencil_at(im->st, load->var->name + strlen(array_prefix), offset);
}

// Every node is made anew, since the parsed program is about to go.
static Expr *import_node(const Rewriter *r, Expr *e) {
  Importer *im = r->data;
  if (e->kind == EXPR_CONST || e->kind == EXPR_OP)
    return expr_new(r->arena, *e);
  if (e->kind == EXPR_SYMBOL)
    return stencil_at(im->st, e->var->name, (Offset){0});
  if (e->kind == EXPR_LOAD && map_get(&im->locals, e->var))
    return map_get(&im->locals, e->var);
  if (e->kind != EXPR_LOAD || e->args.count != AXES ||
      strncmp(e->var->name, array_prefix, strlen(array_prefix)) != 0)
    refuse_text(im->st, im->text, "only fields, scalars and maths functions may be used");
  return import_access(im, e);
}

static void free_program(void *program) {
  ft_program_free(program);
}

const ft_expr *ft_stencil_expr(ft_stencil *st, const char *text) {
  RECORDING(st, NULL);
  ft_context *ctx = arena_context(st->arena);
  if (!text)
    builder_refuse(st->builder, "the text of an expression is null");
  SCRATCH(a, ctx);
  ft_program *program =
      ft_parse(ctx, function_around(st, a, text), &(ft_source_options){.function = "ft_point"});
  if (!program && ft_error_status(ctx) == FT_NO_MEMORY)
    fail_again(ctx);
  if (!program)
    refuse_text(st, text, ft_error_reason(ctx));
  arena_defer(a, free_program, program);
  Importer im = {st, text};
  Expr *value = NULL;
  EACH (s, program->func->root->body) {
    if (s->kind == FT_STMT_VAR_DEF)
      continue;
    if (s->kind != FT_STMT_STORE || s->var->kind != VAR_LOCAL || s->var->rank)
      refuse_text(st, text, "an expression may hold no statement and have no effect");
    value = rewrite_expr(&(Rewriter){st->arena, &im, import_node}, s->value);
    map_put(a, &im.locals, s->var, value);
  }
  return builder_operand(st->builder, value);
}
