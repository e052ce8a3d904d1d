#include "harness/ptxas.h"
#include "harness/emitted.h"
#include "harness/paths.h"
#include "support/file.h"
#include "support/text.h"

#include <criterion/criterion.h>

const char *assemble_ptx(ft_program *program, ft_options options) {
  ft_context *ctx = ft_program_context(program);
  SCRATCH(a, ctx);
  options.device = FT_DEVICE_CUDA;
  ft_output *ptx = ft_emit(program, FT_EMIT_PTX, &options);
  cr_assert(ptx, "%s", ft_error_message(ctx));
  const char *path = format(a, "%s/kernel.ptx", temporary_folder(a));
  file_write(ctx, path, ptx->data, ptx->size);
  for (int card = 80; card <= 90; card += 10) {
    const char *problem = run_quietly(
        a, format(a, "PATH='%s/build/venv/bin':$PATH ptxas -arch=sm_%d -o /dev/null '%s'",
                  source_dir, card, path));
    cr_assert_null(problem, "%s\n%s", problem, ptx->data);
  }
  return ptx->data;
}
