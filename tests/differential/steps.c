// Applies a case's steps, and draws random ones. The schedule fuzzer draws every step with every
// argument; these are the usual ones, which reach what the auto-scheduler would not choose.
#include "differential.h"

#include <stdio.h>
#include <string.h>

// LOOP is any loop, INNER one inside it, NEXT the loop after it in the text, and LEAF one with no
// loop inside. ARRAY is a parameter, LOCAL a local, and NUMBER small.
static const char *const steps[] = {"vectorize(LEAF)",
                                    "vectorize(LEAF)",
                                    "vectorize(LEAF)",
                                    "vectorize(LOOP)",
                                    "parallelize(LOOP)",
                                    "parallelize(LOOP)",
                                    "parallelize(LOOP, dynamic=true)",
                                    "split(LOOP, NUMBER)",
                                    "split(LOOP, nparts=NUMBER)",
                                    "reorder(INNER, LOOP)",
                                    "reorder(INNER, LOOP, mode=move_in)",
                                    "tile(LOOP, INNER, NUMBER, NUMBER)",
                                    "merge(LOOP, INNER)",
                                    "fuse(LOOP, NEXT)",
                                    "pluto_fuse(LOOP, NEXT)",
                                    "fission(LOOP, after=INNER)",
                                    "reverse(LOOP)",
                                    "skew(LOOP, INNER)",
                                    "peel(LOOP, NUMBER)",
                                    "unroll(LEAF, NUMBER)",
                                    "unroll_and_jam(LOOP, NUMBER)",
                                    "separate_tail()",
                                    "specialize(LOOP, \"n > NUMBER\")",
                                    "cache(LOOP, ARRAY)",
                                    "cache(LOOP, ARRAY)",
                                    "cache_reduction(LOOP, ARRAY)",
                                    "privatize(LOOP, ARRAY)",
                                    "rfactor(LOOP)",
                                    "precompute(LOOP, ARRAY)",
                                    "precompute(LOOP, ARRAY, type=int16)",
                                    "tensorize(LEAF, sse2_dot_i16)",
                                    "tensorize(LEAF, avx2_dot_u7_i8)",
                                    "tensorize(LEAF, avx2_sad_u8)",
                                    "stream_stores(LOOP)",
                                    "inline(LOCAL)",
                                    "compute_at(LOCAL, LOOP)"};

// For a GPU. Semicolons divide steps that stand or fall together.
static const char *const gpu_steps[] = {
    "parallelize(LOOP, scope=block.x)",
    "parallelize(LOOP, scope=block.y)",
    "parallelize(LEAF, scope=thread.x)",
    "a, b = split(LOOP, NUMBER); parallelize(a, scope=block.x); parallelize(b, scope=thread.y)",
    "a, b = split(LEAF, NUMBER); parallelize(a, scope=block.z); parallelize(b, scope=thread.x)",
    "a, b = split(LEAF, 32); reorder(b, a); parallelize(b, scope=thread.x)",
    "a, b = split(LEAF, NUMBER); cache(b, ARRAY, memory=shared); parallelize(b, scope=thread.x)",
    "cache(LEAF, ARRAY, memory=shared)",
    "cache_reduction(LEAF, ARRAY, memory=shared)"};

enum { MOST = 64 };

static bool is_inside(const ft_match *inner, const ft_match *outer) {
  while ((inner = ft_match_parent(inner)))
    if (inner == outer)
      return true;
  return false;
}

static int find(ft_program *program, const char *selector, const ft_match *matches[MOST]) {
  int count = ft_program_find_all(program, selector, matches, MOST);
  return count < MOST ? count : MOST;
}

// Two would copy a loop thousands of times when only the type of its size bounds it.
static bool needs_only_a_loop(const ft_step *step) {
  if (step == ft_step_named("unroll") || step == ft_step_named("blend"))
    return false;
  ft_step_arg arg;
  for (int k = 1; ft_step_describe_arg(step, k, &arg); k++)
    if (!arg.is_optional && !arg.needs_key)
      return false;
  return ft_step_describe_arg(step, 0, &arg) && arg.kind <= FT_STEP_ARG_LOOP;
}

// A new step of this kind joins by itself.
static const char *any_step_on_a_loop(Random *r) {
  const char *name = NULL;
  for (int i = 0, seen = 0; ft_step_at(i); i++)
    if (needs_only_a_loop(ft_step_at(i)) && between(r, 0, seen++) == 0)
      name = ft_step_name(ft_step_at(i));
  return format("%s(%s)", name, PICK(r, "LOOP", "LEAF"));
}

