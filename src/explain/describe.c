// An explanation as words and tables, which the report and the page lay out.
#include "explain/explain.h"

#include <inttypes.h>
#include <math.h>

const char *const level_names[LEVELS] = {"L1", "L2", "L3", "memory"};

#define ROW(a, ...)                                                                                \
  LIST_COPY(a, ((StringList){(const char *[]){__VA_ARGS__},                                        \
                             COUNT_OF(((const char *[]){__VA_ARGS__})), 0}))

static const char *three_digits(Arena *a, double value) {
  if (value < 0.9995)
    return format(a, "%.2g", value);
  return format(a, "%.*f", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value);
}

const char *quantity(Arena *a, double value, const char *unit) {
  static const char *const prefixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  int prefix = 3;
  for (; value > 0 && value < 0.9995 && prefix > 0; prefix--)
    value *= 1000;
  for (; value >= 999.5 && prefix < COUNT_OF(prefixes) - 1; prefix++)
    value /= 1000;
  bool is_count = prefix == 3 && value == floor(value);
  return format(a, "%s%s%s%s", is_count ? format(a, "%.0f", value) : three_digits(a, value),
                *prefixes[prefix] || *unit ? " " : "", prefixes[prefix], unit);
}

static const char *bytes(Arena *a, double count) {
  return quantity(a, count, "B");
}

static const char *memlets_text(Arena *a, const ft_memlet *const *memlets, int count) {
  StringList texts = {0};
  for (int n = 0; n < count; n++)
    PUSH(a, texts, memlets[n]->text);
  return count ? join(a, texts, ", ") : "no array";
}

static const char *footprint_text(Arena *a, const ft_explanation *e, const ft_loop_report *loop) {
  double size = loop->traffic->footprint_bytes;
  StringList ratios = {0};
  for (int cache = 0; cache < FT_CACHE_LEVELS; cache++)
    PUSH(a, ratios,
         format(a, "%s x %s", three_digits(a, size / (double)cache_bytes(e, cache)),
                level_names[cache]));
  return format(a, "%s = %s", bytes(a, size), join(a, ratios, " = "));
}

static const char *limit_word(const ft_loop_report *loop) {
  if (loop->bottleneck == FT_BOTTLENECK_MEMORY)
    return level_names[loop->busiest];
  return loop->bottleneck ? "arithmetic" : "nothing";
}

static const char *limit_text(Arena *a, const ft_loop_report *loop) {
  const char *arithmetic = quantity(a, loop->arithmetic_seconds, "s");
  const char *memory = quantity(a, loop->memory_seconds, "s");
  if (loop->bottleneck == FT_BOTTLENECK_NONE)
    return "nothing that is counted";
  if (loop->bottleneck == FT_BOTTLENECK_ARITHMETIC)
    return format(a, "arithmetic: it takes at least %s, and the traffic %s", arithmetic, memory);
  return format(a, "memory: the traffic with %s takes at least %s, and the arithmetic %s",
                loop->busiest == FT_LEVEL_MEMORY ? "main memory" : level_names[loop->busiest],
                memory, arithmetic);
}

static const char *measured_text(Arena *a, const ft_explanation *e, const ft_loop_report *loop) {
  const char *text = quantity(a, loop->seconds, "s");
  if (loop->traffic->depth)
    text = format(a, "%s, %.0f%% of the call", text, 100 * loop->seconds / e->loops.at[0].seconds);
  if (loop->bottleneck && loop->seconds > 0)
    text = format(a, "%s; %s, at %s%% of the limit's pace", text,
                  quantity(a, loop->ops / loop->seconds, "op/s"),
                  three_digits(a, 100 * least_seconds(loop) / loop->seconds));
  return text;
}

static const char *code_text(Arena *a, const ft_explanation *e, const ft_loop_report *loop) {
  int threads = roof_over(e, loop)->threads;
  return format(a, "%d thread%s, %s", threads, threads == 1 ? "" : "s",
                loop->is_vectorized ? "with vectors" : "without vectors");
}

static Table facts_of(Arena *a, const ft_explanation *e, const ft_loop_report *loop) {
  const ft_traffic *t = loop->traffic;
  const double *moved = loop->moved_bytes;
  Table facts = {0};
  PUSH(a, facts, ROW(a, "runs on", code_text(a, e, loop)));
  PUSH(a, facts, ROW(a, "reads", memlets_text(a, t->reads, t->read_count)));
  PUSH(a, facts, ROW(a, "writes", memlets_text(a, t->writes, t->write_count)));
  PUSH(a, facts, ROW(a, "footprint", footprint_text(a, e, loop)));
  PUSH(a, facts,
       ROW(a, "bytes moved",
           format(a, "%s between L1 and L2, %s between L2 and L3, %s between L3 and memory",
                  bytes(a, moved[0]), bytes(a, moved[1]), bytes(a, moved[2]))));
  PUSH(a, facts,
       ROW(a, "operations",
           moved[2] ? format(a, "%s, or %s per byte between L3 and memory",
                             quantity(a, loop->ops, ""), three_digits(a, loop->ops_per_byte))
                    : quantity(a, loop->ops, "")));
  PUSH(a, facts, ROW(a, "limited by", limit_text(a, loop)));
  PUSH(a, facts, ROW(a, "modelled", quantity(a, loop->modelled_seconds, "s")));
  if (!isnan(loop->seconds))
    PUSH(a, facts, ROW(a, "measured", measured_text(a, e, loop)));
  if (t->is_rough)
    PUSH(a, facts, ROW(a, "caution", "the work depends on the data, so these counts are rough"));
  return facts;
}

