// Chooses between our own routines, glibc's libmvec, and libm lane by lane.
#include "codegen/vector_math.h"
#include "codegen/math_routines.h"
#include "support/context.h"
#include "support/text.h"

#include <dlfcn.h>

const char *libm_name(Arena *a, Op op, Type type) {
  return format(a, "%s%s", op_info(op)->spelling, type_suffix(type));
}

static void close_library(void *library) {
  dlclose(library);
}

static void *open_libmvec(Arena *a) {
  void *library = dlopen("libmvec.so.1", RTLD_NOW);
  if (library)
    arena_defer(a, close_library, library);
  return library;
}

void *libmvec_symbol(ft_context *ctx, const char *name) {
  void *library = context_state(ctx, open_libmvec);
  return library ? dlsym(library, name) : NULL;
}

// Names follow the x86-64 vector ABI: a letter for the instruction set, then the lanes, then a `v`
// for each operand. The forms for different instruction sets differ in their last digits, so the
// widest serves for every number of lanes.
static VectorMath from_libmvec(Arena *a, LowExpr *e, Target *target) {
  int size = (int)ft_type_size(e->type.scalar);
  int bytes = target->vector_bytes;
  const char *isa = bytes == 64 ? "e" : bytes == 16 ? "b" : target_has(target, "avx2") ? "d" : "c";
  const char *name = format(a, "_ZGV%sN%d%s_%s", isa, bytes / size, e->args.count == 2 ? "vv" : "v",
                            libm_name(a, e->op, e->type.scalar));
  if (target->arch != FT_ARCH_X86_64 || !libmvec_symbol(arena_context(a), name))
    return (VectorMath){0};
  return (VectorMath){.library = name, .library_lanes = bytes / size};
}

VectorMath vector_math(Arena *a, Map *routines, LowExpr *e, Target *target, const Lowered *module) {
  if (!approximates(&module->approximations, e->op, e->type.scalar))
    return (VectorMath){0};
  if (!math_routine_name(e) || (e->op == FT_OP_POW && module->approximations.exponents_vary))
    return from_libmvec(a, e, target);
  const char *key = format(a, "%s %d %d", math_routine_name(e), e->type.scalar, e->type.lanes);
  if (!map_get_string(routines, key))
    map_put_string(a, routines, key,
                   math_routine(a, e, target->has_fma && !(module->fp & FT_FP_NO_FMA)));
  return (VectorMath){.routine = map_get_string(routines, key)};
}
