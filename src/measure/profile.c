// Time for each loop. The scheduled program is compiled again with a call before and after its
// loops. A first run counts how often each is entered; the second times only those for which
// reading the clock is a small part of the whole.
#include "measure/profile.h"
#include "ast/rewrite.h"
#include "ast/walk.h"
#include "call/snapshot.h"
#include "runtime/kernel.h"
#include "support/clock.h"
#include "support/map.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static const double seconds_per_entry = 100e-9, share_for_clocks = 0.02, seconds_to_run = 0.2;

typedef struct {
  ft_loop_time time;
  pthread_t thread; // the only one that is timed
  bool is_timed;
} Meter;

static void read_clock(int64_t meter_address, int32_t is_leaving) {
  Meter *meter = (Meter *)(intptr_t)meter_address;
  if (!pthread_equal(meter->thread, pthread_self()))
    return;
  meter->time.entries += is_leaving;
  meter->time.seconds += is_leaving ? clock_seconds() : -clock_seconds();
}

static const Outside clock_function = {"ft_read_clock", "void ft_read_clock(int64_t, int32_t)",
                                       FT_VOID};

typedef struct {
  Tags tags;
  Map by_loop;
  LIST(Meter *) meters;
  int depth;
} Profiler;

static Stmt *clock_call(Profiler *p, Meter *meter, bool is_leaving) {
  Arena *a = p->tags.arena;
  ExprList args = EXPRS(expr_int(a, (intptr_t)meter), expr_number(a, FT_I32, is_leaving));
  Expr *call =
      expr_new(a, (struct ft_expr){EXPR_CALL, FT_VOID, .callee = &clock_function, .args = args});
  return stmt_new(a, (struct ft_stmt){FT_STMT_EVAL, tag_hidden(&p->tags, NULL), .value = call});
}

bool profile_keeps_whole(Stmt *s) {
  const char *derivation = s->tag->derivation;
  return s->marks.vector_width || s->marks.unroll || s->kind == FT_STMT_MATMUL ||
         (derivation && !strncmp(derivation, "cache", strlen("cache")));
}

static void add_clocks(const Rewriter *r, Stmt *s, StmtList *out) {
  Profiler *p = r->data;
  Meter *meter = map_get(&p->by_loop, s);
  if (!meter && (stmt_is_loop(s) || s->kind == FT_STMT_MATMUL) && !s->tag->hidden &&
      !stmts_jump_out(STMTS(s))) {
    meter = MAKE(r->arena, Meter, {s->tag->id, p->depth}, pthread_self(), true);
    map_put(r->arena, &p->by_loop, s, meter);
    PUSH(r->arena, p->meters, meter);
  }
  if (meter && !meter->is_timed) {
    PUSH(r->arena, *out, s);
    return;
  }
  if (meter)
    PUSH(r->arena, *out, clock_call(p, meter, false));
  p->depth += meter != NULL;
  PUSH(r->arena, *out, profile_keeps_whole(s) ? s : rewrite_parts(r, s));
  p->depth -= meter != NULL;
  if (meter)
    PUSH(r->arena, *out, clock_call(p, meter, true));
}

static ft_kernel *compile_with_clocks(ft_call *call, Profiler *p, ft_kernel *kernel,
                                      const char *cpu) {
  Arena *a = p->tags.arena;
  const ft_program *program = ft_kernel_program(kernel);
  Func *f = program->func;
  p->tags.next_id = f->next_id;
  Stmt *root = rewrite_parts(&(Rewriter){a, p, .stmt = add_clocks}, f->root);
  ft_program variant = {.func = func_with_root(a, f, root, p->tags.next_id),
                        .original = program->original,
                        .fp = program->fp,
                        .script = program->script ? program->script : ""};
  return variant_compile(call, a, variant, &(ft_options){.fp = ft_kernel_fp(kernel), .cpu = cpu});
}

// Runs at least once, and leaves the figures for one call in the meters. Returns a call's time.
static double run_for(ft_call *call, Profiler *p, const ft_kernel *kernel, Snapshot inputs,
                      double seconds) {
  EACH (meter, p->meters)
    meter->time = (ft_loop_time){meter->time.id, meter->time.depth};
  double total = 0, begin = clock_seconds();
  int64_t calls = 0;
  do {
    snapshot_restore_inputs(inputs);
    double start = clock_seconds();
    call_invoke(call, kernel, call->values);
    total += clock_seconds() - start;
    calls++;
  } while (clock_seconds() - begin < seconds);
  EACH (meter, p->meters) {
    meter->time.share = meter->time.seconds / total;
    meter->time.seconds /= (double)calls;
    meter->time.entries /= calls;
  }
  return total / (double)calls;
}

int ft_call_profile(ft_call *call, ft_kernel *kernel, const ft_options *options,
                    ft_loop_time *loops, int capacity) {
  if (!call)
    return -1;
  GUARD(call->ctx, -1);
  call_prepare(call);
  call_require_kernel(call, kernel);
  if (kernel->gpu)
    fail(call->ctx, FT_UNSUPPORTED, "the loops of a kernel on a GPU cannot be timed one by one");
  if (capacity > 0)
    REQUIRE(call->ctx, loops);
  if (ft_register_function(call->ctx, clock_function.name, (void (*)(void))read_clock, false))
    fail_again(call->ctx);
  SCRATCH(a, call->ctx);
  Snapshot inputs = snapshot_protect(a, call);
  const char *cpu = options ? options->cpu : NULL;
  Profiler p = {{a}};
  double plain = run_for(call, &p, kernel, inputs, seconds_to_run / 4);
  run_for(call, &p, compile_with_clocks(call, &p, kernel, cpu), inputs, 0);
  double most_entries = fmax(share_for_clocks * plain / seconds_per_entry, 1);
  for (int k = 0, untimed_depth = INT32_MAX; k < p.meters.count; k++) {
    Meter *meter = p.meters.at[k];
    if (meter->time.depth <= untimed_depth)
      untimed_depth = (double)meter->time.entries <= most_entries ? INT32_MAX : meter->time.depth;
    meter->is_timed = untimed_depth == INT32_MAX;
  }
  run_for(call, &p, compile_with_clocks(call, &p, kernel, cpu), inputs, seconds_to_run);
  int count = 0;
  EACH (meter, p.meters)
    if (meter->is_timed && count++ < capacity)
      loops[count - 1] = meter->time;
  return count;
}
