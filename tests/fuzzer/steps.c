// Random arguments for any row of the step table, drawn by their kinds. Later statements are drawn
// near the first, since steps mostly want loops that are nested or side by side.
#include "ast/instruction.h"
#include "ast/walk.h"
#include "fuzzer.h"
#include "schedule/expression.h"
#include "selector/selector.h"

#include <string.h>

// What some steps need before they can be accepted, which blind draws seldom give them.
enum {
  WANTS_PAIR = 1,         // a loop that another follows, and then that one
  WANTS_PARALLEL = 2,     // a second statement that is a parallel loop
  WANTS_WRITTEN = 4,      // a variable that the statement writes
  WANTS_REDUCED = 8,      // or reduces into
  WANTS_LOCAL = 16,       // that is a local
  WANTS_LOCAL_ARRAY = 32, // and has subscripts
  WANTS_SEARCH = 64,      // a <While>
  WANTS_BRANCH = 128,     // a loop with an <If> in its body
  WANTS_CHAIN = 256       // loops at one depth of nests that follow each other
};

static const struct {
  const char *step;
  unsigned wants;
} needs[] = {{"fuse", WANTS_PAIR},
             {"pluto_fuse", WANTS_PAIR},
             {"overlap", WANTS_PAIR | WANTS_CHAIN},
             {"slide", WANTS_PAIR | WANTS_CHAIN},
             {"rescale", WANTS_PAIR},
             {"var_unflatten", WANTS_LOCAL_ARRAY},
             {"var_skew", WANTS_LOCAL_ARRAY},
             {"var_absorb", WANTS_LOCAL_ARRAY},
             {"split_sum", WANTS_REDUCED},
             {"look_ahead", WANTS_SEARCH},
             {"skip_blocks", WANTS_BRANCH},
             {"compact", WANTS_BRANCH},
             {"defer_stores", WANTS_BRANCH},
             {"parallelize_as", WANTS_PARALLEL},
             {"tile_by", WANTS_WRITTEN},
             {"privatize", WANTS_WRITTEN},
             {"stream_stores", WANTS_WRITTEN},
             {"cache_reduction", WANTS_REDUCED},
             {"rfactor", WANTS_REDUCED},
             {"inline", WANTS_LOCAL},
             {"accumulate_in", WANTS_LOCAL | WANTS_REDUCED},
             {"compute_at", WANTS_LOCAL_ARRAY},
             {"fold_storage", WANTS_LOCAL_ARRAY}};

typedef struct {
  Arena *arena;
  Random *random;
  Func *func;
  StmtList loops; // those drawn so far
  Stmt *anchor;   // the first statement drawn
  Var *var;
  unsigned wants;
  bool for_gpu;
} Drawer;

#define PICK(d, list) ((list).at[random_between((d)->random, 0, (list).count - 1)])

static bool chance(Drawer *d, int percent) {
  return random_between(d->random, 0, 99) < percent;
}

static void shuffle(Drawer *d, StringList words) {
  for (int i = words.count - 1; i > 0; i--) {
    int64_t j = random_between(d->random, 0, i);
    const char *word = words.at[i];
    words.at[i] = words.at[j];
    words.at[j] = word;
  }
}

// Statements ------------------------------------------------------------------------------------

static Stmt *pick_visible(Drawer *d, StmtList candidates, bool is_loop) {
  StmtList fit = {0};
  EACH (s, candidates)
    if (!s->tag->hidden && s != d->anchor && (!is_loop || s->kind == FT_STMT_FOR))
      PUSH(d->arena, fit, s);
  return fit.count ? PICK(d, fit) : NULL;
}

static StmtList siblings_from(Drawer *d, Stmt *s) {
  StmtList path = stmt_path(d->arena, d->func->root, s->tag->id);
  if (path.count < 2)
    return (StmtList){0};
  StmtList siblings = stmt_siblings(path.at[path.count - 2], s);
  return SLICE(siblings, INDEX_OF(siblings, s), siblings.count);
}

static Stmt *next_loop(Drawer *d, Stmt *s) {
  EACH (next, siblings_from(d, s))
    if (next != s && next->kind != FT_STMT_VAR_DEF)
      return next->kind == FT_STMT_FOR ? next : NULL;
  return NULL;
}

