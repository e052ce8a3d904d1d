// Gathers an explanation from the cost model. Beside the time that it expects, its counts of
// arithmetic and traffic are set against the best rates of this machine, to show what limits a
// loop.
#include "explain/explain.h"
#include "arith/evaluate.h"
#include "ast/walk.h"
#include "cost/cost.h"
#include "measure/profile.h"
#include "runtime/kernel.h"
#include "selector/selector.h"
#include "support/file.h"

#include <ft/timing.h>
#include <math.h>
#include <string.h>

enum { MAX_SOURCE_BYTES = 1 << 25 };
static const double default_seconds = 0.2;

int64_t cache_bytes(const ft_explanation *e, ft_level level) {
  return (int64_t[]){e->target->l1_bytes, e->target->l2_bytes, e->target->l3_bytes}[level];
}

const ft_roof *roof_over(const ft_explanation *e, const ft_loop_report *loop) {
  return loop->traffic->is_threaded ? &e->roofline.parallel : &e->roofline.serial;
}

ft_level level_behind(const ft_explanation *e, ft_level cache) {
  return cache < e->home ? cache + 1 : e->home;
}

double least_seconds(const ft_loop_report *loop) {
  return fmax(loop->arithmetic_seconds, loop->memory_seconds);
}

Reports nest_at(const ft_explanation *e, int position) {
  int end = position + 1, depth = e->loops.at[position].traffic->depth;
  while (end < e->loops.count && e->loops.at[end].traffic->depth > depth)
    end++;
  return SLICE(e->loops, position, end);
}

// `sharers` is how many threads divide the bytes. Each has its own first two caches.
static ft_level level_holding(const ft_explanation *e, double bytes, int sharers) {
  ft_level level = FT_LEVEL_L1;
  while (level < FT_LEVEL_MEMORY &&
         bytes > (double)cache_bytes(e, level) * (level < FT_LEVEL_L3 ? sharers : 1))
    level++;
  return level;
}

static void find_limit(const ft_explanation *e, ft_loop_report *loop) {
  const ft_roof *roof = roof_over(e, loop);
  double bytes = loop->moved_bytes[FT_LEVEL_L3];
  loop->ops_per_byte = bytes > 0 ? loop->ops / bytes : 0;
  loop->arithmetic_seconds = (loop->ops + loop->traffic->double_ops) / roof->ops_per_second;
  for (ft_level cache = 0; cache < FT_LEVEL_MEMORY && (!cache || cache < e->home); cache++) {
    double seconds = loop->moved_bytes[cache] / roof->bytes_per_second[level_behind(e, cache)];
    if (seconds >= loop->memory_seconds) {
      loop->memory_seconds = seconds;
      loop->busiest = level_behind(e, cache);
    }
  }
  if (least_seconds(loop) > 0)
    loop->bottleneck = loop->arithmetic_seconds > loop->memory_seconds ? FT_BOTTLENECK_ARITHMETIC
                                                                       : FT_BOTTLENECK_MEMORY;
}

static bool has_vectors(Arena *a, StmtList path) {
  StmtList related = stmts_flatten(a, LAST(path)->body);
  APPEND(a, related, path);
  EACH (s, related)
    if (s->marks.vector_width || s->kind == FT_STMT_MATMUL)
      return true;
  return false;
}

static const char *loop_name(const ft_explanation *e, Stmt *s) {
  Func *f = e->program->func;
  if (s == f->root)
    return f->name;
  if (s->tag->hidden)
    return s->var ? format(e->arena, "(%s)", s->var->name) : "(while)";
  return selector_naming(e->arena, f, s);
}

// The loops inside unrolled or vector code, or inside a cache's copy, are too small to tell apart.
static bool is_detail(StmtList path) {
  EACH (s, SLICE(path, 0, path.count - 1))
    if (profile_keeps_whole(s))
      return true;
  return false;
}

static bool look_up_size(const void *scenario, Expr *e, Value *value) {
  const Scenario *sc = scenario;
  const double *size = e->kind == EXPR_SYMBOL ? map_get(&sc->sizes, e->var) : NULL;
  if (!size || !(fabs(*size) < 0x1p53))
    return false;
  value->i = (int64_t)*size;
  return true;
}

