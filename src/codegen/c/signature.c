// The kernel's declaration in C, and the header that holds it.
#include "codegen/c/c.h"
#include "program/print.h"
#include "support/openmp.h"

#include <ctype.h>
#include <string.h>

// As the author is likely to have written it, since GCC warns if two declarations differ. Null if
// it takes more than arithmetic on parameters.
static const char *extent_text(Arena *a, Expr *e, bool is_operand) {
  e = expr_without_casts(e);
  if (e->kind == EXPR_CONST || e->kind == EXPR_SYMBOL)
    return print_expr(a, e);
  if (e->kind != EXPR_OP || e->args.count != 2 || isalpha((unsigned char)*op_info(e->op)->spelling))
    return NULL;
  const char *x = extent_text(a, e->args.at[0], true), *y = extent_text(a, e->args.at[1], true);
  if (!x || !y)
    return NULL;
  return format(a, is_operand ? "(%s %s %s)" : "%s %s %s", x, op_info(e->op)->spelling, y);
}

// The brackets after an array's name; null if it is written as a pointer.
static const char *brackets(Arena *a, Param param) {
  if (!param.extents.count || (param.extents.count == 1 && !param.extents.at[0]))
    return NULL;
  Text t = {a};
  for (int i = 0; i < param.extents.count; i++) {
    const char *extent = param.extents.at[i] ? extent_text(a, param.extents.at[i], false) : "";
    if (!extent && (i || param.extents.count == 1))
      return NULL;
    extent = extent ? extent : ""; // the first is no part of the type
    const char *qualifier = i || !param.is_restrict ? "" : *extent ? "restrict " : "restrict";
    text_printf(&t, "[%s%s]", qualifier, extent);
  }
  return text_string(&t);
}

// The extents of a row, if C++ has a type for it; else empty.
static const char *constant_row(Arena *a, Param param) {
  const char *row = "";
  for (int i = 1; i < param.extents.count; i++) {
    if (!param.extents.at[i] || param.extents.at[i]->kind != EXPR_CONST)
      return "";
    row = format(a, "%s[%s]", row, extent_text(a, param.extents.at[i], false));
  }
  return row;
}

static const char *element_text(Arena *a, Param param) {
  const char *type = param.type_name     ? param.type_name
                     : param.struct_name ? param.struct_name
                                         : ft_type_name(param.element);
  return format(a,
                !param.is_const               ? "%s"
                : param.element == FT_POINTER ? "%sconst"
                                              : "const %s",
                type);
}

// C++ has keywords that C allows as names, so there the names are comments.
static const char *param_text(Arena *a, Param param, bool for_cpp) {
  const char *name = for_cpp ? format(a, "/* %s */", param.var->name) : param.var->name;
  if (param.by_value)
    return format(a, "%s %s", param.by_value->name, name);
  if (param.var->type != FT_POINTER)
    return format(a, "%s %s", param.type_name ? param.type_name : ft_type_name(param.var->type),
                  name);
  const char *element = element_text(a, param);
  const char *extents = for_cpp ? NULL : brackets(a, param);
  if (extents)
    return format(a, "%s %s%s", element, name, extents);
  const char *qualifier = !param.is_restrict ? "" : for_cpp ? "__restrict " : "restrict ";
  const char *pointer = format(a, "*%s%s%s", qualifier, for_cpp && !*qualifier ? " " : "", name);
  const char *row = constant_row(a, param);
  return *row ? format(a, "%s (%s)%s", element, pointer, row)
              : format(a, "%s %s", element, pointer);
}

static const char *result_text(Func *f) {
  if (f->params.count && LAST(f->params).is_result)
    return LAST(f->params).by_value->name;
  bool has_name = f->result_name && (type_is_integer(f->result) || f->result == FT_POINTER);
  return has_name ? f->result_name : ft_type_name(f->result);
}

const char *c_signature(Arena *a, Func *f, bool for_cpp) {
  StringList params = {0};
  EACH (param, f->params)
    if (!param.is_result)
      PUSH(a, params, param_text(a, param, for_cpp));
  return format(a, "%s %s(%s)", result_text(f), f->name,
                params.count ? join(a, params, ", ") : "void");
}

bool is_from_openmp(Outside *callee) {
  return is_openmp_name(callee->name) || strcmp(callee->name, TEAM_SIZE_FUNCTION) == 0;
}

static StringList outside_names(Arena *a, const Lowered *lowered) {
  StringList names = {0};
  EACH (callee, lowered->callees)
    if (!is_from_openmp(callee) && !callee->is_indirect && strcmp(callee->name, "madvise") != 0)
      PUSH(a, names, callee->name);
  Map seen = {0};
  EACH (buffer, lowered->globals) {
    bool is_private = buffer->definition && buffer->definition->linkage == LINKAGE_PRIVATE;
    if (!buffer->data && !is_private && !map_get_string(&seen, buffer->global)) {
      map_put_string(a, &seen, buffer->global, buffer);
      PUSH(a, names, buffer->global);
    }
  }
  return names;
}

