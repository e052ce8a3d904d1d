#include "lower/device/maths.h"

#include "lower/device/hooks.h"
#include "lower/device/launch.h"
#include "lower/translate/entry.h"
#include "support/context.h"
#include "support/text.h"

#include <ft/source.h>
#include <string.h>

#define MATHS(...) #__VA_ARGS__
static const char source[] =
#include "lower/device/maths.def"
    ;

static const MathFunction built_in[] = {
    {FT_OP_EXP, FT_F32},  {FT_OP_EXP, FT_F64},  {FT_OP_LOG, FT_F32}, {FT_OP_LOG, FT_F64},
    {FT_OP_TANH, FT_F32}, {FT_OP_TANH, FT_F64}, {FT_OP_ERF, FT_F32}};

Approximations device_approximations(Arena *a, unsigned fp) {
  Approximations all = {0};
  for (int i = 0; i < COUNT_OF(built_in) && !(fp & FT_FP_EXACT_MATH); i++)
    PUSH(a, all.functions, built_in[i]);
  return all;
}

static bool needs_routine(Arena *a, Expr *e) {
  Approximations own = device_approximations(a, 0);
  return e->op == FT_OP_FDIM || e->op == FT_OP_FMOD || e->op == FT_OP_REMAINDER ||
         e->op == FT_OP_NEXTAFTER || e->op == FT_OP_LOGB ||
         (op_info(e->op)->op_class == CLASS_MATH && !approximates(&own, e->op, e->type));
}

static Expr *call_routine(const Rewriter *r, Expr *e) {
  Arena *a = r->arena;
  const Pass *p = r->data;
  if (e->kind != EXPR_OP)
    return e;
  if (op_info(e->op)->op_class == CLASS_MATH && p->fp & FT_FP_EXACT_MATH)
    fail(arena_context(a), FT_UNSUPPORTED,
         "the floating-point flags ask for libm's own `%s`, which a GPU does not have",
         op_info(e->op)->spelling);
  Expr *x = e->args.at[0], *y = LAST(e->args);
  if (e->op == FT_OP_POW && y->kind == EXPR_CONST && (y->value.f == 2 || y->value.f == 3))
    return y->value.f == 2 ? expr_mul(a, x, x) : expr_mul(a, expr_mul(a, x, x), x);
  if (!needs_routine(a, e))
    return e;
  Type type = e->op == FT_OP_NEXTAFTER ? e->type : FT_F64;
  ExprList args = {0};
  EACH (arg, e->args)
    PUSH(a, args, expr_cast(a, type, arg));
  const char *name = format(a, "%s%s", op_info(e->op)->spelling, type_suffix(type));
  Outside *callee = MAKE(a, Outside, name, .result = type, .pure = true);
  return expr_cast(a, e->type,
                   expr_new(a, (struct ft_expr){EXPR_CALL, type, .callee = callee, .args = args}));
}

StmtList call_maths_routines(Pass *p, StmtList list) {
  return rewrite_stmts(&(Rewriter){p->arena, p, call_routine}, list);
}

typedef struct {
  Arena *arena;
  Map by_name;
} Parsed;

static void *new_parsed(Arena *a) {
  return MAKE(a, Parsed, a);
}

// Its last statement is the only one that returns.
static Func *parse_routine(Arena *a, Outside *callee, int arity) {
  ft_context *ctx = arena_context(a);
  Parsed *parsed = context_state(ctx, new_parsed);
  Func *f = map_get_string(&parsed->by_name, callee->name);
  if (f)
    return f;
  const char *type = ft_type_name(callee->result);
  const char *text = format(a,
                            "#include <math.h>\n#include <stdint.h>\n#include <string.h>\n%s\n"
                            "%s routine(%s x, %s y) { %s result = own_%s(%s); return result; }",
                            source, type, type, type, type, callee->name, arity > 1 ? "x, y" : "x");
  ft_program *program =
      ft_parse(ctx, text, &(ft_source_options){.function = "routine", .file = "<maths>"});
  if (!program)
    fail_again(ctx);
  arena_hold(parsed->arena, program->arena);
  f = func_exact(program->func);
  ft_program_free(program);
  map_put_string(parsed->arena, &parsed->by_name, arena_string(parsed->arena, callee->name), f);
  return f;
}

// Unrolled, a series has its coefficients as constants.
static void unroll_series(const Rewriter *r, Stmt *s, StmtList *out) {
  s = rewrite_parts(r, s);
  bool is_series = s->kind == FT_STMT_FOR && expr_is_int(loop_trips(r->arena, s), NULL);
  PUSH(r->arena, *out,
       is_series ? stmt_with_marks(r->arena, s, (LoopMarks){.unroll = UNROLL_FULL}) : s);
}

static LowFunc *translate_routine(Lowerer *caller, Outside *callee, int arity) {
  Arena *a = caller->arena;
  Func *f = parse_routine(a, callee, arity);
  Routine routine = {0};
  Lowerer t = {a,
               caller->target,
               .module = caller->module,
               .routine = &routine,
               .kernel = NEW(a, KernelWriter),
               .labels = caller->labels,
               .lanes = {1, 1},
               .stmt = f->root};
  EACH (param, SLICE(f->params, 0, arity)) {
    PUSH(a, routine.params, new_reg(&t, param.var->name, (LowType){param.var->type, 1}));
    bind_var(&t, param.var, (Binding){.value = low_reg(a, LAST(routine.params))});
  }
  for (int i = 0; i < f->buffers.count; i++)
    bind_table(&t, &f->buffers.at[i]);
  Pass p = {a, {a, f->next_id}, t.target};
  p.copy_guard = p.vector_guard = tag_hidden(&p.tags, NULL);
  StmtList body = SLICE(f->root->body, 0, f->root->body.count - 1);
  translate_scans(&t, unroll_loops(&p, rewrite_stmts(&(Rewriter){a, .stmt = unroll_series}, body)));
  put_stmt(&t, (struct LowStmt){LOW_RETURN, .value = lower_expr(&t, LAST(f->root->body)->value)});
  caller->labels = t.labels;
  return MAKE(a, LowFunc, callee->name, routine.params, callee->result, prune_low(a, t.out));
}

LowExpr *invoke_maths_routine(Lowerer *t, Outside *callee, LowExprList args) {
  DeviceCode *code = t->module->device;
  LowFunc *routine = NULL;
  EACH (known, code->routines)
    routine = strcmp(known->name, callee->name) ? routine : known;
  if (!routine)
    PUSH(t->arena, code->routines, routine = translate_routine(t, callee, args.count));
  return let_value(
      t, callee->name,
      low_new(t->arena,
              (struct LowExpr){LOW_INVOKE, {callee->result, 1}, .args = args, .func = routine}));
}
