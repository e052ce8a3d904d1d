// Matches a kernel's write with that of an instruction's meaning. Usually their operators agree.
// Where they do not and the inputs are one or two bytes, all values are tried, so that a clamp or
// an absolute difference may be spelled in any way.
#include "arith/narrow.h"
#include "instruction/match.h"
#include "program/print.h"
#include "support/text.h"

#include <inttypes.h>

typedef struct {
  Arena *arena;
  Instruction *instruction;
  const StmtList *along;
  const char *difference;
} Matcher;

static bool differ(Matcher *m, Expr *pattern, Expr *e, const char *how) {
  Arena *a = m->arena;
  if (!m->difference)
    m->difference = format(a, "it has `%s` where the instruction has `%s`%s", print_expr(a, e),
                           print_expr(a, pattern), how);
  return false;
}

static bool is_conversion(Expr *e) {
  return expr_is_op(e, FT_OP_CAST) || expr_is_op(e, FT_OP_FIT);
}

// The load that a part of the meaning is, as it stands or widened; or null.
static Expr *as_input(Expr *pattern) {
  Expr *inner = is_conversion(pattern) ? pattern->args.at[0] : pattern;
  bool keeps = inner == pattern || type_holds(pattern->type, inner->type) ||
               float_holds(pattern->type, inner->type);
  return inner->kind == EXPR_LOAD && keeps ? inner : NULL;
}

// The load in `load & 127` or the like, if such a mask would leave `e` as it is; or null.
static Expr *as_masked_input(Expr *pattern, Expr *e) {
  int64_t mask;
  if (!expr_is_op(pattern, FT_OP_BIT_AND) || !expr_is_int(pattern->args.at[1], &mask) || mask < 0 ||
      ((uint64_t)mask & ((uint64_t)mask + 1)))
    return NULL;
  Interval range = data_range(e);
  return range.low >= 0 && range.high <= mask ? as_input(pattern->args.at[0]) : NULL;
}

// An iterator that `e` uses though the operand stays the same along it; or null.
static Var *iterator_foreign_to(const Matcher *m, InstructionOperand operand, Expr *e) {
  for (int l = 0; m->along && l < m->instruction->loop_count; l++)
    EACH (loop, m->along[l])
      if (loop && !operand.strides[l] && expr_uses(e, loop->var))
        return loop->var;
  return NULL;
}

static Var *foreign_iterator(const Matcher *m, Expr *load, Expr *e) {
  return iterator_foreign_to(m, m->instruction->inputs.at[instruction_input(m->instruction, load)],
                             e);
}

static bool bind(Matcher *m, Inputs *inputs, Expr *load, Expr *e) {
  Arena *a = m->arena;
  Expr *value = NULL;
  if (type_is_integer(load->type) &&
      (e->type == load->type || range_fits(data_range(e), load->type)))
    value = expr_narrow(a, load->type, e);
  else if (expr_equal(expr_cast(a, e->type, expr_cast(a, load->type, e)), e) ||
           (load->type == FT_BF16 && upper_half(e)))
    value = expr_cast(a, load->type, e);
  if (!value)
    return differ(m, load, e, format(a, ", which is %s", ft_type_name(load->type)));
  Var *iterator = foreign_iterator(m, load, value);
  if (iterator)
    return differ(m, load, e, format(a, ", which does not change as `%s` does", iterator->name));
  Expr **bound = &inputs->at[instruction_input(m->instruction, load)];
  if (*bound && !expr_equal(*bound, value))
    return differ(m, load, e, format(a, ", which is already `%s`", print_expr(a, *bound)));
  *bound = value;
  return true;
}

static bool commutes(Op op) {
  return op == FT_OP_ADD || op == FT_OP_MUL || op == FT_OP_BIT_AND || op == FT_OP_BIT_OR ||
         op == FT_OP_BIT_XOR;
}

// Adds each way in which `e` matches, given the inputs found so far, to `out`.
static void match(Matcher *m, Expr *pattern, Expr *e, Inputs inputs, InputsList *out);

static void match_operands(Matcher *m, ExprList patterns, ExprList args, Inputs inputs,
                           InputsList *out) {
  if (!patterns.count) {
    PUSH(m->arena, *out, inputs);
    return;
  }
  InputsList ways = {0};
  match(m, patterns.at[0], args.at[0], inputs, &ways);
  EACH (way, ways)
    match_operands(m, SLICE(patterns, 1, patterns.count), SLICE(args, 1, args.count), way, out);
}

