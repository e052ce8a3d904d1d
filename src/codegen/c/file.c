// A kernel as one C file. It names its target's features itself, so it is as fast under `cc -O2` as
// under `-march=native`; with FT_PORTABLE, or on another architecture, it is plain GNU C.
#include "codegen/c/c.h"
#include "codegen/c/split_vectors.h"
#include "support/openmp.h"

#include <inttypes.h>
#include <string.h>

// Lowering leaves values that nothing reads, and the author's code may have harmless oddities.
static const char quiet_warnings[] =
    "pragmas unknown-warning-option unknown-pragmas psabi unused-parameter unused-variable "
    "unused-but-set-variable unused-label unused-value unused-function uninitialized "
    "maybe-uninitialized type-limits tautological-compare bool-compare array-bounds "
    "stringop-overflow stringop-overread aggressive-loop-optimizations restrict overflow "
    "constant-conversion sign-compare self-assign ignored-attributes builtin-declaration-mismatch "
    "incompatible-library-redeclaration builtin-requires-header format format-security "
    "strict-aliasing";

static void write_warnings(Text *t) {
  for (const char *at = quiet_warnings; *at; at += strspn(at, " ")) {
    int length = (int)strcspn(at, " ");
    text_printf(t, "#pragma GCC diagnostic ignored \"-W%.*s\"\n", length, at);
    at += length;
  }
}

// The features as the `target` attribute lists them.
static const char *attribute_features(Arena *a, Target *target) {
  bool is_x86 = target->arch == FT_ARCH_X86_64;
  StringList names = {0};
  for (char *rest = arena_string(a, target->features), *name; (name = strsep(&rest, " "));)
    if (*name && (is_x86 || (strcmp(name, "neon") != 0 && strcmp(name, "fma") != 0)))
      PUSH(a, names, strcmp(name, "avx512") ? name : "avx512f,avx512vl,avx512bw,avx512dq");
  if (is_x86 || !names.count)
    return join(a, names, ",");
  return format(a, "arch=armv8.2-a+%s", join(a, names, "+"));
}

static void write_target(CWriter *w, Text *t) {
  bool is_x86 = w->target->arch == FT_ARCH_X86_64;
  text_printf(t,
              "// Define FT_PORTABLE to run on any CPU, with the same results up to rounding.\n"
              "#if defined(%s) && !defined(FT_PORTABLE)\n#define FT_NATIVE 1\n",
              is_x86 ? "__x86_64__" : "__aarch64__");
  if (w->uses_intrinsics && is_x86)
    text_add(t, "// Without <stdlib.h>, whose names the kernel may use for its own.\n"
                "#define _MM_MALLOC_H_INCLUDED\n#define __MM_MALLOC_H\n");
  if (w->uses_intrinsics)
    text_printf(t, "#include <%s>\n", is_x86 ? "immintrin.h" : "arm_neon.h");
  if (*attribute_features(w->arena, w->target))
    text_printf(t, "#define FT_TARGET __attribute__((target(\"%s\")))\n",
                attribute_features(w->arena, w->target));
  else
    text_add(t, "#define FT_TARGET\n");
  text_add(t, "#else\n#define FT_NATIVE 0\n#define FT_TARGET\n#endif\n"
              "#define FT_INLINE static inline __attribute__((always_inline)) FT_TARGET\n\n");
}

static void write_prelude(CWriter *w, Text *t) {
  text_add(t, "// Compile with GCC 12, Clang or later: -O2 -fopenmp, and without -ffast-math.\n\n");
  text_add(
      t,
      "// What may be fused is written so.\n#ifdef __clang__\n#pragma STDC FP_CONTRACT OFF\n#else\n"
      "#pragma GCC optimize(\"fp-contract=off\")\n#endif\n\n");
  text_add(t, "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n");
  write_target(w, t);
  text_add(t,
           "// For loops without a schedule. Clang vectorizes them under -O2 too.\n"
           "#ifdef __clang__\n#define FT_PLAIN\n#else\n"
           "#define FT_PLAIN __attribute__((optimize(\"O3\", \"fp-contract=off\")))\n#endif\n\n");
  write_warnings(t);
  text_add(t, "\n");
}

