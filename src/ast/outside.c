// The functions and globals outside kernels that a context knows by name.
#include "ast/func.h"
#include "ast/walk.h"
#include "support/context.h"
#include "support/map.h"
#include "support/openmp.h"
#include "support/text.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
  Arena *arena;
  Map symbols;
} Registry;

static void *registry_new(Arena *a) {
  return MAKE(a, Registry, a);
}

static ft_status register_symbol(ft_context *ctx, const char *name, void *address, bool pure) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, ft_error_status(ctx));
  if (!name || !is_identifier(name) || !address)
    fail(ctx, FT_INVALID, "registering takes a C identifier and an address that is not null");
  Registry *registry = context_state(ctx, registry_new);
  Arena *a = registry->arena;
  map_put_string(a, &registry->symbols, arena_string(a, name),
                 MAKE(a, OutsideSymbol, address, pure, true));
  return FT_OK;
}

ft_status ft_register_function(ft_context *ctx, const char *name, void (*address)(void),
                               bool pure) {
  return register_symbol(ctx, name, (void *)address, pure);
}

ft_status ft_register_global(ft_context *ctx, const char *name, const void *address) {
  return register_symbol(ctx, name, (void *)address, false);
}

// The library stays loaded, as kernels may outlive the context's other objects, and it starts
// threads.
static void *find_in_process(const char *name) {
  static const char *const libraries[] = {"libopenblas.so.0", "libcblas.so.3", "libblas.so.3"};
  void *address = dlsym(RTLD_DEFAULT, name);
  bool is_gemm = !strcmp(name, "cblas_sgemm") || !strcmp(name, "cblas_dgemm");
  for (int i = 0; is_gemm && i < COUNT_OF(libraries) && !address; i++) {
    void *library = dlopen(libraries[i], RTLD_NOW | RTLD_LOCAL);
    address = library ? dlsym(library, name) : NULL;
  }
  return address;
}

OutsideSymbol outside_symbol(ft_context *ctx, const char *name) {
  Registry *registry = context_state(ctx, registry_new);
  OutsideSymbol *known = map_get_string(&registry->symbols, name);
  if (known)
    return *known;
  return (OutsideSymbol){is_openmp_name(name) ? openmp_symbol(name) : find_in_process(name)};
}

typedef struct {
  ft_context *from, *to;
  ft_status status;
} Sharing;

static void share_symbol(Sharing *s, const char *name) {
  OutsideSymbol symbol = outside_symbol(s->from, name);
  if (symbol.registered && !s->status)
    s->status = ft_register_function(s->to, name, (void (*)(void))symbol.address, symbol.pure);
}

static bool share_callee(void *sharing, Expr *e) {
  if (e->kind == EXPR_CALL)
    share_symbol(sharing, e->callee->name);
  return true;
}

ft_status share_symbols(ft_context *from, ft_context *to, Func *f) {
  Sharing s = {from, to};
  walk_stmt(&(Walker){.expr = share_callee, .data = &s}, f->root);
  EACH (buffer, f->buffers)
    if (buffer.global)
      share_symbol(&s, buffer.global);
  return s.status;
}