static void match(Matcher *m, Expr *pattern, Expr *e, Inputs inputs, InputsList *out) {
  enum { MOST_WAYS = 16 };
  Expr *load = as_input(pattern) ? as_input(pattern) : as_masked_input(pattern, e);
  if (e->type == pattern->type && load) {
    if (bind(m, &inputs, load, e))
      PUSH(m->arena, *out, inputs);
  } else if (pattern->kind == EXPR_CONST && expr_equal(pattern, e)) {
    PUSH(m->arena, *out, inputs);
  } else if (pattern->kind == EXPR_OP && expr_is_op(e, pattern->op) && e->type == pattern->type) {
    match_operands(m, pattern->args, e->args, inputs, out);
    if (commutes(e->op) && out->count < MOST_WAYS)
      match_operands(m, pattern->args, EXPRS(e->args.at[1], e->args.at[0]), inputs, out);
  } else {
    differ(m, pattern, e,
           e->type == pattern->type
               ? ""
               : format(m->arena, ", of type %s", ft_type_name(pattern->type)));
  }
}

// ---- By trying all values ----

static bool find_leaves(Arena *a, Expr *e, ExprList *leaves) {
  if (e->kind == EXPR_LOAD) {
    EACH (leaf, *leaves)
      if (expr_equal(leaf, e))
        return true;
    PUSH(a, *leaves, e);
    return ft_type_size(e->type) == 1 && leaves->count <= 2;
  }
  EACH (arg, e->args)
    if (!find_leaves(a, arg, leaves))
      return false;
  return e->kind == EXPR_CONST || e->kind == EXPR_OP;
}

// `first` has the first of the values, and any other load the second. False if it is undefined.
static bool evaluate(Expr *e, Expr *first, const Value *values, Value *result) {
  Value operands[3];
  if (e->kind != EXPR_OP) {
    *result = e->kind == EXPR_CONST ? e->value : values[!expr_equal(e, first)];
    return true;
  }
  for (int i = 0; i < e->args.count; i++)
    if (!evaluate(e->args.at[i], first, values, &operands[i]))
      return false;
  if (e->op == FT_OP_SELECT)
    *result = operands[operands[0].i ? 1 : 2];
  else if (is_conversion(e))
    return value_convert(e->type, e->args.at[0]->type, operands[0], result);
  return e->op == FT_OP_SELECT || op_apply(e->op, e->args.at[0]->type, operands, result);
}

static bool agree_everywhere(Matcher *m, Expr *pattern, ExprList loads, Expr *e, ExprList leaves) {
  for (unsigned bits = 0; bits < 1U << 8 * loads.count; bits++) {
    Value values[] = {value_wrap(loads.at[0]->type, bits),
                      value_wrap(LAST(loads)->type, bits >> 8)};
    Value wanted = {0}, got = {0};
    if (evaluate(pattern, loads.at[0], values, &wanted) &&
        evaluate(e, leaves.at[0], values, &got) && wanted.u == got.u)
      continue;
    Arena *a = m->arena;
    StringList where = {0};
    for (int i = 0; i < leaves.count; i++)
      PUSH(a, where, format(a, "`%s` is %" PRId64, print_expr(a, leaves.at[i]), values[i].i));
    m->difference = format(a, "%s; where %s, it gives %s and the instruction %s", m->difference,
                           join(a, where, " and "), print_value(a, e->type, got),
                           print_value(a, e->type, wanted));
    return false;
  }
  return true;
}

static void match_by_trying(Matcher *m, Expr *pattern, Expr *e, InputsList *out) {
  Arena *a = m->arena;
  ExprList loads = {0}, leaves = {0};
  if (e->type != pattern->type || !find_leaves(a, pattern, &loads) || !find_leaves(a, e, &leaves) ||
      loads.count != leaves.count)
    return;
  Matcher quiet = *m;
  for (int turn = 0; turn < leaves.count && !out->count; turn++) {
    ExprList order =
        SLICE(EXPRS(leaves.at[turn], leaves.at[leaves.count - 1 - turn]), 0, leaves.count);
    if (order.at[0]->type != loads.at[0]->type || LAST(order)->type != LAST(loads)->type ||
        foreign_iterator(m, loads.at[0], order.at[0]) ||
        foreign_iterator(m, LAST(loads), LAST(order)) ||
        !agree_everywhere(turn ? &quiet : m, pattern, loads, e, order))
      continue;
    Inputs inputs = {0};
    for (int i = 0; i < loads.count; i++)
      inputs.at[instruction_input(m->instruction, loads.at[i])] = order.at[i];
    PUSH(a, *out, inputs);
  }
}

// ---- Sums ----

// Whether a lane of the instruction cannot wrap when it adds such terms to 0.
static bool stays_in_range(Instruction *in, Expr *term) {
  Interval range = data_range(term);
  int64_t count = instruction_trips(in, 0, in->loop_count) / in->result.lanes;
  return range_fits(range, FT_I32) &&
         range_fits((Interval){range.low * count, range.high * count}, in->write->value->type);
}

// A term of an integer sum, in the instruction's type. A sum of that width or less wants only the
// low bits. For a wider one, the instruction must not wrap.
static Expr *as_summand(const Matcher *m, Expr *term) {
  Type type = m->instruction->write->value->type;
  if (term->type == type || !type_is_integer(term->type) || !type_is_integer(type) ||
      (ft_type_size(term->type) > ft_type_size(type) && !stays_in_range(m->instruction, term)))
    return term;
  bool was_narrowed = is_conversion(term) && ft_type_size(term->type) < ft_type_size(type) &&
                      term->args.at[0]->type == type;
  return was_narrowed ? term->args.at[0] : expr_narrow(m->arena, type, term);
}