// Whether a test of the sizes alone leads away from the last statement of the path.
static bool is_for_other_sizes(const Scenario *sc, StmtList path) {
  for (int i = 0; i + 1 < path.count; i++) {
    Stmt *s = path.at[i];
    Value holds;
    if (s->kind == FT_STMT_IF && evaluate((Evaluator){look_up_size, sc}, s->cond, &holds) &&
        (holds.i != 0) != CONTAINS(s->body, path.at[i + 1]))
      return true;
  }
  return false;
}

static void add_loop(ft_explanation *e, const Scenario *sc, const ft_traffic *traffic) {
  SCRATCH(a, arena_context(e->arena));
  StmtList path = stmt_path(a, e->program->func->root, traffic->stmt);
  if (!path.count || is_detail(path) || is_for_other_sizes(sc, path))
    return;
  Place place = LAST(path)->tag->place;
  ft_loop_report loop = {.name = loop_name(e, LAST(path)),
                         .place = {place.file, place.line, place.column},
                         .traffic = traffic,
                         .is_vectorized = has_vectors(a, path),
                         .ops = traffic->float_ops + traffic->integer_ops,
                         .fits_in = level_holding(e, traffic->footprint_bytes, 1),
                         .seconds = NAN,
                         .modelled_seconds =
                             cost_in_kernel(sc, LAST(path))->cycles / core_costs.hertz};
  memcpy(loop.moved_bytes, traffic->moved_bytes, sizeof loop.moved_bytes);
  PUSH(e->arena, e->loops, loop);
}

static void free_dataflow(void *flow) {
  ft_dataflow_free(flow);
}

// With the sizes as constants, a tile's bounds fold and each memlet is a box of numbers.
static ft_dataflow *dataflow_at_sizes(ft_explanation *e, ft_program *program) {
  ft_program *owned = NULL;
  EACH (size, e->sizes) {
    program = ft_program_bind(program, size.name, (Value){.i = size.value});
    ft_program_free(owned);
    owned = program;
  }
  ft_dataflow *flow = ft_dataflow_new(program, NULL);
  ft_program_free(owned);
  arena_defer(e->arena, free_dataflow, flow);
  return flow;
}

static void add_loops(ft_explanation *e, ft_program *program, const Value *args) {
  const ft_traffic *const *all =
      ft_dataflow_traffic(dataflow_at_sizes(e, program), args, e->target);
  if (!all)
    fail_again(arena_context(e->arena));
  SCRATCH(a, arena_context(e->arena));
  Scenario sc =
      scenario_new(a, program->func, e->target, program->fp, e->roofline.parallel.threads);
  scenario_take_arguments(&sc, args);
  for (const ft_traffic *const *traffic = all; *traffic; traffic++)
    add_loop(e, &sc, *traffic);
  e->home = level_holding(e, (*all)->footprint_bytes, roof_over(e, e->loops.at)->threads);
  for (int position = 0; position < e->loops.count; position++)
    find_limit(e, &e->loops.at[position]);
}

static _Noreturn void fail_as_call(const ft_explanation *e, const ft_call *call) {
  const ft_context *inner = ft_call_context(call);
  fail_at(arena_context(e->arena), ft_error_status(inner), ft_error_place(inner), "%s",
          ft_error_reason(inner));
}

// The clocks run in a variant of the kernel, so its shares are applied to the real one's time.
static void add_timed_loops(ft_explanation *e, ft_kernel *kernel, ft_call *call, double budget) {
  SCRATCH(a, arena_context(e->arena));
  ft_timing whole;
  if (ft_call_time(call, &kernel, 1, &(ft_timing_options){budget}, &whole))
    fail_as_call(e, call);
  int room = e->program->func->root->size;
  ft_loop_time *times = NEW_ARRAY(a, ft_loop_time, room);
  int count = ft_call_profile(call, kernel, &kernel->options, times, room);
  if (count < 0)
    fail_as_call(e, call);
  add_loops(e, ft_kernel_program(kernel), sizes_of_call(e, call));
  e->used_fallback = whole.used_fallback;
  e->loops.at[0].seconds = whole.median;
  for (ft_loop_report *loop = e->loops.at; loop < e->loops.at + e->loops.count; loop++)
    for (const ft_loop_time *time = times; time < times + count; time++)
      if (time->id == loop->traffic->stmt)
        loop->seconds = time->share * whole.median;
}

