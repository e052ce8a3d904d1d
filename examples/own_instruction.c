// Lesson: declaring an instruction, testing it, and scheduling onto it.
//
// x86's pmulhrsw multiplies fixed-point numbers with 15 bits of fraction, and rounds. The program
// declares it twice, once with a mistake that the library's test finds. It then runs a loop with
// the right one, and shows how a loop that computes something else is refused.
#include <ft/ft.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

// An instruction is a C function, which is its meaning, and a record: the features that it needs,
// its cycles, and its spelling in LLVM and in C.
FT_DEFINE(instructions,
  static void rounded(int16_t r[8], const int16_t a[8], const int16_t b[8]) {
    for (int i = 0; i < 8; i++)
      r[i] = (int16_t)((a[i] * b[i] + 16384) >> 15);
  }
  FT_INSTRUCTION(rounded, "ssse3", 0.5, "llvm.x86.ssse3.pmul.hr.sw.128",
                 "_mm_mulhrs_epi16((__m128i)a, (__m128i)b)");

  // One might expect -1 times -1 to saturate. This meaning says so, but the CPU wraps around.
  static void saturated(int16_t r[8], const int16_t a[8], const int16_t b[8]) {
    for (int i = 0; i < 8; i++)
      r[i] = (int16_t)ft_min((a[i] * b[i] + 16384) >> 15, 32767);
  }
  FT_INSTRUCTION(saturated, "ssse3", 0.5, "llvm.x86.ssse3.pmul.hr.sw.128",
                 "_mm_mulhrs_epi16((__m128i)a, (__m128i)b)"););

FT_KERNEL_USING(fade, (instructions),
  void fade(int n, int16_t gain, const int16_t in[n], int16_t near[n], int16_t down[n]) {
    Near: for (int i = 0; i < n; i++)
      near[i] = (int16_t)((gain * in[i] + 16384) >> 15);
    Down: for (int i = 0; i < n; i++)
      down[i] = (int16_t)((gain * in[i]) >> 15);
  });

enum { N = 1003, GAIN = 23170, TRIALS = 1000 };

// The library trusts a declaration when it schedules, so test each one once.
static bool only_the_first_is_right(ft_context *ctx, const ft_program *program) {
  ft_status first = ft_instruction_verify(ctx, ft_program_instruction(program, 0), TRIALS);
  ft_status second = ft_instruction_verify(ctx, ft_program_instruction(program, 1), TRIALS);
  printf("The mistake:\n%s\n\n", ft_error_message(ctx));
  return first == FT_OK && second == FT_MISMATCH;
}

// The loop has any length, its factors are the other way round, and one of them is a scalar.
static bool runs_with_it(ft_context *ctx) {
  static int16_t in[N], expected[2][N], actual[2][N];
  for (int i = 0; i < N; i++)
    in[i] = (int16_t)(65 * i - 32768);
  ft_kernel *kernel = FT_OPTIMIZE(ctx, fade, .script = "tensorize(Near, rounded)");
  if (!kernel) {
    fprintf(stderr, "%s\n", ft_error_message(ctx));
    return false;
  }
  fade(N, GAIN, in, expected[0], expected[1]);
  FT_ENTRY(kernel, fade)(N, GAIN, in, actual[0], actual[1]);
  return !memcmp(expected, actual, sizeof actual);
}

// The second loop rounds down, and the message says where it differs from the meaning.
static bool refuses_another_loop(ft_context *ctx) {
  ft_kernel *kernel = FT_OPTIMIZE(ctx, fade, .script = "tensorize(Down, rounded)");
  printf("The refusal:\n%s\n", ft_error_message(ctx));
  return !kernel;
}

int main(void) {
  ft_context *ctx = ft_context_new();
  ft_program *program = ft_parse_source(ctx, FT_SOURCE(fade));
  bool went_well = program;
  if (!program)
    fprintf(stderr, "%s\n", ft_error_message(ctx));
  else if (!ft_instruction_suits(ft_program_instruction(program, 0), ft_target_host(ctx)))
    puts("This CPU lacks the instruction.");
  else
    went_well =
        only_the_first_is_right(ctx, program) && runs_with_it(ctx) && refuses_another_loop(ctx);
  ft_context_free(ctx);
  return !went_well;
}
