// Programs that nobody wrote as C loops: gradients and stencils.
#include "harness/check.h"

static void check_automatic(ft_program *program, const char *sizes) {
  ft_context *ctx = ft_program_context(program);
  ft_schedule *s = ft_schedule_new(
      program,
      &(ft_schedule_options){.target = ft_target_with_gpu(ctx, ft_target_host(ctx), "sm_90")});
  ft_auto_schedule(s, NULL);
  cr_assert(ft_schedule_program(s), "%s", ft_error_message(ctx));
  cr_expect(strstr(ft_schedule_text(s), "block."), "%s", ft_schedule_text(s));
  check_program_on("sm_90", ft_schedule_program(s), sizes);
}

Test(programs, both_halves_of_a_gradient) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse(ctx, "#include <math.h>\n" SOURCE(
    double f(int m, int n, const double w[m][n], const double x[n], const double b[m]) {
      double loss = 0;
      for (int i = 0; i < m; i++) {
        double sum = b[i];
        for (int j = 0; j < n; j++) sum += w[i][j] * sin(x[j]);
        loss += tanh(sum) * sum;
      }
      return loss;
    }), NULL);
  ft_gradient *gradient = ft_grad(program, NULL);
  cr_assert(gradient, "%s", ft_error_message(ctx));
  check_automatic(ft_gradient_forward(gradient), "m=5 n=70");
  check_automatic(ft_gradient_backward(gradient), "m=5 n=70");
  ft_context_free(ctx);
}

Test(programs, a_stencil_with_a_temporary_and_a_sweep) {
  ft_context *ctx = ft_context_new();
  ft_stencil *st = ft_stencil_new(ctx, "subject");
  ft_stencil_fields(st, "in", FT_F32, &(ft_field_options){.i = {2, 2}, .j = {2, 2}});
  ft_stencil_fields(st, "out", FT_F32, NULL);
  ft_stencil_temporaries(st, "lap", FT_F32);
  FT_COMPUTATION (st, FT_PARALLEL)
    FT_INTERVAL (st, 0, FT_K_END) {
      FT_ASSIGN(st, lap, 4 * in - (in(1, 0, 0) + in(-1, 0, 0) + in(0, 1, 0) + in(0, -1, 0)));
      FT_ASSIGN(st, out, lap(1, 0, 0) - lap(0, -1, 0));
    }
  FT_COMPUTATION (st, FT_FORWARD)
    FT_INTERVAL (st, 1, FT_K_END)
      FT_ASSIGN(st, out, out + out(0, 0, -1));
  check_automatic(ft_stencil_finish(st), "ni=35 nj=9 nk=3");
  ft_context_free(ctx);
}
