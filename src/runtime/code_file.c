// Lowers the kernels of a file, and checks that they can stand in one.
#include "runtime/code_file.h"
#include "codegen/codegen.h"
#include "runtime/gpu/binding.h"
#include "runtime/options.h"

#include <string.h>

// For a file that is to be linked with the rest of the program.
static const Lowered *lower_for_linking(Arena *a, ft_program *scheduled,
                                        const ft_options *options) {
  const char *only_for = scheduled->func->only_for;
  const char *triple = options_target(arena_context(a), options)->triple;
  if (only_for && strcmp(only_for, triple) != 0)
    fail(arena_context(a), FT_INVALID,
         "'%s' was parsed for %s, and `char` or a macro may differ on %s; give that triple when "
         "parsing too",
         scheduled->func->name, only_for, triple);
  const Lowered *lowered = plan_lower(a, scheduled, options);
  EACH (buffer, lowered->globals)
    if (buffer->definition && buffer->definition->linkage == LINKAGE_UNREACHABLE)
      fail_at(
          arena_context(a), FT_UNSUPPORTED, buffer->definition->place,
          "`%s` is static and the kernel is not its only user, so no other file could link to it; "
          "make it a global without `static`, or a parameter",
          buffer->var->name);
  return lowered;
}

static bool have_one_signature(Func *f, Func *g) {
  bool is_same = f->result == g->result && f->params.count == g->params.count;
  for (int i = 0; is_same && i < f->params.count; i++)
    is_same = f->params.at[i].var->type == g->params.at[i].var->type;
  return is_same;
}

// Wider vectors are worth more than further features.
static bool is_preferred(Target *x, Target *y) {
  return x->vector_bytes != y->vector_bytes ? x->vector_bytes > y->vector_bytes
                                            : strlen(x->features) > strlen(y->features);
}

static void add_version(Arena *a, FileKernel *kernel, KernelVersion version) {
  const char *name = version.lowered->source->name;
  EACH (other, kernel->versions) {
    if (other.target->cpu == version.target->cpu ||
        !have_one_signature(other.lowered->source, version.lowered->source))
      fail(arena_context(a), FT_INVALID, "the file would define `%s` twice", name);
    if (!strcmp(other.target->features, version.target->features))
      fail(arena_context(a), FT_INVALID,
           "the CPUs '%s' and '%s' have the same features, so `%s` cannot choose between them; "
           "leave one out",
           other.target->cpu, version.target->cpu, name);
  }
  PUSH(a, kernel->versions, version);
  KernelVersion *at = &LAST(kernel->versions);
  for (; at > kernel->versions.at && is_preferred(at[-1].target, version.target); at--)
    *at = at[-1];
  *at = version;
}

static FileKernelList gather_kernels(Arena *a, ScheduledItemList items, ft_format format) {
  FileKernelList kernels = {0};
  EACH (item, items) {
    const Lowered *lowered = format == FT_EMIT_HEADER
                                 ? plan_lower(a, item.program, &item.options)
                                 : lower_for_linking(a, item.program, &item.options);
    if (item.options.device == FT_DEVICE_EMULATOR)
      fail(arena_context(a), FT_UNSUPPORTED,
           "the emulator only runs kernels; emit code for the device `cuda`");
    if (lowered->device && format == FT_EMIT_C)
      fail(arena_context(a), FT_UNSUPPORTED,
           "a kernel for a GPU has no form as C; emit an object, or PTX");
    KernelVersion version = {gpu_complete(a, lowered, &item.options),
                             options_target(arena_context(a), &item.options)};
    if (kernels.count && version.target->arch != kernels.at[0].versions.at[0].target->arch)
      fail(arena_context(a), FT_INVALID, "the kernels of one file must be for one architecture");
    int i = 0;
    while (i < kernels.count && strcmp(kernels.at[i].versions.at[0].lowered->source->name,
                                       item.program->func->name) != 0)
      i++;
    if (i == kernels.count)
      PUSH(a, kernels,
           (FileKernel){.effort = item.options.effort,
                        .line_tables = item.options.line_tables,
                        .is_private = item.program->original->is_static});
    add_version(a, &kernels.at[i], version);
  }
  // A file that exported nothing would be of no use.
  bool exports = false;
  EACH (kernel, kernels)
    exports |= !kernel.is_private;
  for (int i = 0; i < kernels.count; i++)
    kernels.at[i].is_private &= exports;
  return kernels;
}

static void require_one_dialect(ft_context *ctx, FileKernelList kernels) {
  KernelVersion first = kernels.at[0].versions.at[0];
  EACH (kernel, kernels) {
    if (kernel.versions.count > 1 ||
        strcmp(kernel.versions.at[0].target->features, first.target->features) != 0)
      fail(ctx, FT_UNSUPPORTED, "a C file is for one CPU; emit an object for several");
    if ((kernel.versions.at[0].lowered->fp ^ first.lowered->fp) & FT_FP_STRICT)
      fail(ctx, FT_UNSUPPORTED, "the kernels of a C file must have the same floating-point rules");
  }
}

Bytes emit_code_file(Arena *a, ScheduledItemList items, ft_format format) {
  FileKernelList kernels = gather_kernels(a, items, format);
  if (format == FT_EMIT_C)
    require_one_dialect(arena_context(a), kernels);
  if (format == FT_EMIT_C || format == FT_EMIT_HEADER) {
    const char *text = (format == FT_EMIT_C ? c_source : c_header)(a, kernels);
    return (Bytes){text, strlen(text)};
  }
  LlvmFormat wanted = format == FT_EMIT_OBJECT ? LLVM_OBJECT
                      : format == FT_EMIT_LLVM ? LLVM_IR
                                               : LLVM_ASSEMBLY;
  return llvm_compile_file(
      a, kernels, (LlvmOptions){.format = wanted, .print_ir = items.at[0].options.verbose > 0});
}
