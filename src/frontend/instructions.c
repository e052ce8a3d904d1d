// Reads the declarations of instructions. FT_INSTRUCTION leaves a string beside the meaning, with
// the parts of the record divided by form feeds.
#include "frontend/instructions.h"
#include "arith/simplify.h"
#include "ast/instruction.h"
#include "ast/walk.h"
#include "frontend/translator.h"
#include "program/print.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static const char record_prefix[] = "ft_instruction_of_";

typedef struct {
  Unit *unit;
  Place place;
  struct ft_instruction *instruction;
  Var *iterators[MAX_INSTRUCTION_LOOPS];
} Declaration;

static void require(const Declaration *d, bool holds, const char *rule) {
  if (!holds)
    fail_at(d->unit->ctx, FT_INVALID, d->place, "`%s` cannot be an instruction: %s",
            d->instruction->facts.name, rule);
}

static void read_facts(const Declaration *d, CXCursor record) {
  CXEvalResult result = clang_Cursor_Evaluate(record);
  bool is_text = result && clang_EvalResult_getKind(result) == CXEval_StrLiteral;
  char *rest = arena_string(d->unit->lasting, is_text ? clang_EvalResult_getAsStr(result) : "");
  if (result)
    clang_EvalResult_dispose(result);
  ft_instruction_facts *facts = &d->instruction->facts;
  facts->features = strsep(&rest, "\f");
  const char *cycles = strsep(&rest, "\f");
  facts->llvm = strsep(&rest, "\f");
  facts->c = rest;
  require(d, rest && *facts->llvm, "it needs features, cycles, LLVM and C, in that order");
  // Read in two parts, so that the locale's decimal point does not matter.
  char *end;
  double scale = 1;
  facts->cycles = (double)strtol(cycles, &end, 10);
  for (end += *end == '.'; *end >= '0' && *end <= '9'; end++)
    facts->cycles += (*end - '0') * (scale /= 10);
  require(d, !*end && facts->cycles > 0, "its cycles must be a positive number, such as 0.5");
}

static void read_nest(Declaration *d) {
  struct ft_instruction *in = d->instruction;
  StmtList body = in->meaning->root->body;
  for (; body.count == 1 && body.at[0]->kind == FT_STMT_FOR; body = body.at[0]->body) {
    Stmt *loop = body.at[0];
    int64_t trips = 0;
    require(d, in->loop_count < MAX_INSTRUCTION_LOOPS, "it may have at most 4 loops");
    require(d,
            expr_is(loop->begin, 0) && loop->step == 1 && expr_is_int(loop->end, &trips) &&
                trips > 1 && trips <= MAX_INSTRUCTION_LANES,
            "each loop must count from 0 by 1 to a constant between 2 and 64");
    d->iterators[in->loop_count] = loop->var;
    in->trips[in->loop_count++] = (int)trips;
  }
  require(d, in->loop_count && body.count == 1 && stmt_is_write(body.at[0]),
          "its body must be nested loops around one assignment");
  in->write = body.at[0];
}

// Each stride must be the product of the trips of the loops with smaller strides.
static bool is_dense(const Declaration *d, const InstructionOperand *operand) {
  int covered = 1, unused = 0;
  for (int round = 0; round < d->instruction->loop_count; round++)
    for (int l = 0; l < d->instruction->loop_count; l++)
      if (operand->strides[l] == covered) {
        covered *= d->instruction->trips[l];
        unused--;
      }
  for (int l = 0; l < d->instruction->loop_count; l++)
    unused += operand->strides[l] != 0;
  return covered == operand->lanes && !unused;
}

static InstructionOperand read_operand(const Declaration *d, Var *var, ExprList index) {
  Arena *a = d->unit->arena;
  const Buffer *buffer = func_buffer(d->instruction->meaning, var);
  int param = buffer ? buffer_param(d->instruction->meaning, buffer) : -1;
  require(d, param >= 0 && !buffer->path && var->type != FT_BOOL && type_is_number(var->type),
          "it may use only parameters that are arrays of numbers");
  InstructionOperand operand = {var, 1};
  EACH (extent, d->instruction->meaning->params.at[param].extents) {
    int64_t n = 0;
    require(
        d, extent && expr_is_int(extent, &n) && n > 0 && n <= MAX_INSTRUCTION_LANES / operand.lanes,
        "each parameter must have constant extents, and at most 64 cells");
    operand.lanes *= (int)n;
  }
  require(d, operand.lanes > 1 && !(operand.lanes & (operand.lanes - 1)),
          "the cells of each parameter must number 2, 4, 8, 16, 32 or 64");
  Expr *flat = buffer->offset ? buffer->offset : expr_int(a, 0);
  for (int k = 0; k < index.count; k++)
    flat = expr_add(a, flat, expr_mul(a, index.at[k], buffer->strides.at[k]));
  bool is_linear = true;
  for (int l = 0; l < d->instruction->loop_count && is_linear; l++) {
    int64_t stride = 0;
    is_linear = expr_is_linear_in(a, flat, d->iterators[l], &stride, &flat) && stride >= 0 &&
                stride < operand.lanes;
    operand.strides[l] = (int)stride;
  }
  require(d, is_linear && expr_is(flat, 0) && is_dense(d, &operand),
          "the subscripts of each parameter must be iterators that run over all its cells");
  return operand;
}

