// Puts a case together: constructs into a kernel, its caller, and how it is to be compiled.
#include "draw.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { ANY = 0, ALONE = 1, STRICT = 2 };

typedef struct {
  Choice choice;
  unsigned flags;
  const char *text;
} Construct;

static const Construct constructs[] = {
#define CONSTRUCT(name, weight, flags, ...) {{#name, weight}, flags, #__VA_ARGS__},
#include "constructs.def"
#undef CONSTRUCT
};

static const Construct *construct_named(const char *name) {
  for (int i = 0; i < COUNT_OF(constructs); i++)
    if (strcmp(constructs[i].choice.name, name) == 0)
      return &constructs[i];
  return NULL;
}

bool is_construct(const char *name) {
  return construct_named(name);
}

// Gives each statement a line, indented. The shrinker relies on this layout.
static const char *lay_out(const char *text) {
  static char out[1 << 18];
  char *p = out;
  int depth = 0, inline_depth = 0; // of parentheses, and of the braces of an initialiser
  bool starts_line = true;
  for (; *text && p < out + sizeof out - 256; text++) {
    char c = *text;
    if (c == ' ' && (starts_line || p[-1] == ' '))
      continue;
    bool opens_list = c == '{' && (inline_depth || (p - out > 1 && p[-2] == '='));
    bool is_block = !inline_depth && !opens_list;
    inline_depth += c == '(' || opens_list;
    inline_depth -= c == ')' || (c == '}' && !is_block);
    depth -= is_block && c == '}';
    if (starts_line)
      p += sprintf(p, "%*s", 2 * depth, "");
    *p++ = c;
    depth += is_block && c == '{';
    starts_line = is_block && (c == ';' || c == '{' || (c == '}' && text[1] != ';'));
    if (starts_line)
      *p++ = '\n';
  }
  return format("%.*s", (int)(p - out), out);
}

static const char *draw_iterator_type(Draw *d) {
  if (chance(&d->random, 6) && !d->taste->is_timed && is_wanted(d, "narrow_iterator"))
    return PICK(&d->random, "short", "uint16_t", "uint8_t", "int8_t");
  return PICK(&d->random, "int", "int", "int", "int", "int", "int", "long", "size_t", "unsigned");
}

static const char *draw_construct(Draw *d, const Construct *construct, const char *type, int id) {
  Random *r = &d->random;
  d->scope = (Scope){.type = chance(r, 90) ? type : draw_type(d), .id = id, .sizes = {0, 1, 2}};
  d->scope.iterator_type = draw_iterator_type(d);
  d->scope.constant = chance(r, 15) ? 8 : between(r, 2, 5);
  for (int k = 0; k < SIZE_COUNT; k++)
    if (chance(r, 15))
      d->scope.sizes[k] = between(r, 0, SIZE_COUNT - 1);
  return format("{ /* %s */ %s }", construct->choice.name, expand(d, construct->text));
}

// Returns the kernel's statements, and adds the constructs' flags to `flags`.
static const char *draw_body(Draw *d, unsigned *flags) {
  const char *type = draw_type(d), *body = "";
  int count = chance(&d->random, 55) ? 1 : between(&d->random, 2, 3);
  for (int id = 0; id < count && !(*flags & ALONE); id++) {
    const Construct *construct =
        id == 0 && d->taste->only ? construct_named(d->taste->only) : DRAW_ROW(d, constructs);
    if (id > 0 && construct->flags & ALONE)
      continue;
    d->is_mixed &= !(construct->flags & ALONE);
    *flags |= construct->flags;
    body = format("%s %s", body, draw_construct(d, construct, type, id));
  }
  if (chance(&d->random, 8) && !(*flags & ALONE))
    body = format("for (int sweep = 0; sweep < %s; sweep++) { %s }",
                  expand(d, d->taste->is_timed ? "3" : "$any(3, $p, $p % 5)"), body);
  return body;
}