static const char *kernel_banner(Arena *a, FileKernel kernel) {
  const Lowered *lowered = kernel.versions.at[0].lowered;
  StringList cpus = {0};
  EACH (version, kernel.versions)
    PUSH(a, cpus, llvm_cpu_name(arena_context(a), version.target));
  Text t = {a};
  text_printf(&t, "// %s, generated by Finetile %s for %s and the CPU%s %s.\n",
              lowered->source->name, FT_VERSION, kernel.versions.at[0].target->triple,
              cpus.count > 1 ? "s" : "", join(a, cpus, ", "));
  if (lowered->device) {
    text_add(&t, "// It runs on an NVIDIA card, and needs only the driver. Link with: -lm -ldl\n"
                 "// Arrays may be on the card, or on the host, from where they are copied.\n"
                 "// A call that fails, as it does without a driver, says why and aborts.\n");
    return text_string(&t);
  }
  text_printf(&t, "// Link with: -fopenmp -lm%s\n",
              lowered->has_blas ? ", and a CBLAS such as -lopenblas" : "");
  StringList names = outside_names(a, lowered);
  if (names.count)
    text_printf(&t, "// It also needs: %s\n", join(a, names, ", "));
  if (lowered->failures.count)
    text_add(
        &t,
        "// A call that fails, on an assertion or for lack of memory, says where and aborts.\n");
  return text_string(&t);
}

const char *c_banner(Arena *a, FileKernelList kernels) {
  Text t = {a};
  EACH (kernel, kernels)
    text_add(&t, kernel_banner(a, kernel));
  return text_string(&t);
}

// For GCC 12, which lacks the type. It is passed as __bf16 is. <ft/language.h> has the same lines.
static const char bf16_stand_in[] =
    "#if defined(__x86_64__) && !defined(__clang__) && __GNUC__ == 12 && "
    "!defined(FT_BF16_IS_BITS)\n"
    "#define FT_BF16_IS_BITS\n__extension__ typedef struct { _Float16 bits; } __bf16;\n#endif\n";

static bool names_bf16(Arena *a, const Lowered *lowered) {
  Func *f = lowered->source;
  bool found = strstr(c_signature(a, f, false), "__bf16") ||
               (f->definitions && strstr(f->definitions, "__bf16"));
  EACH (callee, lowered->callees)
    found |= strstr(callee->prototype, "__bf16") != NULL;
  return found;
}

// Each definition is one line.
const char *c_definitions(Arena *a, FileKernelList kernels) {
  Text t = {a};
  EACH (kernel, kernels)
    if (!t.length && names_bf16(a, kernel.versions.at[0].lowered))
      text_add(&t, bf16_stand_in);
  Map seen = {0};
  EACH (kernel, kernels) {
    const char *at = kernel.versions.at[0].lowered->source->definitions;
    for (size_t length; at && *at; at += length + (at[length] != '\0')) {
      const char *line = arena_substring(a, at, length = strcspn(at, "\n"));
      if (*line == '#' || !map_get_string(&seen, line))
        text_printf(&t, "%s\n", line);
      map_put_string(a, &seen, line, line);
    }
  }
  return text_string(&t);
}

const char *c_header(Arena *a, FileKernelList kernels) {
  StringList names = {0};
  Text for_c = {a}, for_cpp = {a}, t = {a};
  bool runs_on_gpu = false;
  EACH (kernel, kernels) {
    runs_on_gpu |= kernel.versions.at[0].lowered->device != NULL;
    Func *f = kernel.versions.at[0].lowered->source;
    if (kernel.is_private)
      continue;
    PUSH(a, names, f->name);
    text_printf(&for_cpp, "extern \"C\" %s;\n", c_signature(a, f, true));
    text_printf(&for_c, "%s;\n", c_signature(a, f, false));
  }
  if (runs_on_gpu) {
    const char *setter = "void ft_set_cuda_stream(void *stream); // for this thread's calls\n";
    text_printf(&for_cpp, "extern \"C\" %s", setter);
    text_add(&for_c, setter);
  }
  const char *guard = join(a, names, "_"), *definitions = c_definitions(a, kernels);
  text_add(&t, c_banner(a, kernels));
  text_printf(&t, "#ifndef FT_KERNEL_%s_H\n#define FT_KERNEL_%s_H\n\n", guard, guard);
  text_add(&t, "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n\n");
  if (*definitions)
    text_printf(&t,
                "// Define FT_HAVE_TYPES if these are already defined.\n"
                "#ifndef FT_HAVE_TYPES\n%s\n#endif\n\n",
                definitions);
  text_printf(&t, "#ifdef __cplusplus\n%s#else\n%s#endif\n\n#endif\n", text_string(&for_cpp),
              text_string(&for_c));
  return text_string(&t);
}
