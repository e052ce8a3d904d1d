// Steps for a GPU. A launch takes several that fit together, which single blind draws seldom do.
#include "ast/scopes.h"
#include "ast/walk.h"
#include "fuzzer.h"
#include "selector/selector.h"

typedef struct {
  Arena *arena;
  Random *random;
  Func *func;
} Drawer;

#define PICK_OF(d, ...)                                                                            \
  ((const char *[]){                                                                               \
      __VA_ARGS__}[random_between((d)->random, 0, COUNT_OF(((const char *[]){__VA_ARGS__})) - 1)])

static ScopeSet scopes_around(const Drawer *d, Stmt *s) {
  ScopeSet scopes = NO_SCOPES;
  EACH (around, stmt_path(d->arena, d->func->root, s->tag->id))
    scopes |= around != s && around->marks.parallel ? SCOPE_BIT(around->marks.parallel) : NO_SCOPES;
  return scopes;
}

static bool has_shared_copy(Stmt *loop) {
  EACH (s, loop->body)
    if (s->kind == FT_STMT_VAR_DEF && s->memory == FT_MEM_SHARED)
      return true;
  return false;
}

typedef enum { OUTSIDE_THREADS, IN_LAUNCH, AROUND_COPY } Where;

static Stmt *pick_loop(const Drawer *d, Where where) {
  Stmt *chosen = NULL;
  int seen = 0;
  EACH (s, stmts_flatten(d->arena, d->func->root->body)) {
    if (s->kind != FT_STMT_FOR || s->tag->hidden)
      continue;
    ScopeSet around = scopes_around(d, s);
    bool fits = where == OUTSIDE_THREADS ? !(around & THREAD_SCOPES) && !s->marks.parallel
                : where == IN_LAUNCH     ? around != NO_SCOPES
                                         : has_shared_copy(s);
    if (fits && random_between(d->random, 0, seen++) == 0)
      chosen = s;
  }
  return chosen;
}

// Mostly one that is still free there.
static const char *pick_axis(const Drawer *d, Stmt *loop, ft_parallel_scope first) {
  int axis = (int)max64(random_between(d->random, -4, 2), 0);
  for (int i = 0; i < 2 && scope_is_in(first + axis, scopes_around(d, loop)); i++)
    axis = (axis + 1) % 3;
  return scope_word(first + axis);
}

static const char *pick_array(const Drawer *d, Stmt *loop) {
  VarList arrays = {0};
  EACH (var, vars_free(d->arena, STMTS(loop)))
    if (var->kind == VAR_BUFFER || var->kind == VAR_LOCAL)
      PUSH(d->arena, arrays, var);
  return arrays.count ? arrays.at[random_between(d->random, 0, arrays.count - 1)]->name : "none";
}

const char *random_product_tiles(Arena *a, Random *random, Func *f) {
  Drawer *d = &(Drawer){a, random, f};
  Stmt *loop = pick_loop(d, OUTSIDE_THREADS);
  return loop ? format(a, "tile_product(%s, %s, %s, %s, %s, %s)", selector_naming(a, f, loop),
                       PICK_OF(d, "4", "8"), PICK_OF(d, "4", "8", "16"), PICK_OF(d, "2", "3", "4"),
                       PICK_OF(d, "1", "2", "4"), PICK_OF(d, "2", "4"))
              : NULL;
}

const char *random_gpu_steps(Arena *a, Random *random, Func *f) {
  Drawer *d = &(Drawer){a, random, f};
  int64_t kind = random_between(random, 0, 11);
  Stmt *loop = kind == 11 ? pick_loop(d, AROUND_COPY) : NULL;
  if (loop)
    return format(a, "pipeline(%s, %s)", selector_naming(a, f, loop), PICK_OF(d, "2", "3"));
  loop = kind >= 5 ? pick_loop(d, IN_LAUNCH) : NULL;
  kind = loop ? kind : kind % 5;
  if (!loop && !(loop = pick_loop(d, OUTSIDE_THREADS)))
    return NULL;
  const char *name = selector_naming(a, f, loop),
             *size = PICK_OF(d, "2", "3", "4", "4", "8", "32", "40");
  const char *split = format(a, "outer, inner = split(%s, %s)\n", name, size);
  const char *blocks = pick_axis(d, loop, FT_BLOCK_X);
  const char *threads = format(a, "parallelize(inner, scope=%s)", pick_axis(d, loop, FT_THREAD_X));
  switch (kind) {
  case 0: return format(a, "auto_schedule(sizes=\"%s\")", random_sizes(a, random, f));
  case 1:
  case 2: return format(a, "parallelize(%s, scope=%s)", name, blocks);
  case 3:
  case 4: return format(a, "%sparallelize(outer, scope=%s)\n%s", split, blocks, threads);
  case 5: return format(a, "%s%s", split, threads);
  case 6:
  case 7: return format(a, "%sreorder(inner, outer)\n%s", split, threads);
  case 8:
    return format(a, "%s(%s, %s, memory=shared)", PICK_OF(d, "cache", "cache_reduction"), name,
                  pick_array(d, loop));
  default: return format(a, "%scache(inner, %s, memory=shared)", split, pick_array(d, loop));
  }
}
