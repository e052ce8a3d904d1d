// A precedence-climbing parser. All arithmetic is FT_I64, whatever the types of the names.
#include "schedule/expression.h"

#include "ast/rewrite.h"
#include "program/print.h"
#include "support/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NESTING = 64, MAX_LENGTH = 4096 };

typedef struct {
  Arena *arena;
  const char *text, *at;
  VarList symbols;
  NamedNumbers numbers;
  int radix; // 0 for C's prefixes
  int nesting;
} Parser;

// A spelling comes before any that it starts with.
static const struct {
  const char *spelling;
  Op op;
  int precedence;
} infixes[] = {
    {"||", FT_OP_OR, 1}, {"&&", FT_OP_AND, 2}, {"==", FT_OP_EQ, 3}, {"!=", FT_OP_NE, 3},
    {"<=", FT_OP_LE, 4}, {">=", FT_OP_GE, 4},  {"<", FT_OP_LT, 4},  {">", FT_OP_GT, 4},
    {"+", FT_OP_ADD, 5}, {"-", FT_OP_SUB, 5},  {"*", FT_OP_MUL, 6}, {"/", FT_OP_DIV, 6},
    {"%", FT_OP_REM, 6},
};

static const Op functions[] = {FT_OP_MIN, FT_OP_MAX, FT_OP_FLOOR_DIV, FT_OP_CEIL_DIV,
                               FT_OP_FLOOR_MOD};

static _Noreturn void complain(const Parser *p, const char *at, const char *reason) {
  fail_at(arena_context(p->arena), FT_INVALID,
          (Place){.column = (int)(at - p->text) + 1, .text = p->text}, "%s", reason);
}

static const char *skip_space(Parser *p) {
  return p->at += strspn(p->at, " \t\r\n");
}

static bool take(Parser *p, const char *token) {
  bool is_next = !strncmp(skip_space(p), token, strlen(token));
  p->at += is_next ? strlen(token) : 0;
  return is_next;
}

static void expect(Parser *p, const char *token) {
  if (!take(p, token))
    complain(p, p->at, format(p->arena, "expected `%s`", token));
}

static Expr *as_integer(Parser *p, Expr *e) {
  return expr_cast(p->arena, FT_I64, e);
}

static Expr *as_condition(Parser *p, Expr *e) {
  return e->type == FT_BOOL ? e : expr_compare(p->arena, FT_OP_NE, e, expr_int(p->arena, 0));
}

static bool overflows(Op op, Expr *x, Expr *y) {
  int64_t first, second, result;
  if (!expr_is_int(x, &first) || !expr_is_int(y, &second))
    return false;
  return (op == FT_OP_ADD && __builtin_add_overflow(first, second, &result)) ||
         (op == FT_OP_SUB && __builtin_sub_overflow(first, second, &result)) ||
         (op == FT_OP_MUL && __builtin_mul_overflow(first, second, &result));
}

static Expr *combine(Parser *p, const char *at, Op op, Expr *x, Expr *y) {
  if (op_info(op)->op_class == CLASS_LOGIC)
    return expr_fold(p->arena, op, EXPRS(as_condition(p, x), as_condition(p, y)));
  int64_t divisor;
  bool divides = op == FT_OP_DIV || op_info(op)->op_class == CLASS_INTEGER;
  if (divides && !(expr_is_int(y, &divisor) && divisor > 0))
    complain(p, at, "the divisor must be a positive constant");
  if (overflows(op, x, y))
    complain(p, at, "this number is too large");
  return expr_fold(p->arena, op, EXPRS(as_integer(p, x), as_integer(p, y)));
}

static Expr *conditional(Parser *p);

static Expr *call(Parser *p, const char *at, const char *name) {
  for (int i = 0; i < COUNT_OF(functions); i++) {
    if (strcasecmp(name, ft_op_name(functions[i])) != 0 &&
        strcasecmp(name, op_info(functions[i])->spelling) != 0)
      continue;
    Expr *x = conditional(p);
    expect(p, ",");
    Expr *y = conditional(p);
    expect(p, ")");
    return combine(p, at, functions[i], x, y);
  }
  complain(p, at, "the functions are min, max, floor_div, ceil_div and floor_mod");
}

static Expr *symbol(Parser *p, const char *at, const char *name) {
  StringList names = {0};
  for (int i = p->symbols.count - 1; i >= 0; i--)
    if (!strcmp(p->symbols.at[i]->name, name))
      return as_integer(p, expr_symbol(p->arena, p->symbols.at[i]));
  EACH (var, p->symbols)
    PUSH(p->arena, names, var->name);
  EACH (number, p->numbers) {
    if (!strcasecmp(number.name, name))
      return expr_int(p->arena, number.value);
    PUSH(p->arena, names, number.name);
  }
  const char *wanted =
      p->numbers.count ? "a size of the target" : "an integer parameter or an iterator here";
  complain(p, at,
           format(p->arena, "`%.80s` is not %s\nnote: those are %s", name, wanted,
                  names.count ? join(p->arena, names, ", ") : "none"));
}