static void find_loads(const Declaration *d, Expr *e, ExprList *loads) {
  require(d, e->kind == EXPR_LOAD || e->kind == EXPR_OP || e->kind == EXPR_CONST,
          "its value may use only its arrays, constants and operators");
  if (e->kind == EXPR_LOAD) {
    PUSH(d->unit->arena, *loads, e);
    return;
  }
  EACH (arg, e->args)
    find_loads(d, arg, loads);
}

static void read_operands(const Declaration *d) {
  struct ft_instruction *in = d->instruction;
  Func *f = in->meaning;
  in->result = read_operand(d, in->write->var, in->write->index);
  require(d, !buffer_param(f, func_buffer(f, in->result.var)), "it must write its first parameter");
  require(d,
          instruction_reduces(in) || in->result.lanes == instruction_trips(in, 0, in->loop_count),
          "it must not store twice in one cell");
  require(d, !expr_uses(in->write->value, in->result.var),
          "it may read its result only by a reduction, such as +=");
  require(d, f->params.count > 1 && f->params.count <= 1 + MAX_INSTRUCTION_INPUTS,
          "it must have from 1 to 4 inputs");
  ExprList loads = {0};
  find_loads(d, in->write->value, &loads);
  for (int param = 1; param < f->params.count; param++) {
    Expr *first = NULL;
    EACH (load, loads) {
      read_operand(d, load->var, load->args);
      if (buffer_param(f, func_buffer(f, load->var)) != param)
        continue;
      require(d, !first || expr_equal(first, load), "an iteration may read one cell of each input");
      first = load;
    }
    require(d, first, "it must read each of its inputs");
    PUSH(d->unit->lasting, in->inputs, read_operand(d, first->var, first->args));
  }
}

static Instruction *read_instruction(Unit *u, CXCursor record, CXCursor function) {
  struct ft_instruction *in = NEW(u->lasting, struct ft_instruction);
  in->facts.name = unit_string(u, clang_getCursorSpelling(function));
  in->arena = u->lasting;
  Declaration d = {u, cursor_place(u, function), in};
  read_facts(&d, record);
  u->kernel = function;
  in->meaning = func_exact(translate_kernel(u, read_kernel(u)));
  read_nest(&d);
  read_operands(&d);
  in->facts.is_exact = !instruction_reduces(in) || !type_is_float(in->write->value->type);
  const char *text = print_func(u->lasting, in->meaning);
  const char *after_includes = strrchr(text, '#') ? strstr(text, ".h>\nvoid ") : NULL;
  in->facts.meaning = after_includes ? after_includes + strlen(".h>\n") : text;
  return in;
}

static CXCursor find_named(CursorList cursors, enum CXCursorKind kind, const char *name) {
  EACH (cursor, cursors) {
    if (cursor.kind != kind || !clang_isCursorDefinition(cursor))
      continue;
    CXString spelling = clang_getCursorSpelling(cursor);
    bool is_it = !strcmp(clang_getCString(spelling), name);
    clang_disposeString(spelling);
    if (is_it)
      return cursor;
  }
  return clang_getNullCursor();
}

InstructionList read_instructions(Unit *u) {
  InstructionList all = {0};
  CursorList cursors = cursor_children(u, clang_getTranslationUnitCursor(u->parsed));
  EACH (record, cursors) {
    const char *name =
        record.kind == CXCursor_VarDecl ? unit_string(u, clang_getCursorSpelling(record)) : "";
    if (strncmp(name, record_prefix, strlen(record_prefix)) != 0)
      continue;
    name += strlen(record_prefix);
    CXCursor function = find_named(cursors, CXCursor_FunctionDecl, name);
    if (clang_Cursor_isNull(function))
      fail_at(u->ctx, FT_INVALID, cursor_place(u, record),
              "the instruction `%s` has no function of that name as its meaning", name);
    PUSH(u->lasting, all, read_instruction(u, record, function));
  }
  return all;
}
