// pipeline(L): overlaps successive trips of a loop, by a modulo schedule of its body's statements.
//
// A schedule is legal if it keeps every dependence at its least distance. Wherever it comes from
// (the scheduler, the arguments, a file), it is checked against the graph that is found here. It is
// logged as its II and cycles, so that a log replays without any file.
#include "schedule/loops/pipeline.h"

#include "ast/walk.h"
#include "schedule/device/steps.h"
#include "support/file.h"
#include "support/number.h"

#include <ft/pipeline.h>
#include <string.h>
#include <sys/stat.h>

enum { LOOP, STAGES, II, CYCLES, MOVES, BUFFERS, DUMP, LOAD };
enum { DEFAULT_STAGES = 4, MAX_STAGES = 64 };

// A larger II needs fewer stages, and so fewer registers.
static void schedule_afresh(Modulo *m, int least_ii, int most_stages) {
  modulo_schedule(m, least_ii);
  while (modulo_stages(m) > most_stages)
    modulo_schedule(m, (int)max64(m->ii + 1, (modulo_stages(m) - 1) * m->ii / most_stages));
}

static void take_cycles(Step *step, Modulo *m) {
  const Operand *args = step->args;
  if (!args[II].number || args[CYCLES].numbers.count != m->operations.count)
    refuse(step, FT_INVALID, NULL, "give `ii`, and a cycle for each of the %d operations",
           m->operations.count);
  m->ii = (int)args[II].number;
  for (int i = 0; i < m->operations.count; i++)
    m->operations.at[i].cycle = (int)args[CYCLES].numbers.at[i];
  modulo_check(m);
}

// Only the file's II and cycles are used. Its users and types are checked, and then not trusted.
static bool try_load(Step *step, Modulo *m, const char *path) {
  GUARD(step->ctx, false);
  const char *text = file_read_text(step->scratch, path, MAX_MODULO_BYTES);
  Modulo *file = modulo_parse(step->scratch, text, path, m->machine);
  EACH (row, file->operations) {
    const int *number = map_get_string(&m->keys, row.key);
    if (!number)
      fail_at(step->ctx, FT_INVALID, row.place, "the loop has no operation with the key %s",
              row.key);
    m->operations.at[*number].cycle = row.cycle;
    m->operations.at[*number].place = row.place;
  }
  EACH (operation, m->operations)
    if (!operation.place.file)
      fail_at(step->ctx, FT_INVALID, (Place){path}, "there is no row for `%s`, with the key %s",
              operation.name, operation.key);
  m->ii = file->ii;
  modulo_check(file);
  modulo_check(m);
  return true;
}

static void apply_moves(Step *step, Modulo *m) {
  const Operand *moves = &step->args[MOVES];
  if (moves->numbers.count % 2)
    refuse(step, FT_INVALID, NULL, "`moves` holds pairs: an operation, and how far it goes");
  for (int i = 0; i < moves->numbers.count; i += 2) {
    int operation = (int)moves->numbers.at[i];
    int64_t cycle = ft_modulo_cycle(m, operation) + moves->numbers.at[i + 1];
    modulo_move(m, operation, (int)max64(cycle, 0), true);
  }
}

static void choose_schedule(Step *step, Modulo *m) {
  const Operand *args = step->args;
  bool has_cycles = args[CYCLES].numbers.count;
  if ((args[LOAD].text && (has_cycles || args[II].number || args[STAGES].number)) ||
      (has_cycles && args[STAGES].number))
    refuse(step, FT_INVALID, NULL,
           "give one of `stages`, `cycles` and `load`; `load` has its own `ii`");
  if (has_cycles)
    take_cycles(step, m);
  else if (!args[LOAD].text)
    schedule_afresh(m, (int)args[II].number,
                    args[STAGES].number ? (int)args[STAGES].number : DEFAULT_STAGES);
  else if (!try_load(step, m, args[LOAD].text))
    refuse(step, ft_error_status(step->ctx), NULL, "the schedule file is refused\n%s",
           ft_error_message(step->ctx));
  apply_moves(step, m);
  if (modulo_stages(m) > MAX_STAGES)
    refuse(step, FT_LIMIT, NULL, "the schedule has more than the limit of %d stages", MAX_STAGES);
}

