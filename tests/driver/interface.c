// Our declarations of the driver's interface, against NVIDIA's own header.
#include "harness/check.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <glob.h>
#include <string.h>

// Each function's name is a macro for its symbol, or is the symbol.
static const char comparison[] =
    "#include \"runtime/gpu/driver.h\"\n"
    "#include <cuda.h>\n"
    "#define TEXT(x) #x\n"
    "#define SAME_VALUE(ours, theirs, value) _Static_assert(theirs == value, #theirs);\n"
    "#define SAME_FUNCTION(name, suffix, parameters) \\\n"
    "  _Static_assert(__builtin_types_compatible_p(__typeof__(name), CudaResult parameters), "
    "#name); \\\n"
    "  _Static_assert(!__builtin_strcmp(TEXT(name), #name suffix), #name);\n"
    "DRIVER_CONSTANTS(SAME_VALUE)\n"
    "DRIVER_FUNCTIONS(SAME_FUNCTION)\n";

Test(interface, is_that_of_cuda_h) {
  ft_context *ctx = ft_context_new();
  Arena *a = arena_new(ctx);
  glob_t found;
  const char *places =
      "{%s/venv/lib/python*/site-packages/nvidia/cu13,/usr/local/cuda}/include/cuda.h";
  if (glob(format(a, places, build_dir), GLOB_BRACE, NULL, &found))
    cr_skip_test("cuda.h is not installed; scripts/test installs it");
  const char *file = format(a, "%s/compare.c", temporary_folder(a));
  file_write(ctx, file, comparison, strlen(comparison));
  const char *complaint =
      run_quietly(a, format(a, "gcc -fsyntax-only -I'%s/src' -I\"$(dirname '%s')\" '%s'",
                            source_dir, found.gl_pathv[0], file));
  cr_expect_null(complaint, "%s", complaint);
  globfree(&found);
  ft_context_free(ctx);
}