static bool reduces_into(Drawer *d, Stmt *region, Var *var) {
  EACH (s, stmts_flatten(d->arena, STMTS(region)))
    if (s->kind == FT_STMT_REDUCE_TO && s->var == var)
      return true;
  return false;
}

static bool variable_suits(Drawer *d, Stmt *region, Var *var) {
  bool is_local = var->kind == VAR_LOCAL;
  return (is_local || var->kind == VAR_BUFFER) && (!(d->wants & WANTS_LOCAL) || is_local) &&
         (!(d->wants & WANTS_LOCAL_ARRAY) || (is_local && var->rank)) &&
         (!(d->wants & WANTS_WRITTEN) || stmts_write(STMTS(region), var)) &&
         (!(d->wants & WANTS_REDUCED) || reduces_into(d, region, var));
}

static bool stmt_suits(Drawer *d, Stmt *s) {
  if (d->wants & WANTS_SEARCH)
    return s->kind == FT_STMT_WHILE;
  if (d->wants & WANTS_BRANCH)
    return stmts_contain_kind(s->body, FT_STMT_IF) && !stmts_contain_kind(s->body, FT_STMT_FOR);
  if (d->wants & WANTS_PAIR)
    return d->anchor ? s == next_loop(d, d->anchor) : next_loop(d, s) != NULL;
  if (d->anchor)
    return d->wants & WANTS_PARALLEL && s->marks.parallel;
  EACH (var, vars_free(d->arena, STMTS(s)))
    if (variable_suits(d, s, var))
      return true;
  return false;
}

static Stmt *pick_suitable(Drawer *d, bool is_loop) {
  StmtList fit = {0};
  EACH (s, stmts_flatten(d->arena, d->func->root->body))
    if (stmt_suits(d, s))
      PUSH(d->arena, fit, s);
  return pick_visible(d, fit, is_loop);
}

static Stmt *draw_stmt(Drawer *d, bool is_loop) {
  Arena *a = d->arena;
  Stmt *s = d->wants ? pick_suitable(d, is_loop) : NULL, *root = d->func->root;
  if (d->anchor && !s && chance(d, 50))
    s = pick_visible(d, d->anchor->body, is_loop);
  if (d->anchor && !s && chance(d, 50))
    s = pick_visible(d, siblings_from(d, d->anchor), is_loop);
  if (d->anchor && !s && chance(d, 50))
    s = pick_visible(d, stmt_path(a, root, d->anchor->tag->id), is_loop);
  if (!s)
    s = pick_visible(d, stmts_flatten(a, STMTS(root)), is_loop || chance(d, 60));
  if (!d->anchor)
    d->anchor = s;
  if (s && is_loop)
    PUSH(a, d->loops, s);
  return s;
}

static StmtList draw_chain(Drawer *d, Stmt *first) {
  StmtList loops = {0};
  bool is_inner = chance(d, 25);
  for (Stmt *s = first; s && (loops.count < 2 || chance(d, 85)); s = next_loop(d, s)) {
    Stmt *inner = is_inner ? pick_visible(d, s->body, true) : NULL;
    PUSH(d->arena, loops, inner ? inner : s);
  }
  return loops;
}

// Loops that are nested, or statements that are consecutive.
static StmtList draw_several(Drawer *d, bool are_loops) {
  Stmt *s = draw_stmt(d, are_loops);
  if (!s)
    return (StmtList){0};
  if (d->wants & WANTS_CHAIN)
    return draw_chain(d, s);
  if (!are_loops) {
    StmtList run = siblings_from(d, s);
    return SLICE(run, 0, (int)min64(run.count, random_between(d->random, 2, 3)));
  }
  while ((d->loops.count < 2 || chance(d, 50)) && (s = pick_visible(d, s->body, true)))
    PUSH(d->arena, d->loops, s);
  return d->loops;
}

static StringList name_stmts(Drawer *d, const ft_step_arg *arg, bool keeps_order) {
  bool is_loop = arg->kind == FT_STEP_ARG_LOOP;
  StringList names = {0};
  StmtList drawn =
      arg->is_repeated ? draw_several(d, is_loop) : stmt_list(d->arena, draw_stmt(d, is_loop));
  EACH (s, drawn)
    if (s && !s->tag->hidden)
      PUSH(d->arena, names, selector_naming(d->arena, d->func, s));
  if (!keeps_order)
    shuffle(d, names);
  return names;
}