// The file's own copy of `openmp_team_size`. Several kernels in one file share it.
static const char team_size[] =
    "#ifndef FT_HAS_TEAM_SIZE\n"
    "#define FT_HAS_TEAM_SIZE\n"
    "#ifdef _OPENMP\n"
    "// A fork leaves a thread's team behind, and GCC's OpenMP would wait for it for ever.\n"
    "int omp_get_max_threads(void);\n"
    "int pthread_atfork(void (*)(void), void (*)(void), void (*)(void));\n"
    "extern char __libc_single_threaded __attribute__((weak));\n"
    "static _Thread_local bool ft_has_lost_team, ft_child_loses_team;\n"
    "static void ft_before_fork(void) {\n"
    "  ft_child_loses_team =\n"
    "      ft_has_lost_team || !&__libc_single_threaded || !__libc_single_threaded;\n"
    "}\n"
    "static void ft_in_child(void) { ft_has_lost_team = ft_child_loses_team; }\n"
    "__attribute__((constructor)) static void ft_watch_forks(void) {\n"
    "  pthread_atfork(ft_before_fork, NULL, ft_in_child);\n"
    "}\n"
    "#define " TEAM_SIZE_FUNCTION "() (ft_has_lost_team ? 1 : omp_get_max_threads())\n"
    "#else\n"
    "#define " TEAM_SIZE_FUNCTION "() 1\n"
    "#endif\n"
    "#endif\n";

// Without OpenMP a parallel region is its one thread, wherever the caller is, and needs no lock.
static void declare_callee(Text *t, Outside *callee) {
  if (strcmp(callee->name, TEAM_SIZE_FUNCTION) == 0) {
    text_add(t, team_size);
    return;
  }
  if (!is_from_openmp(callee)) {
    text_printf(t, "%s;\n", callee->prototype);
    return;
  }
  const char *alone = callee->result == FT_VOID         ? "(void)(lock)"
                      : strstr(callee->name, "threads") ? "1"
                                                        : "0";
  text_printf(t, "#ifdef _OPENMP\n%s;\n#else\n#define %s(%s) %s\n#endif\n", callee->prototype,
              callee->name, callee->result == FT_VOID ? "lock" : "", alone);
}

// As bytes, since a table of structs has no one type.
static void write_bytes(Text *t, const unsigned char *bytes, size_t size) {
  text_add(t, " = {");
  for (size_t i = 0; i < size; i++)
    text_printf(t, "%s0x%02x,", i % 16 ? " " : "\n  ", bytes[i]);
  text_add(t, size ? "\n};\n" : "0};\n");
}

static void define_table(CWriter *w, Text *t, const Buffer *buffer) {
  const char *name = c_global_name(w, format(w->arena, "%s_table", buffer->var->name));
  map_put(w->arena, &w->names, buffer->data, name);
  text_printf(t, "static const _Alignas(64) unsigned char %s[]", name);
  write_bytes(t, buffer->data, buffer->data_size);
}

static void declare_global(Text *t, const Buffer *buffer) {
  const Global *global = buffer->definition;
  if (!global || global->linkage != LINKAGE_PRIVATE) {
    text_printf(t, "extern unsigned char %s[];\n", buffer->global);
    return;
  }
  text_printf(t, "static _Alignas(64) unsigned char %s[%zu]", global->symbol, global->size);
  write_bytes(t, global->initial, global->initial ? global->size : 0);
}

static void take(CWriter *w, const char *name) {
  map_put_string(w->arena, &w->taken, name, name);
}

static const char *declare_outside(CWriter *w) {
  Text t = {w->arena};
  EACH (param, w->lowered->source->params)
    take(w, param.var->name);
  EACH (callee, w->lowered->callees) {
    take(w, callee->name);
    if (!map_get_string(&w->written, callee->name))
      declare_callee(&t, callee);
    map_put_string(w->arena, &w->written, callee->name, callee);
  }
  EACH (buffer, w->lowered->globals) {
    if (!buffer->data && !map_get_string(&w->written, buffer->global)) {
      map_put_string(w->arena, &w->written, buffer->global, buffer);
      take(w, buffer->global);
      declare_global(&t, buffer);
    }
  }
  EACH (buffer, w->lowered->globals)
    if (buffer->data && !map_get(&w->names, buffer->data))
      define_table(w, &t, buffer);
  return text_string(&t);
}

// They are named while the typed entry's parameters are taken, so that those cannot hide them.
static void name_functions(CWriter *w) {
  Func *source = w->lowered->source;
  EACH (f, w->lowered->funcs)
    map_put(w->arena, &w->names, f,
            c_global_name(w, format(w->arena, "%s_%s", source->name, f->name)));
  EACH (param, source->params)
    map_put_string(w->arena, &w->taken, param.var->name, NULL);
}

// Under names of our own, which the kernel's cannot hide.
static const char aborting[] =
    "int ft_dprintf(int, const char *, ...) __asm__(\"dprintf\");\n"
    "#define FT_ABORT_WITH(message) (ft_dprintf(2, \"%s\\n\", message), __builtin_abort())\n";