static StepGroups group_steps(Arena *a, const char *log) {
  static const char comment[] = "// ";
  StepGroups groups = {0};
  for (size_t length; *log; log += length + (log[length] == '\n')) {
    length = strcspn(log, "\n");
    const char *line = arena_substring(a, log, length);
    if (!strncmp(line, comment, strlen(comment))) {
      line += strlen(comment);
      if (groups.count && !LAST(groups).steps.count) // a comment of several lines
        LAST(groups).reason = format(a, "%s %s", LAST(groups).reason, line);
      else
        PUSH(a, groups, (StepGroup){line});
    } else if (length) {
      if (!groups.count)
        PUSH(a, groups, (StepGroup){0});
      PUSH(a, LAST(groups).steps, line);
    }
  }
  return groups;
}

static void check_roof(ft_context *ctx, ft_roof roof) {
  bool is_valid = roof.threads > 0 && isnormal(roof.ops_per_second) && roof.ops_per_second > 0;
  for (int level = 0; level < LEVELS; level++)
    is_valid &= isnormal(roof.bytes_per_second[level]) && roof.bytes_per_second[level] > 0;
  if (!is_valid)
    fail(ctx, FT_INVALID, "every figure of a roofline must be positive");
}

ft_explanation *ft_explain(ft_kernel *kernel, const ft_explain_options *options) {
  if (!kernel)
    return NULL;
  ft_context *ctx = ft_kernel_context(kernel);
  GUARD(ctx, NULL);
  ft_explain_options o = options ? *options : (ft_explain_options){0};
  if (kernel->versions)
    fail(ctx, FT_UNSUPPORTED, "a kernel that specializes has no one schedule to explain");
  if (kernel->gpu)
    fail(ctx, FT_UNSUPPORTED,
         "only a kernel for the CPU can be explained; for a GPU, the emulator counts what accesses "
         "waste");
  ft_program *program = ft_kernel_program(kernel);
  if (!program)
    fail_again(ctx);
  Arena *a = arena_new(ctx);
  arena_hold(a, program->arena);
  ft_explanation *e = MAKE(a, ft_explanation, a, program, target_host(ctx));
  e->steps = group_steps(a, program->script ? program->script : "");
  e->source_file = arena_string(a, o.source_file);
  e->source = o.source_file ? file_read_text(a, o.source_file, MAX_SOURCE_BYTES) : NULL;
  const Value *args = o.call ? NULL : sizes_guessed(e, o.sizes);
  // The probes go first, since they also wake the threads and spread them over the cores.
  if (o.roofline)
    e->roofline = *o.roofline;
  else if (ft_roofline_measure(ctx, &e->roofline))
    fail_again(ctx);
  check_roof(ctx, e->roofline.serial);
  check_roof(ctx, e->roofline.parallel);
  if (o.call)
    add_timed_loops(e, kernel, o.call, o.seconds > 0 ? o.seconds : default_seconds);
  else
    add_loops(e, program, args);
  return e;
}

void ft_explanation_free(ft_explanation *explanation) {
  if (explanation)
    arena_release(explanation->arena);
}

const ft_loop_report *ft_explanation_loop(const ft_explanation *explanation, int index) {
  bool exists = explanation && index >= 0 && index < explanation->loops.count;
  return exists ? &explanation->loops.at[index] : NULL;
}

const char *ft_explanation_text(ft_explanation *explanation, ft_explain_format form) {
  static const char *(*const writers[])(Arena *, const ft_explanation *) = {
      explain_report, explain_json, explain_html, explain_plot};
  if (!explanation)
    return NULL;
  ft_context *ctx = arena_context(explanation->arena);
  GUARD(ctx, NULL);
  if ((unsigned)form >= COUNT_OF(writers))
    fail(ctx, FT_INVALID, "there is no such format");
  SCRATCH(a, ctx);
  return arena_string(explanation->arena, writers[form](a, explanation));
}