// Other arguments -------------------------------------------------------------------------------

static const char *name_variable(Drawer *d) {
  Arena *a = d->arena;
  VarList candidates = {0};
  Stmt *region = d->anchor ? d->anchor : d->func->root;
  EACH (var, vars_free(a, STMTS(region)))
    if (variable_suits(d, region, var) && (var->kind == VAR_LOCAL || d->anchor || chance(d, 25)))
      PUSH(a, candidates, var);
  if (!d->anchor)
    EACH (s, stmts_flatten(a, d->func->root->body))
      if (s->kind == FT_STMT_VAR_DEF && !s->tag->hidden && variable_suits(d, region, s->var))
        PUSH(a, candidates, s->var);
  if (!candidates.count)
    return NULL;
  d->var = PICK(d, candidates);
  Stmt *def = d->var->kind == VAR_LOCAL ? stmt_find_def(d->func->root, d->var) : NULL;
  return def && def->tag->hidden ? d->var->name
                                 : selector_naming_var(a, d->func, d->anchor, d->var);
}

static const char *small_number(Drawer *d) {
  static const int numbers[] = {1, 2, 2, 2, 3, 3, 4, 4, 4, 5, 7, 8, 8, 16, -1, -2};
  return format(d->arena, "%d", numbers[random_between(d->random, 0, COUNT_OF(numbers) - 1)]);
}

static StringList draw_numbers(Drawer *d, const ft_step_arg *arg) {
  Arena *a = d->arena;
  StringList numbers = {0};
  int rank = d->var ? d->var->rank : 0;
  if (arg->is_repeated && d->var) {
    for (int k = 0; k < rank; k++)
      PUSH(a, numbers, format(a, "%d", k));
    shuffle(d, numbers);
  } else if (strcmp(arg->key, "moves") == 0) {
    PUSH(a, numbers, format(a, "%d", (int)random_between(d->random, 0, 2)));
    PUSH(a, numbers, format(a, "%d", (int)random_between(d->random, -4, 24)));
  } else if (strcmp(arg->key, "dim") == 0 || strcmp(arg->key, "by") == 0) {
    PUSH(a, numbers, format(a, "%d", (int)random_between(d->random, 0, max64(rank - 1, 0))));
  } else {
    for (int k = 0; k < (arg->is_repeated ? d->loops.count : 1); k++)
      PUSH(a, numbers, small_number(d));
  }
  return numbers;
}

static const char *draw_condition(Drawer *d) {
  static const char *const forms[] = {"%s > %s", "%s == %s", "%s %% %s == 0", "%s <= %s"};
  Arena *a = d->arena;
  VarList symbols = symbols_in_scope(a, d->func, stmt_path(a, d->func->root, d->anchor->tag->id));
  if (!symbols.count)
    return NULL;
  const char *form = forms[random_between(d->random, 0, COUNT_OF(forms) - 1)];
  const char *name = PICK(d, symbols)->name;
  return format(a, form, name, small_number(d));
}

// A reversal, a skew or a tiling of each iterator, in any order.
static const char *draw_map(Drawer *d) {
  Arena *a = d->arena;
  StringList coordinates = {0};
  const char *before = "1";
  EACH (loop, d->loops) {
    const char *name = loop->var->name;
    if (chance(d, 20))
      PUSH(a, coordinates, format(a, "floor_div(%s, 3)", name));
    if (chance(d, 30))
      PUSH(a, coordinates, format(a, "%s + %s * %s", name, small_number(d), before));
    else
      PUSH(a, coordinates, format(a, "%s%s", chance(d, 20) ? "-" : "", name));
    before = name;
  }
  if (chance(d, 60))
    shuffle(d, coordinates);
  return join(a, coordinates, ", ");
}

const char *random_sizes(Arena *a, Random *random, Func *f) {
  StringList hints = {0};
  EACH (param, f->params)
    if (type_is_integer(param.var->type))
      PUSH(a, hints,
           format(a, "%s=%d", param.var->name, random_between(random, 0, 99) < 70 ? 1000 : 24));
  return join(a, hints, " ");
}

