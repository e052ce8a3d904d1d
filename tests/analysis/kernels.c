#include "kernels.h"

#include "ast/rewrite.h"
#include "ast/walk.h"
#include "program/interpret.h"
#include "selector/selector.h"
#include "support/text.h"

enum { ROW = 64, CELLS = 256 * ROW, MAX_DEPTH = 3 };

Subject subject_in(ft_context *ctx, const char *source, const char *script) {
  ft_program *program = ft_parse(ctx, source, &(ft_source_options){.file = "k.c"});
  cr_assert(program, "%s", ft_error_message(ctx));
  if (script) {
    ft_schedule *s = ft_schedule_new(program, NULL);
    ft_apply_script(s, script, NULL);
    program = ft_schedule_program(s);
    cr_assert(program, "%s", ft_error_message(ctx));
  }
  return (Subject){ctx, program->arena, program->func, program};
}

Subject subject_new(const char *source, const char *script) {
  return subject_in(ft_context_new(), source, script);
}

Stmt *subject_stmt(Subject k, const char *selector) {
  return select_one(k.arena, k.func, selector);
}

Var *subject_var(Subject k, const char *name) {
  return select_var(k.arena, k.func, NULL, name);
}

typedef struct {
  Text text;
  Random *random;
  bool irregular;
  int depth;
} Generator;

static int pick(Generator *g, int count) {
  return (int)random_between(g->random, 0, count - 1);
}

static const char *symbol(Generator *g) {
  static const char *const names[] = {"i", "j", "k"};
  return g->depth && pick(g, 5) ? names[pick(g, g->depth)] : pick(g, 2) ? "n" : "m";
}

static const char *sum(Generator *g) {
  Arena *a = g->text.arena;
  const char *x = symbol(g), *y = symbol(g);
  const char *forms[] = {x,
                         x,
                         x,
                         format(a, "2 * %s", x),
                         format(a, "%s + %s", x, y),
                         format(a, "%s - %s", x, y),
                         format(a, "3 * %s - 2 * %s", x, y)};
  const char *form = forms[pick(g, COUNT_OF(forms))];
  return pick(g, 2) ? form : format(a, "%s + %d", form, pick(g, 5) - 2);
}

static const char *term(Generator *g) {
  static const char *const regular[] = {
      "(%s) / 2",      "(%s) %% 3", "ft_floor_div(%s, 3)", "ft_floor_mod(%s, 4)", "ft_min(%s, 3)",
      "ft_max(%s, n)", "(%s) / -2", "((%s) & 3)",          "(m > 2 ? %s : 1)"};
  static const char *const irregular[] = {"data[%s]",        "(%s) * m",
                                          "(%s) / (n + 1)",  "((%s) ^ 1)",
                                          "(%s) %% (m - 9)", "(unsigned char)(%s) %% 8"};
  const char *x = sum(g);
  if (g->irregular && !pick(g, 4))
    return format(g->text.arena, irregular[pick(g, COUNT_OF(irregular))], x);
  return pick(g, 5) ? x : format(g->text.arena, regular[pick(g, COUNT_OF(regular))], x);
}

static const char *cell(Generator *g) {
  const char *first = term(g);
  if (pick(g, 2))
    return format(g->text.arena, "a[%s]", first);
  return format(g->text.arena, "b[%s][%s + %d]", first, term(g), ROW / 2);
}

static void add_statements(Generator *g, int budget);

static void add_loop(Generator *g, int budget) {
  char i = "ijk"[g->depth];
  const char *low = pick(g, 2) ? "0" : term(g);
  const char *high = pick(g, 2) ? (pick(g, 2) ? "n" : "m") : term(g);
  int step = pick(g, 4) ? 1 : 2 + pick(g, 2);
  if (pick(g, 4))
    text_printf(&g->text, "for (long %c = %s; %c < %s; %c += %d) {\n", i, low, i, high, i, step);
  else
    text_printf(&g->text, "for (long %c = %s; %c >= %s; %c -= %d) {\n", i, high, i, low, i, step);
  g->depth++;
  add_statements(g, budget - 1);
  g->depth--;
  text_add(&g->text, "}\n");
}

