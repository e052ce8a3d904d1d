// Decides which regions become kernels. The largest is tried first, and where that cannot be had,
// the ones inside it.
#include "worker.h"

#include <string.h>

// The model is rough, and the compiler's own code is known to work.
static const double least_gain = 1.4;
static const double least_seconds = 1e-6;

enum { MAX_HELPER_LOOPS = 12 };

typedef enum { TAKEN, LEFT_WHOLE, LEFT_TO_PARTS } Fate;

static Fate leave(NestPlan *nest, Fate fate, const char *reason) {
  nest->reason = reason;
  return fate;
}

// The context's error, on one line, and with its own line if that is another.
static const char *take_error(SourcePlan *plan, const NestPlan *nest) {
  ft_place place = ft_error_place(plan->ctx), own = nest->region->place;
  const char *reason = ft_error_reason(plan->ctx);
  const char *text = formatted("%.*s", (int)strcspn(reason, "\n"), reason);
  if (place.file && place.line && strcmp(place.file, own.file) != 0)
    text = formatted("%s (%s:%d)", text, place.file, place.line);
  else if (place.line && place.line != own.line)
    text = formatted("%s (line %d)", text, place.line);
  ft_error_clear(plan->ctx);
  return text;
}

static bool has_script(const ft_loop_region *region) {
  return region->steps || region->script_file;
}

static bool has_record(const NestPlan *nest) {
  return nest->record && nest->record->count;
}

static bool is_forced(const SourcePlan *plan, const NestPlan *nest) {
  return plan->build->takes_all || has_script(nest->region);
}

// What the compiler's flags do not allow of an outline; else null.
static const char *find_conflict(const Toolchain *t, const ft_outline *outline) {
  if (outline->sets_errno && t->keeps_errno)
    return formatted("`%s` may set errno; -fno-math-errno would help", outline->sets_errno);
  if (outline->has_threads && t->threads == 1)
    return "it asks OpenMP for threads, and --threads gives kernels one";
  return NULL;
}

static unsigned floating_point_rules(const Toolchain *t, const ft_outline *outline) {
  unsigned fp = t->fp;
  if (t->fuses_only_expressions && outline->stores_products)
    fp |= FT_FP_NO_FMA;
  return outline->declares_reductions ? fp & ~(unsigned)FT_FP_NO_REASSOCIATE : fp;
}

// ---- Scheduling ----

// A script's path starts from the folder of the file that names it.
static void apply_scripts(ft_schedule *s, const ft_loop_region *region) {
  const char *file = region->place.file, *slash = strrchr(file, '/'), *path = region->script_file;
  if (path)
    ft_apply_script_file(
        s, *path == '/' || !slash ? path : formatted("%.*s/%s", (int)(slash - file), file, path));
  if (region->steps)
    ft_apply_script(s, region->steps, "#pragma ft step");
}

static const char *too_little(const Toolchain *t, const NestPlan *nest, ft_estimate estimate) {
  if (estimate.plain_seconds < least_seconds)
    return "it has too little work to pay for a call";
  if (nest->gain >= least_gain)
    return NULL;
  bool has_sums = nest->outline->has_floats && t->fp & FT_FP_NO_REASSOCIATE;
  const char *help = has_sums ? "; if it sums floats, -ffast-math or a `reduction` clause may help"
                     : t->threads == 1 ? "; --threads may help"
                                       : "";
  return formatted("no schedule is clearly faster by the model%s", help);
}

static bool starts_threads(const char *object) {
  return *last_match(undefined_symbols(object), "GOMP_parallel*");
}

static Fate emit_kernel(SourcePlan *plan, NestPlan *nest, ft_schedule *s, unsigned fp) {
  const Toolchain *t = plan->toolchain;
  ft_options options = {.fp = fp,
                        .cpu = t->cpu,
                        .triple = t->triple,
                        .threads = t->threads,
                        .declines = true,
                        .line_tables = t->has_debug_info};
  nest->object = source_file(plan->build, plan->source, formatted("%s.o", nest->name));
  ft_program *scheduled = ft_schedule_program(s);
  bool is_emitted = scheduled && !ft_emit_file(scheduled, FT_EMIT_OBJECT, &options, nest->object);
  ft_program_free(scheduled);
  if (!is_emitted)
    return leave(nest, LEFT_TO_PARTS, take_error(plan, nest));
  if (nest->outline->has_threads && !is_forced(plan, nest) && !starts_threads(nest->object))
    return leave(nest, LEFT_WHOLE,
                 "its OpenMP pragma gives it threads, and its schedule would not");
  return TAKEN;
}