static void log_as_cycles(Step *step, const Modulo *m) {
  Arena *a = step->scratch;
  int *cycles = NEW_ARRAY(a, int, m->operations.count);
  for (int i = 0; i < m->operations.count; i++)
    cycles[i] = m->operations.at[i].cycle;
  step->logged[STAGES] = step->logged[MOVES] = step->logged[DUMP] = step->logged[LOAD] =
      NEW(a, StepArg);
  step->logged[II] = MAKE(a, StepArg, .number = m->ii);
  step->logged[CYCLES] = MAKE(a, StepArg, .ints = cycles, .count = m->operations.count);
}

// A slip in a script must not cost the kernel's source, or the script itself.
static void dump(Step *step, const char *path, const char *text) {
  enum { LARGEST_SCHEDULE_FILE = 1 << 22 };
  struct stat old;
  bool has_contents = !stat(path, &old) && S_ISREG(old.st_mode) && old.st_size;
  if (has_contents &&
      !strstr(file_read(step->scratch, path, LARGEST_SCHEDULE_FILE).at, "Initiation Interval:"))
    refuse(step, FT_INVALID, NULL, "`%s` is not a schedule file, and would be overwritten", path);
  file_write(step->ctx, path, text, strlen(text));
}

static void pipeline(Step *step) {
  Stmt *loop = step->args[LOOP].stmt;
  if (loop->marks.parallel || loop->marks.vector_width)
    refuse(step, FT_INVALID, loop,
           "the loop is parallel or vectorized\nnote: split it, and pipeline the serial part");
  if (stmts_have_effects(loop->body) || stmts_jump_out(loop->body))
    refuse(step, FT_UNSUPPORTED, loop,
           "the body has an assertion, an impure call or a jump, which no later trip may overtake");
  if (step->target->card && stage_copies(step, loop, (int)step->args[STAGES].number))
    return;
  Pipeline p = pipeline_analyse(step, loop);
  choose_schedule(step, p.graph);
  pipeline_generate(step, &p, (int)step->args[BUFFERS].number);
  log_as_cycles(step, p.graph);
  if (step->args[DUMP].text)
    dump(step, step->args[DUMP].text, modulo_text(step->scratch, p.graph, true));
}

Primitive pipeline_step = {
    .name = "pipeline",
    .help = "Overlaps successive trips of a loop, so that loads start well before their uses. "
            "Locals rotate, and local arrays get several buffers. On a GPU, copies into "
            "shared memory start `stages - 1` trips ahead.",
    .params = {{"loop", ARG_LOOP},
               {"stages", ARG_INT, .optional = true, .least = 1, .most = MAX_STAGES},
               {"ii", ARG_INT, .keyword = true, .least = 1, .most = MAX_II},
               {"cycles", ARG_INT, .keyword = true, .repeated = true, .most = MAX_CYCLE},
               {"moves", ARG_INT, .keyword = true, .repeated = true, .least = -MAX_II,
                .most = MAX_II},
               {"buffers", ARG_INT, .keyword = true, .least = 1, .most = MAX_STAGES},
               {"dump", ARG_TEXT, .keyword = true, .is_path = true},
               {"load", ARG_TEXT, .keyword = true, .is_path = true}},
    .results = {"fill", "kernel", "drain"},
    .run = pipeline,
};

ft_pipelined ft_pipeline_with(ft_schedule *s, const char *loop,
                              const ft_pipeline_options *options) {
  ft_pipeline_options o = options ? *options : (ft_pipeline_options){0};
  StepResults made = APPLY(s, pipeline, {loop}, {.number = o.stages}, {.number = o.ii},
                           {.ints = o.cycles, .count = o.cycle_count},
                           {.ints = o.moves, .count = 2 * o.move_count}, {.number = o.buffers},
                           {o.dump}, {o.load});
  return (ft_pipelined){made.at[0], made.at[1], made.at[2]};
}

ft_pipelined ft_pipeline(ft_schedule *s, const char *loop) {
  return ft_pipeline_with(s, loop, NULL);
}
