// What the user's compiler does with its flags. Its predefined macros tell most of that, and they
// cover its defaults and any wrapper around it too.
#include "worker.h"

#include <string.h>

static bool has_strict_aliasing(Words flags) {
  const char *flag = last_match(flags, "-fstrict-aliasing -fno-strict-aliasing");
  return *flag ? !strcmp(flag, "-fstrict-aliasing") : !matches(last_match(flags, "-O*"), "-O -O1");
}

// `names` are divided by spaces.
static bool defines_all(const char *macros, const char *names) {
  for (const char *at = names; *at; at += strspn(at, " ")) {
    int length = (int)strcspn(at, " ");
    if (!strstr(macros, formatted("#define %.*s ", length, at)))
      return false;
    at += length;
  }
  return true;
}

static const char *predefined_macros(const Build *build) {
  static const char text[] = "#include <limits.h>\n"; // for the C library's
  const char *source = formatted("%s/probe.c", build->folder);
  const char *output = formatted("%s/macros", build->folder);
  Words probe = WITH(build->command.compiler, "-E", "-dM", "-w");
  add_words(&probe, build->command.flags);
  const char *macros =
      write_whole(source, text, strlen(text)) && run_quietly(WITH(probe, source), output)
          ? read_whole(output, NULL)
          : NULL;
  return macros ? macros : "";
}

// The highest level whose instructions the compiler may use. Every CPU with AVX2 and FMA has the
// rest of the third, so those count only where a flag turns some feature off.
static const char *x86_level(const char *macros, bool is_exact) {
  if (!defines_all(macros, "__SSE4_2__ __POPCNT__"))
    return "x86-64";
  if (!defines_all(macros, "__AVX__"))
    return "x86-64-v2";
  if (!defines_all(macros, "__AVX2__ __FMA__") ||
      (is_exact && !defines_all(macros, "__BMI__ __BMI2__ __F16C__ __LZCNT__ __MOVBE__")))
    return "sandybridge";
  bool has_avx512 =
      defines_all(macros, "__AVX512F__ __AVX512BW__ __AVX512CD__ __AVX512DQ__ __AVX512VL__");
  return has_avx512 ? "x86-64-v4" : "x86-64-v3";
}

// A CPU's own name also tells its caches. It is used if no other flag changes what the CPU has.
static void choose_cpu(Toolchain *t, ft_context *ctx, Words flags, const char *macros) {
  bool is_x86 = defines_all(macros, "__x86_64__");
  bool turns_off = false;
  for (int i = 0; i < flags.count; i++)
    turns_off |= matches(flags.at[i], "-mno-*") && !matches(flags.at[i], "-mno-omit-*");
  t->triple = is_x86 ? "x86_64-linux-gnu" : "aarch64-linux-gnu";
  t->cpu = is_x86 ? x86_level(macros, turns_off) : "generic";
  const char *named = strchr(last_match(flags, is_x86 ? "-march=*" : "-march=* -mcpu=*"), '=');
  const ft_target *level = ft_target_named(ctx, t->triple, t->cpu);
  const ft_target *own = named && !turns_off ? ft_target_named(ctx, t->triple, named + 1) : NULL;
  if (level && own && own->vector_bytes == level->vector_bytes && own->has_fma == level->has_fma &&
      own->has_gather == level->has_gather)
    t->cpu = named + 1;
  ft_error_clear(ctx);
}

// GCC fuses wherever it can, but not for ISO C. Clang fuses within an expression.
static void choose_contraction(Toolchain *t, Words flags, const char *macros) {
  const char *flag = last_match(flags, "-ffp-contract=*");
  bool is_fast = defines_all(macros, "__FAST_MATH__");
  const char *mode = *flag         ? strchr(flag, '=') + 1
                     : t->is_clang ? (is_fast ? "fast" : "on")
                     : is_fast || !defines_all(macros, "__STRICT_ANSI__") ? "fast"
                                                                          : "off";
  t->fuses_only_expressions = !strcmp(mode, "on");
  if (!matches(mode, t->is_clang ? "fast* on" : "fast"))
    t->fp |= FT_FP_NO_FMA;
}