static Expr *primary(Parser *p) {
  const char *start = skip_space(p);
  if (isdigit((unsigned char)*start)) {
    char *end;
    errno = 0;
    int64_t value = strtoll(start, &end, p->radix);
    if (errno)
      complain(p, start, "this number is too large");
    p->at = end;
    return expr_int(p->arena, value);
  }
  while (isalnum((unsigned char)*p->at) || *p->at == '_')
    p->at++;
  if (p->at == start)
    complain(p, start, "expected an expression");
  const char *name = arena_substring(p->arena, start, p->at - start);
  return take(p, "(") ? call(p, start, name) : symbol(p, start, name);
}

static void descend(Parser *p) {
  if (++p->nesting > MAX_NESTING)
    fail(arena_context(p->arena), FT_LIMIT, "an expression may be nested at most %d deep",
         MAX_NESTING);
}

static Expr *unary(Parser *p) {
  descend(p);
  Expr *e;
  if (take(p, "!")) {
    e = expr_not(p->arena, as_condition(p, unary(p)));
  } else if (take(p, "-")) {
    e = expr_scale(p->arena, as_integer(p, unary(p)), -1);
  } else if (take(p, "+")) {
    e = as_integer(p, unary(p));
  } else if (take(p, "(")) {
    e = conditional(p);
    expect(p, ")");
  } else {
    e = primary(p);
  }
  p->nesting--;
  return e;
}

static Expr *binary(Parser *p, int least_precedence) {
  Expr *e = unary(p);
  for (int i = 0; i < COUNT_OF(infixes); i++) {
    const char *at = skip_space(p);
    if (infixes[i].precedence < least_precedence || !take(p, infixes[i].spelling))
      continue;
    e = combine(p, at, infixes[i].op, e, binary(p, infixes[i].precedence + 1));
    i = -1;
  }
  return e;
}

static Expr *conditional(Parser *p) {
  Expr *e = binary(p, 1);
  if (!take(p, "?"))
    return e;
  descend(p);
  Expr *x = as_integer(p, conditional(p));
  expect(p, ":");
  Expr *y = as_integer(p, conditional(p));
  p->nesting--;
  return expr_select(p->arena, as_condition(p, e), x, y);
}

static ExprList parse(Parser p, bool allow_several) {
  if (strnlen(p.text, MAX_LENGTH + 1) > MAX_LENGTH)
    fail(arena_context(p.arena), FT_LIMIT, "an expression may be at most %d bytes long",
         MAX_LENGTH);
  ExprList list = {0};
  do
    PUSH(p.arena, list, conditional(&p));
  while (allow_several && take(&p, ","));
  if (*skip_space(&p))
    complain(&p, p.at, "expected an operator");
  return list;
}

Expr *parse_expression(Arena *a, const char *text, VarList symbols) {
  return parse((Parser){a, text, text, symbols}, false).at[0];
}

ExprList parse_expressions(Arena *a, const char *text, VarList symbols) {
  return parse((Parser){a, text, text, symbols}, true);
}

int64_t parse_constant(Arena *a, const char *text, NamedNumbers numbers) {
  Parser p = {a, text, text, .numbers = numbers, .radix = 10};
  int64_t value;
  if (!expr_is_int(parse(p, false).at[0], &value))
    complain(&p, text, "expected a constant");
  return value;
}

VarList symbols_in_scope(Arena *a, Func *f, StmtList path) {
  VarList symbols = {0};
  EACH (param, f->params)
    if (type_is_integer(param.var->type) || param.var->type == FT_BOOL)
      PUSH(a, symbols, param.var);
  EACH (s, SLICE(path, 0, path.count - 1))
    if (s->kind == FT_STMT_FOR)
      PUSH(a, symbols, s->var);
  return symbols;
}

// Names are widened unasked, and the functions have no prefix.
static Expr *without_conversion(const Rewriter *r, Expr *e) {
  (void)r;
  return expr_is_op(e, FT_OP_CAST) ? e->args.at[0] : e;
}

const char *expression_text(Arena *a, Expr *e) {
  const char *at = print_expr(a, rewrite_expr(&(Rewriter){a, .expr = without_conversion}, e));
  Text text = {a};
  for (bool in_name = false; *at; in_name = isalnum((unsigned char)*at) || *at == '_', at++) {
    if (!in_name && !strncmp(at, "ft_", strlen("ft_")))
      at += strlen("ft_");
    text_printf(&text, "%c", *at);
  }
  return text_string(&text);
}