// The gain over the recorded run, where the shapes that lose stay with the compiler.
static double overall_gain(const Record *timed) {
  double before = 0, after = 0, best = 0;
  for (int i = 0; i < timed->count; i++) {
    Shape shape = timed->shapes[i];
    before += shape.gain ? shape.seconds : 0;
    after += shape.gain ? shape.seconds / (shape.gain >= LEAST_TIMED_GAIN ? shape.gain : 1) : 0;
    best = shape.gain > best ? shape.gain : best;
  }
  return best >= LEAST_TIMED_GAIN && after > 0 ? before / after : best;
}

// A timing overrules the model, whose verdict is `reason`.
static Fate keep_faster(SourcePlan *plan, NestPlan *nest, const ft_program *program,
                        const char *reason) {
  Record timed = race_compiler(plan, nest, program);
  double gain = overall_gain(&timed);
  if (gain) {
    nest->gain = gain;
    nest->is_measured = true;
    nest->guard = guard_with_timings(nest, &timed);
    reason = gain > 1.02 ? NULL : formatted("its schedule is %.2f times as fast when timed", gain);
  }
  return reason ? leave(nest, nest->region->nests > 1 ? LEFT_TO_PARTS : LEFT_WHOLE, reason) : TAKEN;
}

static Fate try_schedule(SourcePlan *plan, NestPlan *nest, const ft_program *program,
                         ft_schedule *s, unsigned fp) {
  const Toolchain *t = plan->toolchain;
  const ft_loop_region *region = nest->region;
  ft_auto_options options = {.sizes = nest->sizes};
  if (has_script(region))
    apply_scripts(s, region);
  else
    ft_auto_schedule(s, &options);
  ft_estimate estimate;
  if (ft_schedule_status(s))
    ft_schedule_program(s); // which makes the refusal the context's error
  if (ft_schedule_status(s) || ft_schedule_estimate(s, &options, &estimate)) {
    nest->is_warning =
        has_script(region) || (region->sizes && ft_error_status(plan->ctx) == FT_INVALID);
    return leave(nest, LEFT_WHOLE, take_error(plan, nest));
  }
  nest->script = formatted("%s", ft_schedule_log(s));
  nest->gain = estimate.seconds > 0 ? estimate.plain_seconds / estimate.seconds : 1;
  const char *reason = is_forced(plan, nest) ? NULL : too_little(t, nest, estimate);
  bool is_raced = has_record(nest) && !is_forced(plan, nest) && *nest->script;
  if (reason && !is_raced)
    return leave(nest, region->nests > 1 ? LEFT_TO_PARTS : LEFT_WHOLE, reason);
  nest->guard = is_forced(plan, nest) ? "1" : reason ? "0" : guard_for(nest, s, options);
  Fate fate = emit_kernel(plan, nest, s, fp);
  return fate == TAKEN && is_raced ? keep_faster(plan, nest, program, reason) : fate;
}

// Later values override earlier ones.
static const char *sizes_for(const NestPlan *nest) {
  const char *parts[] = {nest->outline->known_sizes, nest->region->sizes,
                         has_record(nest) ? shape_text(nest, nest->record->shapes) : NULL};
  const char *sizes = "";
  for (int i = 0; i < 3; i++)
    if (parts[i] && *parts[i])
      sizes = formatted("%s%s%s", sizes, *sizes ? " " : "", parts[i]);
  return sizes;
}

static Fate try_program(SourcePlan *plan, NestPlan *nest, ft_program *program) {
  const Toolchain *t = plan->toolchain;
  if (plan->build->record)
    return TAKEN;
  if (plan->build->use && !nest->record)
    nest->record = read_record(plan, nest);
  if (nest->record && !nest->record->problem && !nest->record->count && !is_forced(plan, nest))
    return leave(nest, LEFT_WHOLE, "it did not run when the profile was recorded");
  nest->sizes = sizes_for(nest);
  ft_schedule_options options = {floating_point_rules(t, nest->outline), .threads = t->threads,
                                 .target = ft_target_named(plan->ctx, t->triple, t->cpu)};
  ft_schedule *s = ft_schedule_new(program, &options);
  Fate fate = s ? try_schedule(plan, nest, program, s, options.fp)
                : leave(nest, LEFT_WHOLE, take_error(plan, nest));
  ft_schedule_free(s);
  return fate;
}