static void choose_floating_point(Toolchain *t, Words flags, const char *macros) {
  const char *flag = last_match(flags, "-ffast-math -Ofast -funsafe-math-optimizations "
                                       "-fassociative-math -fno-associative-math -fno-fast-math "
                                       "-fno-unsafe-math-optimizations -ffp-model=*");
  bool is_fast = defines_all(macros, "__FAST_MATH__");
  bool clang_reorders = matches(flag, "-ffast-math -funsafe-math-optimizations") ||
                        (is_fast && matches(flag, "-Ofast -ffp-model=fast -fassociative-math"));
  bool gcc_reorders =
      defines_all(macros, "__ASSOCIATIVE_MATH__") || (is_fast && !matches(flag, "-fno-*"));
  if (!(t->is_clang ? clang_reorders : gcc_reorders))
    t->fp |= FT_FP_NO_REASSOCIATE;
  if (is_fast && !*last_match(flags, "-fno-reciprocal-math"))
    t->fp |= FT_FP_RECIPROCALS;
  if (!is_fast || !defines_all(macros, "__GLIBC__"))
    t->fp |= FT_FP_EXACT_MATH;
  t->keeps_errno = !defines_all(macros, "__NO_MATH_ERRNO__");
  choose_contraction(t, flags, macros);
}

static const char *find_obstacle(const char *macros) {
  if (!defines_all(macros, "__GNUC__") || defines_all(macros, "__cplusplus") ||
      defines_all(macros, "__NVCOMPILER") || defines_all(macros, "__INTEL_COMPILER"))
    return "the compiler is not GCC or Clang, compiling C";
  if (!defines_all(macros, "__linux__ __LP64__ __ELF__") || defines_all(macros, "__ANDROID__") ||
      (!defines_all(macros, "__x86_64__ __SSE2_MATH__") &&
       !defines_all(macros, "__AARCH64EL__ __ARM_NEON")))
    return "kernels are for Linux on x86-64 with SSE2, or on AArch64 with NEON";
  if (!strstr(macros, "#define __FLT_EVAL_METHOD__ 0\n") &&
      defines_all(macros, "__FLT_EVAL_METHOD__"))
    return "the compiler keeps more precision than the types have";
  if (defines_all(macros, "__SANITIZE_ADDRESS__") || defines_all(macros, "__SANITIZE_THREAD__") ||
      defines_all(macros, "__ARM_FEATURE_BTI_DEFAULT"))
    return "the compiler adds checks that kernels do not make";
  return NULL;
}

Toolchain probe_toolchain(const Build *build, ft_context *ctx) {
  const char *macros = predefined_macros(build);
  Words flags = build->command.flags;
  Toolchain t = {find_obstacle(macros), .is_clang = defines_all(macros, "__clang__")};
  if (t.obstacle)
    return t;
  t.language =
      WITH(flags, has_strict_aliasing(flags) ? "-fstrict-aliasing" : "-fno-strict-aliasing",
           defines_all(macros, "__CHAR_UNSIGNED__") ? "-funsigned-char" : "-fsigned-char",
           defines_all(macros, "_OPENMP") ? "-fopenmp" : "-fno-openmp");
  choose_cpu(&t, ctx, flags, macros);
  choose_floating_point(&t, flags, macros);
  t.is_for_library = defines_all(macros, "__PIC__") && !defines_all(macros, "__PIE__");
  const char *interposition =
      last_match(flags, "-fsemantic-interposition -fno-semantic-interposition");
  t.allows_interposition =
      t.is_for_library && (*interposition ? !matches(interposition, "-fno-*") : !t.is_clang);
  const char *debug = last_match(flags, "-g -g0 -g1 -g2 -g3 -ggdb* -gdwarf* -gline-tables-only");
  t.has_debug_info =
      *debug && !matches(debug, "-g0 -ggdb0") &&
      !*last_match(flags, "-fdebug-prefix-map=* -ffile-prefix-map=*"); // or the paths would show
  t.threads = build->threads ? build->threads : defines_all(macros, "_OPENMP") ? FT_ANY_THREADS : 1;
  return t;
}