static void add_branch(Generator *g, int budget) {
  static const char *const tests[] = {"<", ">=", "==", "!="};
  const char *left = term(g), *test = tests[pick(g, COUNT_OF(tests))];
  text_printf(&g->text, "if (%s %s %s) {\n", left, test, term(g));
  add_statements(g, budget - 2);
  if (g->depth && !pick(g, 4))
    text_add(&g->text, "continue;\n");
  else if (!pick(g, 3))
    text_printf(&g->text, "} else {\n%s = 1;\n", cell(g));
  text_add(&g->text, "}\n");
}

static void add_statements(Generator *g, int budget) {
  for (int count = 1 + !pick(g, 3); count > 0; count--) {
    int kind = budget > 0 ? pick(g, 6) : 5;
    if (g->depth < MAX_DEPTH && (kind < 3 || !g->depth)) {
      add_loop(g, budget);
    } else if (kind == 3) {
      add_branch(g, budget);
    } else {
      const char *target = cell(g);
      text_printf(&g->text, "%s = %s ^ 1;\n", target, pick(g, 3) ? cell(g) : target);
    }
  }
}

const char *random_kernel(Arena *a, Random *random, bool irregular) {
  Generator g = {{a}, random, irregular};
  text_printf(&g.text,
              "void random_loops(long n, long m, long *a, long (*b)[%d], const long *data) {\n",
              ROW);
  add_statements(&g, 4);
  text_add(&g.text, "}\n");
  return text_string(&g.text);
}

typedef struct {
  Arena *arena;
  Trace *trace;
} Recorder;

static void record(void *data, const Touch *touch) {
  Recorder *r = data;
  if (touch->var->kind != VAR_BUFFER)
    return;
  int param = touch->var->name[0] == 'a' ? 2 : touch->var->name[0] == 'b' ? 3 : 4;
  int64_t offset = (int64_t *)touch->address - (int64_t *)r->trace->args[param].p;
  if (offset < -CELLS / 2 || offset >= CELLS / 2)
    fail(arena_context(r->arena), FT_OUT_OF_BOUNDS, "outside the test's arrays");
  Event event = {touch->stmt, touch->var, touch->is_write,
                 offset,      {offset},   LIST_COPY(r->arena, touch->iterators)};
  if (param == 3) {
    event.cell[0] = floor_div(offset, ROW);
    event.cell[1] = floor_mod(offset, ROW);
  }
  for (int i = 0; i < touch->iterators.count; i++)
    event.iteration[i] = touch->iteration[i];
  if (param != 4)
    PUSH(r->arena, r->trace->events, event);
}

static bool run(Subject k, Trace *trace) {
  GUARD(k.ctx, false);
  interpret(k.ctx, k.func, trace->args,
            &(InterpretOptions){record, &(Recorder){k.arena, trace}, .max_steps = 20000});
  return true;
}

Trace trace_of(Subject k, int64_t n, int64_t m) {
  static int64_t a[CELLS], b[CELLS], data[CELLS];
  for (int i = 0; i < CELLS && !data[1]; i++)
    data[CELLS - 1 - i] = (CELLS - 1 - i) * 7 % 5;
  Trace trace = {
      .args = {
          {.i = n}, {.i = m}, {.p = a + CELLS / 2}, {.p = b + CELLS / 2}, {.p = data + CELLS / 2}}};
  trace.ran = run(k, &trace);
  return trace;
}

int64_t trace_value(Subject k, const Trace *trace, const Event *at, Expr *e) {
  for (int i = 0; at && i < at->iterators.count; i++)
    e = expr_substitute(k.arena, e, at->iterators.at[i], expr_int(k.arena, at->iteration[i]));
  return interpret_expr(k.ctx, k.func, trace->args, e).i;
}

bool share_iteration(const Event *x, const Event *y, int depth) {
  for (int i = 0; i < depth; i++)
    if (x->iteration[i] != y->iteration[i])
      return false;
  return true;
}

int loops_around(Subject k, Stmt *s) {
  int count = 0;
  EACH (ancestor, stmt_path(k.arena, k.func->root, s->tag->id))
    count += ancestor != s && ancestor->kind == FT_STMT_FOR;
  return count;
}