// Most loops over integers are a program's bookkeeping. The compiler vectorizes a lone one as well
// as a schedule would, and where the trips cannot be known, nothing shows that a call would pay.
static bool is_bookkeeping(const SourcePlan *plan, const NestPlan *nest) {
  const ft_outline *outline = nest->outline;
  bool is_observed = plan->build->record || plan->build->use;
  int depth = is_observed ? outline->depth : outline->counted_depth + (outline->helper_loops > 0);
  return depth < (plan->toolchain->threads == 1 ? 2 : 1) && !outline->has_floats &&
         !is_forced(plan, nest) && !nest->region->sizes;
}

static Fate try_nest(SourcePlan *plan, NestPlan *nest, int index) {
  const ft_loop_region *region = nest->region;
  if (region->is_off)
    return leave(nest, LEFT_WHOLE, "`#pragma ft off` says so");
  if (!(nest->outline = ft_unit_outline(plan->unit, index, nest->name))) {
    nest->is_warning = has_script(region) || ft_error_status(plan->ctx) == FT_INVALID;
    return leave(nest, LEFT_TO_PARTS, take_error(plan, nest));
  }
  if (is_bookkeeping(plan, nest))
    return leave(nest, LEFT_TO_PARTS,
                 nest->outline->depth < 2
                     ? "it is a single loop over integers, which the compiler does as well"
                     : "its trips are not known before it runs; --record and --use would help");
  if (nest->outline->helper_loops > MAX_HELPER_LOOPS && !has_script(region))
    return leave(nest, LEFT_TO_PARTS,
                 "its helpers have many loops, which are planned on their own");
  nest->is_warning = has_script(region);
  const char *conflict = find_conflict(plan->toolchain, nest->outline);
  if (conflict)
    return leave(nest, LEFT_TO_PARTS, conflict);
  ft_program *program = ft_unit_program(plan->unit, nest->outline);
  if (!program)
    return leave(nest, LEFT_TO_PARTS, take_error(plan, nest));
  Fate fate = try_program(plan, nest, program);
  ft_program_free(program);
  nest->is_warning &= fate != TAKEN;
  return fate;
}

// ---- The whole file ----

// A debugger or a profiler shows it, so it says where the nest is.
static const char *kernel_name(const SourcePlan *plan, const ft_loop_region *region) {
  const char *stem = formatted("__ft_%s_%d", region->function, region->place.line), *name = stem;
  int count = 1;
  for (const NestPlan *nest = plan->nests; nest; nest = nest->next)
    if (!strcmp(nest->name, name))
      name = formatted("%s_%d", stem, ++count);
  return name;
}

// Each nest gets one note. A run of nests that is left gives way to its members, and a loop inside
// a nest that was left is noted only if it is taken.
void plan_nests(SourcePlan *plan) {
  int count = 0;
  while (ft_unit_region(plan->unit, count))
    count++;
  Fate *fates = allocate(count, sizeof *fates);
  bool *is_explained = allocate(count, sizeof *is_explained);
  const Record **records = allocate(count, sizeof *records);
  NestPlan **last = &plan->nests;
  for (int i = 0, first = 0; i < count; i++) {
    const ft_loop_region *region = ft_unit_region(plan->unit, i);
    first = strcmp(region->function, ft_unit_region(plan->unit, first)->function) ? i : first;
    if (region->parent >= 0 && fates[region->parent] != LEFT_TO_PARTS) {
      fates[i] = LEFT_WHOLE;
      continue;
    }
    NestPlan *nest = allocate(1, sizeof *nest);
    *nest = (NestPlan){
        region, kernel_name(plan, region), .ordinal = i - first + 1,
        .code = formatted("%.*s", (int)(region->end - region->begin), plan->text + region->begin),
        .record = region->parent >= 0 ? records[region->parent] : NULL};
    fates[i] = try_nest(plan, nest, i);
    records[i] = nest->record;
    bool was_explained = region->parent >= 0 && is_explained[region->parent];
    bool gives_way = region->nests > 1 && fates[i] == LEFT_TO_PARTS;
    is_explained[i] = was_explained || !gives_way;
    if (fates[i] == TAKEN ||
        (!gives_way && (nest->is_warning || region->is_off || !was_explained))) {
      *last = nest;
      last = &nest->next;
    }
  }
}