// Null if the program has nothing for one of the step's words.
static const char *draw_step(Random *r, ft_program *program, bool for_gpu) {
  const ft_match *loops[MOST], *locals[MOST];
  int count = find(program, "<For>", loops), local_count = find(program, "<VarDef>", locals);
  int param_count = ft_program_param_count(program);
  if (count < 1 || param_count < 1)
    return NULL;
  int loop = between(r, 0, count - 1), leaf = loop, next = loop + 1;
  while (leaf + 1 < count && is_inside(loops[leaf + 1], loops[leaf]))
    leaf++;
  while (next < count && is_inside(loops[next], loops[loop]))
    next++;
  int param = between(r, param_count / 2, param_count - 1);
  const char *words[][2] = {
      {"NUMBER", PICK(r, "2", "3", "4", "8", "16")},
      {"LOOP", ft_match_selector(loops[loop])},
      {"LEAF", ft_match_selector(loops[leaf])},
      {"INNER", leaf > loop ? ft_match_selector(loops[loop + 1]) : NULL},
      {"NEXT", next < count ? ft_match_selector(loops[next]) : NULL},
      {"ARRAY", ft_program_param_name(program, param)},
      {"LOCAL",
       local_count > 0 ? ft_match_variable(locals[between(r, 0, local_count - 1)]) : NULL}};
  const char *step = for_gpu && chance(r, 60) ? gpu_steps[between(r, 0, COUNT_OF(gpu_steps) - 1)]
                     : chance(r, 30)          ? any_step_on_a_loop(r)
                                              : steps[between(r, 0, COUNT_OF(steps) - 1)];
  for (int k = 0; k < COUNT_OF(words); k++) {
    if (!words[k][1] && strstr(step, words[k][0]))
      return NULL;
    step = replace(step, words[k][0], words[k][1]);
  }
  return step;
}

// A refusal is an answer. The auto-scheduler refuses only a hint for a field that is not used.
static bool apply(ft_schedule *s, const char *step) {
  ft_schedule_begin(s);
  ft_status status = ft_apply_script(s, replace(step, "; ", "\n"), NULL);
  ft_schedule_commit(s); // which undoes them all after a refusal
  bool is_automatic = strncmp(step, "auto_", strlen("auto_")) == 0;
  if (is_automatic ? status == FT_INVALID : status != FT_INTERNAL)
    ft_schedule_clear(s);
  return status == FT_OK;
}

// The step is in the case while it is tried, so that a crash leaves it there.
static void add_step(Case *c, ft_schedule *s, const char *step) {
  size_t used = strlen(c->steps);
  if (used + strlen(step) + 2 > sizeof c->steps)
    return;
  sprintf(c->steps + used, "%s\n", step);
  if (!apply(s, step) && ft_schedule_status(s) == FT_OK)
    c->steps[used] = '\0';
}

ft_schedule *schedule_case(Case *c, ft_program *program) {
  ft_context *ctx = ft_program_context(program);
  ft_schedule_options options = {.fp = c->fp, .threads = (int)c->threads};
  if (strcmp(c->cpu, "host") != 0)
    options.target = ft_target_named(ctx, NULL, c->cpu);
  if (c->route == ROUTE_EMULATOR)
    options.target =
        ft_target_with_gpu(ctx, options.target ? options.target : ft_target_host(ctx), NULL);
  ft_schedule *s = ft_schedule_new(program, &options);
  const char *last = format("%s", c->last_step);
  int draws = c->steps_to_draw;
  c->steps_to_draw = 0;
  *c->last_step = '\0';
  for (const char *step = c->steps; *step && ft_schedule_status(s) == FT_OK;
       step = strchr(step, '\n') + 1)
    apply(s, format("%.*s", (int)strcspn(step, "\n"), step));
  Random random = {c->seed};
  for (int tries = 0; draws && tries < 20 && ft_schedule_status(s) == FT_OK; tries++) {
    const char *step = draw_step(&random, ft_schedule_program(s), c->route == ROUTE_EMULATOR);
    if (step) {
      add_step(c, s, step);
      draws--;
    }
  }
  if (*last && ft_schedule_status(s) == FT_OK)
    add_step(c, s, last);
  return s;
}