static void write_failures(CWriter *w, Text *t, const char *call) {
  text_add(t, "  static const char *const ft_failures[] = {\n");
  EACH (failure, w->lowered->failures) {
    char message[FAILURE_MESSAGE_SIZE];
    describe_failure(message, failure, w->lowered->source->name);
    text_printf(t, "    %s,\n", c_string(w->arena, message));
  }
  const char *line = c_line_directive(w, &w->lowered->source->root->tag->place);
  text_printf(t, "  };\n%s  int ft_code = %s;\n", line, call);
  text_printf(t, "%s  if (ft_code > 0) FT_ABORT_WITH(ft_failures[ft_code - 1]);\n", line);
}

static void write_typed_entry(CWriter *w, Text *t, bool is_private) {
  Func *f = w->lowered->source;
  Arena *a = w->arena;
  StringList args = {0};
  EACH (param, f->params)
    PUSH(a, args,
         format(a, "%s%s%s",
                param.var->type == FT_POINTER   ? "(void *)"
                : type_is_half(param.var->type) ? "*(ft_half *)&"
                                                : "",
                param.by_value ? "&" : "", param.var->name));
  const char *line = c_line_directive(w, &f->root->tag->place);
  text_printf(t, "%s%s%s {\n", line, is_private ? "static __attribute__((used)) " : "",
              c_signature(a, f, false));
  bool returns_struct = f->params.count && LAST(f->params).is_result;
  if (returns_struct)
    text_printf(t, "  %s ft_result;\n", LAST(f->params).by_value->name);
  if (f->result != FT_VOID) {
    text_printf(t, "  %s ft_result%s;\n", ft_type_name(f->result),
                type_is_half(f->result) ? "" : " = 0");
    PUSH(a, args, "(void *)&ft_result");
  }
  const char *call =
      format(a, "%s(%s)", (const char *)map_get(&w->names, w->lowered->entry), join(a, args, ", "));
  if (w->lowered->failures.count)
    write_failures(w, t, call);
  else
    text_printf(t, "%s  %s;\n", line, call);
  text_add(t, f->result != FT_VOID || returns_struct ? "  return ft_result;\n}\n" : "}\n");
}

static void add_part(Text *t, const char *part) {
  if (part && *part)
    text_printf(t, "%s\n", part);
}

static void write_functions(CWriter *w) {
  name_functions(w);
  EACH (f, w->lowered->funcs) {
    const char *head =
        format(w->arena, "static FT_TARGET %s%s%s", has_plain_loop(f->body) ? "FT_PLAIN " : "",
               f->is_cold ? "__attribute__((noinline)) " : "", ft_type_name(f->result));
    text_add(&w->functions, c_function(w, f, head, map_get(&w->names, f)));
  }
}

// The kernels share the file's helpers, so they must agree on the size of masks.
static void choose_masks_for(CWriter *w, const Lowered **all, int count) {
  Lowered together = {0};
  for (int i = 0; i < count; i++)
    APPEND(w->arena, together.funcs, all[i]->funcs);
  w->lowered = &together;
  c_choose_masks(w);
  w->lowered = NULL;
}

const char *c_source(Arena *a, FileKernelList kernels) {
  CWriter w = {a, kernels.at[0].versions.at[0].target, NULL, {a}, {a}, {a}};
  const Lowered **all = NEW_ARRAY(a, const Lowered *, kernels.count);
  bool may_fail = false;
  for (int i = 0; i < kernels.count; i++) {
    all[i] = kernels.at[i].versions.at[0].lowered;
    take(&w, all[i]->source->name);
    may_fail |= all[i]->failures.count > 0;
  }
  choose_masks_for(&w, all, kernels.count);
  for (int i = 0; i < kernels.count; i++)
    all[i] = split_vectors(a, all[i], w.target->vector_bytes, w.mask_bytes);
  choose_masks_for(&w, all, kernels.count);
  Text declarations = {a};
  for (int i = 0; i < kernels.count; i++) {
    w.lowered = all[i];
    w.has_lines = kernels.at[i].line_tables;
    text_add(&declarations, declare_outside(&w));
    text_add(&w.functions, i ? "\n" : "");
    write_functions(&w);
    write_typed_entry(&w, &w.functions, kernels.at[i].is_private);
  }

  Text t = {a};
  text_add(&t, c_banner(a, kernels));
  write_prelude(&w, &t);
  add_part(&t, c_definitions(a, kernels));
  if (map_get_string(&w.written, "ft_allocate_i64"))
    text_add(&t, "void *malloc(size_t size);\nvoid free(void *block);\n");
  add_part(&t, may_fail ? aborting : NULL);
  add_part(&t, text_string(&declarations));
  add_part(&t, text_string(&w.types));
  text_add(&t, text_string(&w.helpers));
  text_add(&t, text_string(&w.functions));
  return text_string(&t);
}