// Without the conversions to a narrower type and back, where those keep the value.
static Expr *without_round_trip(Expr *e) {
  Expr *narrow = is_conversion(e) ? e->args.at[0] : e;
  Expr *wide = is_conversion(narrow) ? narrow->args.at[0] : e;
  return wide->type == e->type && range_fits(data_range(wide), narrow->type) ? wide : e;
}

InputsList terms_joined(Arena *a, InputsList x, InputsList y) {
  InputsList all = {0};
  for (int turn = 0; turn < 4; turn++)
    EACH (term, turn % 2 ? y : x)
      if (term.is_subtracted == (turn < 2))
        PUSH(a, all, term);
  return all;
}

// Of (u - c) * v, part 0 is u * v and part 1 is c * v. Of a sum of such products, it is the sum of
// theirs. `side` has u - c. Null for anything else.
static Expr *part_of_offset_product(Arena *a, Expr *e, int side, int part) {
  if (expr_is_op(e, FT_OP_ADD)) {
    Expr *x = part_of_offset_product(a, e->args.at[0], side, part);
    Expr *y = part_of_offset_product(a, e->args.at[1], side, part);
    return x && y ? expr_binary(a, FT_OP_ADD, x, y) : NULL;
  }
  Expr *factor = expr_is_op(e, FT_OP_MUL) ? without_round_trip(e->args.at[side]) : e;
  if (factor == e || !expr_is_op(factor, FT_OP_SUB) || factor->args.at[1]->kind != EXPR_CONST)
    return NULL;
  return expr_binary(a, FT_OP_MUL, factor->args.at[part], e->args.at[!side]);
}

// (u - c) * v is u * v less c * v, and those factors may fit inputs that have no sign.
static bool match_offset_product(Matcher *m, Expr *e, InputsList *terms) {
  Arena *a = m->arena;
  for (int side = 0; side < 2 && type_is_integer(e->type); side++) {
    InputsList ways[2] = {0};
    for (int i = 0; i < 2; i++) {
      Expr *part = part_of_offset_product(a, e, side, i);
      if (part && stays_in_range(m->instruction, part))
        match(m, m->instruction->write->value, part, (Inputs){0}, &ways[i]);
    }
    if (!ways[0].count || !ways[1].count)
      continue;
    ways[1].at[0].is_subtracted = true;
    *terms = terms_joined(a, *terms, (InputsList){(Inputs[]){*ways[0].at, *ways[1].at}, 2});
    return true;
  }
  return false;
}

// If the whole of a sum's term does not match, its parts may. A load alone is its product with 1.
static bool match_terms(Matcher *m, Expr *e, bool is_sum, InputsList *terms) {
  Expr *pattern = m->instruction->write->value;
  InputsList ways = {0};
  e = is_sum ? as_summand(m, e) : e;
  m->difference = NULL;
  match(m, pattern, e, (Inputs){0}, &ways);
  if (!ways.count)
    match_by_trying(m, pattern, e, &ways);
  if (!ways.count && is_sum && type_is_integer(e->type) && as_input(e))
    match(m, pattern, expr_binary(m->arena, FT_OP_MUL, expr_number(m->arena, e->type, 1), e),
          (Inputs){0}, &ways);
  if (ways.count)
    PUSH(m->arena, *terms, ways.at[0]);
  return ways.count || (is_sum && match_offset_product(m, e, terms)) ||
         (is_sum && expr_is_op(e, FT_OP_ADD) && match_terms(m, e->args.at[0], true, terms) &&
          match_terms(m, e->args.at[1], true, terms));
}

static const char *action_of(Arena *a, Stmt *write) {
  return write->kind == FT_STMT_STORE ? "stores"
                                      : format(a, "reduces by `%s`", op_info(write->op)->spelling);
}

InputsList match_write(Arena *a, Stmt *write, Instruction *in, const StmtList *along,
                       const char **difference) {
  Matcher m = {a, in, along};
  InputsList terms = {0};
  Expr *cell = expr_load(a, write->var, write->index);
  Var *moving = iterator_foreign_to(&m, in->result, cell);
  if (write->kind != in->write->kind || (instruction_reduces(in) && write->op != in->write->op))
    m.difference =
        format(a, "it %s, and the instruction %s", action_of(a, write), action_of(a, in->write));
  else if (moving)
    m.difference = format(a, "`%s` moves with `%s`, where the instruction reduces into one cell",
                          print_expr(a, cell), moving->name);
  else if (match_terms(&m, write->value, instruction_reduces(in) && write->op == FT_OP_ADD, &terms))
    return terms;
  if (difference)
    *difference = m.difference;
  return (InputsList){0};
}
