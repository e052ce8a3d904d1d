// A worker is another process, so an address means nothing to it. It can only call what it finds in
// the shared libraries that it is told to load.
#include "ast/walk.h"
#include "tuner/workload.h"

#include <dlfcn.h>

typedef struct {
  ft_context *ctx;
  LIST(void *) handles;
} Libraries;

static void close_library(void *handle) {
  dlclose(handle);
}

static bool bind_callee(void *data, Expr *e) {
  if (e->kind != EXPR_CALL)
    return true;
  const Libraries *libraries = data;
  const char *name = e->callee->name;
  void *address = NULL;
  EACH (handle, libraries->handles)
    address = address ? address : dlsym(handle, name);
  if (!address)
    fail(libraries->ctx, FT_UNSUPPORTED,
         "the kernel calls the outside function `%s`, and trials run in another process\n"
         "note: name the shared library that defines it, by --library or the option `libraries`",
         name);
  if (!outside_symbol(libraries->ctx, name).address &&
      ft_register_function(libraries->ctx, name, (void (*)(void))address, e->callee->pure))
    fail_again(libraries->ctx);
  return true;
}

void bind_outside_functions(ft_context *ctx, Func *f, const char *const *libraries) {
  SCRATCH(a, ctx);
  Libraries opened = {ctx};
  for (; libraries && *libraries; libraries++) {
    // The context may keep its addresses, so it is never unloaded.
    void *handle = dlopen(*libraries, RTLD_NOW | RTLD_NODELETE);
    if (!handle)
      fail(ctx, FT_IO, "cannot load a library: %s", dlerror());
    arena_defer(a, close_library, handle);
    PUSH(a, opened.handles, handle);
  }
  walk_stmt(&(Walker){.expr = bind_callee, .data = &opened}, f->root);
}