// Any that this machine can run, and mostly one that sums.
static const char *draw_instruction(Drawer *d) {
  ft_context *ctx = arena_context(d->arena);
  bool sums = chance(d, 75);
  StringList names = {0};
  const ft_instruction *in;
  for (int i = 0; (in = ft_shipped_instruction(ctx, i)); i++)
    if (ft_instruction_suits(in, ft_target_host(ctx)) && instruction_reduces(in) == sums)
      PUSH(d->arena, names, in->facts.name);
  return names.count ? PICK(d, names) : "sse2_dot_i16";
}

static const char *draw_text(Drawer *d, const ft_step_arg *arg) {
  if (strcmp(arg->key, "dump") == 0 || strcmp(arg->key, "load") == 0)
    return NULL; // these name files
  if (strcmp(arg->key, "instruction") == 0)
    return draw_instruction(d);
  if (strcmp(arg->key, "begin") == 0 || strcmp(arg->key, "end") == 0)
    return format(d->arena, "\"%s\"", small_number(d));
  const char *text = strcmp(arg->key, "condition") == 0 ? draw_condition(d)
                     : strcmp(arg->key, "map") == 0     ? draw_map(d)
                     : strcmp(arg->key, "sizes") == 0   ? random_sizes(d->arena, d->random, d->func)
                                                        : "word";
  return text ? format(d->arena, "\"%s\"", text) : NULL;
}

// They come last among an argument's words.
static bool is_gpu_word(const char *word) {
  return strchr(word, '.') || !strcmp(word, "shared");
}

static const char *draw_word(Drawer *d, const ft_step_arg *arg) {
  int count = 0;
  while (arg->words[count] && (d->for_gpu || !is_gpu_word(arg->words[count])))
    count++;
  return arg->words[random_between(d->random, 0, count - 1)];
}

static bool names_stmts(const ft_step_arg *arg) {
  return arg->kind == FT_STEP_ARG_STMT || arg->kind == FT_STEP_ARG_LOOP ||
         arg->kind == FT_STEP_ARG_STMTS;
}

static const char *draw_value(Drawer *d, const ft_step_arg *arg, bool keeps_order) {
  StringList values;
  switch (arg->kind) {
  case FT_STEP_ARG_VARIABLE: return name_variable(d);
  case FT_STEP_ARG_BOOL: return chance(d, 50) ? "true" : "false";
  case FT_STEP_ARG_WORD: return draw_word(d, arg);
  case FT_STEP_ARG_TEXT: return draw_text(d, arg);
  case FT_STEP_ARG_INTEGER: values = draw_numbers(d, arg); break;
  default: values = name_stmts(d, arg, keeps_order);
  }
  if (!values.count)
    return NULL;
  return arg->is_repeated ? format(d->arena, "[%s]", join(d->arena, values, ", ")) : values.at[0];
}

const char *random_step(Arena *a, Random *random, Func *f, const ft_step *step, bool for_gpu) {
  Drawer d = {a, random, f, .for_gpu = for_gpu};
  for (int i = 0; i < COUNT_OF(needs); i++)
    if (strcmp(needs[i].step, ft_step_name(step)) == 0 && chance(&d, 85))
      d.wants = needs[i].wants;
  ft_step_arg arg;
  // Where a list of loops is all that a step needs, their order is what it is about.
  bool keeps_order =
      ft_step_describe_arg(step, 1, &arg) ? !arg.is_optional && !arg.needs_key : false;
  keeps_order |= chance(&d, 25);
  StringList args = {0};
  // Statements first, since a variable is drawn from those that they use.
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; ft_step_describe_arg(step, i, &arg); i++) {
      bool is_optional = arg.is_optional || arg.needs_key;
      if (names_stmts(&arg) != (pass == 0) || (is_optional && chance(&d, arg.needs_key ? 70 : 35)))
        continue;
      const char *value = draw_value(&d, &arg, keeps_order);
      if (!value && !is_optional)
        return NULL;
      if (value)
        PUSH(a, args, format(a, "%s=%s", arg.key, value));
    }
  return format(a, "%s(%s)", ft_step_name(step), join(a, args, ", "));
}