static const char *draw_source(Draw *d, unsigned *flags) {
  const char *body = draw_body(d, flags);
  declare_arrays(d);
  bool has_result = strcmp(d->result_type, "void") != 0;
  if (has_result)
    body = format("%s answer = 0; %s return answer;", d->result_type, body);
  const char *kernel = format("%s %s %s(%s) { %s }", d->top, d->result_type, d->name,
                              *d->params ? d->params + 2 : "void", body);
  const char *call = format("kernel(%s)", *d->args ? d->args + 2 : "");
  const char *caller =
      format("%s void drive_%s(__typeof__(%s) *kernel) { %s %s; %s }", d->outside, d->name, d->name,
             d->before, has_result ? format("observe(%s)", call) : call, d->after);
  caller = replace(caller, "DEPTH", format("%d", d->deepest));
  caller = replace(caller, "LEAST", d->has_extents ? "0" : "-1");
  return format("%s#ifdef DRIVER\n%s#endif\n", lay_out(kernel), lay_out(caller));
}

static void draw_plan(Draw *d, Case *c, unsigned flags) {
  static const int planned[] = {1000, 20000000, 3000, 600, 100};
  static const int teams[] = {1, 2, 4, 4, 7, 16, 64};
  Random *r = &d->random;
  bool is_timed = d->taste->is_timed;
  int route = is_timed ? 100 : between(r, 0, 199);
  c->route = route < 2 ? ROUTE_C : route < 12 ? ROUTE_OBJECT : ROUTE_JIT;
  c->route = d->taste->is_for_gpu ? ROUTE_EMULATOR : c->route;
  c->fp = flags & STRICT || (!is_timed && chance(r, 30)) ? FT_FP_STRICT : 0;
  c->effort = !is_timed && chance(r, 50) ? FT_EFFORT_LOW : FT_EFFORT_NORMAL;
  c->threads = is_timed ? 1 : teams[between(r, 0, COUNT_OF(teams) - 1)];
  const char *cpu = "host";
#ifdef __x86_64__
  if (!is_timed && chance(r, 10) && __builtin_cpu_supports("avx2"))
    cpu = PICK(r, "x86-64", "x86-64-v2", "x86-64-v3");
#endif
  snprintf(c->cpu, sizeof c->cpu, "%s", cpu);
  int typical = is_timed ? timed_size(d->deepest) : planned[d->deepest < 4 ? d->deepest : 4];
  int plan = is_timed ? 0 : between(r, 0, 99);
  c->steps_to_draw = plan >= 60 && plan < 96 ? between(r, 2, 7) : 0;
  if (plan < 68)
    snprintf(c->last_step, sizeof c->last_step, "auto_schedule(sizes=\"%s\")",
             replace(d->hints + (*d->hints == ' '), "TYPICAL", format("%d", typical)));
}

// Neighbours have the same, so that gcc can compile them together.
static const char *flag_for(long number) {
  long run = number / 40 % 12;
  return run == 2   ? "-fno-strict-aliasing"
         : run == 5 ? "-fwrapv"
         : run == 9 ? "-funsigned-char"
                    : "-std=gnu11";
}

void draw_case(Case *c, uint64_t seed, long number, const Taste *taste) {
  *c = (Case){.seed = scramble(seed, number) >> 16};
  snprintf(c->flag, sizeof c->flag, "%s", flag_for(number));
  snprintf(c->name, sizeof c->name, "k%" PRIu64 "_%ld", seed, number);
  for (Random random = {c->seed};;) {
    Draw d = {random,       taste,      c->name,      .top = "",   .outside = "",
              .params = "", .args = "", .before = "", .after = "", .hints = ""};
    d.result_type = PICK(&d.random, "void", "void", "void", "long", "double", "int");
    d.is_restrict = chance(&d.random, 25);
    d.is_mixed = chance(&d.random, 25);
    unsigned flags = 0;
    const char *source = draw_source(&d, &flags);
    random = d.random;
    if (d.array_count < MAX_ARRAYS && strlen(source) < sizeof c->source / 4) {
      snprintf(c->source, sizeof c->source, "%s", source);
      draw_plan(&d, c, flags);
      return;
    }
  }
}
