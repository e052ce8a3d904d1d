// The function under FT_OPTIMIZE.
#include <ft/optimize.h>

ft_kernel *ft_optimize(ft_context *ctx, const ft_source *source, const ft_options *options) {
  ft_program *program = ft_parse_source(ctx, source);
  ft_kernel *kernel = ft_compile(program, options);
  ft_program_free(program);
  return kernel;
}