static Table loops_of(Arena *a, Reports nest) {
  Table table = {0};
  PUSH(a, table,
       ROW(a, "loop", "entries", "footprint", "fits", "L1 moves", "op/B", "limit", "time"));
  EACH (loop, nest) {
    const ft_traffic *t = loop.traffic;
    PUSH(a, table,
         ROW(a, format(a, "%*s%s", 2 * (t->depth - 1), "", loop.name),
             quantity(a, round(t->entries), ""), bytes(a, t->footprint_bytes),
             level_names[loop.fits_in], bytes(a, loop.moved_bytes[0]),
             three_digits(a, loop.ops_per_byte), limit_word(&loop),
             isnan(loop.seconds) ? "-" : quantity(a, loop.seconds, "s")));
  }
  return table;
}

static StringList roof_row(Arena *a, const ft_roof *roof) {
  StringList row = ROW(a, format(a, "%d thread%s", roof->threads, roof->threads == 1 ? "" : "s"),
                       quantity(a, roof->ops_per_second, "op/s"));
  for (int level = 0; level < LEVELS; level++)
    PUSH(a, row, quantity(a, roof->bytes_per_second[level], "B/s"));
  return row;
}

static Table machine_of(Arena *a, const ft_explanation *e) {
  Table table = {0};
  StringList sizes = ROW(a, "size", "");
  for (int cache = 0; cache < FT_CACHE_LEVELS; cache++)
    PUSH(a, sizes, format(a, "%" PRId64 " KiB", cache_bytes(e, cache) >> 10));
  PUSH(a, sizes, "");
  PUSH(a, table, ROW(a, "", "floats", "L1", "L2", "L3", "memory"));
  PUSH(a, table, sizes);
  PUSH(a, table, roof_row(a, &e->roofline.serial));
  if (e->roofline.parallel.threads > 1)
    PUSH(a, table, roof_row(a, &e->roofline.parallel));
  return table;
}

static void introduce(Arena *a, const ft_explanation *e, Description *d) {
  StringList sizes = {0}, guesses = {0};
  EACH (size, e->sizes) {
    PUSH(a, sizes, format(a, "%s=%" PRId64, size.name, size.value));
    if (size.is_guess)
      PUSH(a, guesses, size.name);
  }
  d->title = format(a, "%s(%s)", e->loops.at[0].name, join(a, sizes, ", "));
  if (guesses.count)
    PUSH(a, d->notes, format(a, "Not given, and so guessed: %s.", join(a, guesses, ", ")));
  if (isnan(e->loops.at[0].seconds))
    PUSH(a, d->notes, "The kernel was not run.");
  if (e->used_fallback)
    PUSH(a, d->notes, "The arguments fail a test at entry, so the unscheduled loops were timed.");
  if (e->roofline.parallel.threads > 1 && !threads_help(e->roofline.serial, e->roofline.parallel))
    PUSH(a, d->notes, "All the threads were no faster than one: the machine may be busy.");
  if (e->home < FT_LEVEL_MEMORY)
    PUSH(a, d->notes,
         format(a, "The data stays in %s between calls, so nothing beyond that limits it.",
                level_names[e->home]));
}

Description describe(Arena *a, const ft_explanation *e) {
  Description d = {.machine = machine_of(a, e)};
  introduce(a, e, &d);
  const ft_loop_report *whole = e->loops.at;
  if (e->loops.count == 1 || nest_at(e, 1).count < e->loops.count - 1)
    PUSH(a, d.sections, (Section){"The whole kernel", whole, facts_of(a, e, whole)});
  for (int position = 1, number = 1; position < e->loops.count; number++) {
    Reports nest = nest_at(e, position);
    Place place = nest.at->place;
    const char *where = place.line ? format(a, ", line %d", place.line) : "";
    PUSH(a, d.sections,
         (Section){format(a, "Nest %d: %s%s", number, nest.at->name, where), nest.at,
                   facts_of(a, e, nest.at), nest.count > 1 ? loops_of(a, nest) : (Table){0}});
    position += nest.count;
  }
  return d;
}
