// Reads a compiler's command line. Only what changes the meaning of the text reaches clang: GCC has
// flags that clang does not know, and others would make it write files.
#include "frontend/dialect.h"
#include "frontend/prelude.h"
#include "support/text.h"

#include <string.h>

// In these lists, a word that ends in `*` stands for all that begin so.

// Each is followed by a value, in the same word or in the next.
static const char passed_with_value[] =
    "-D -U -I -include -imacros -isystem -iquote -idirafter -isysroot --sysroot";
static const char ignored_with_value[] =
    "-o -x -MF -MT -MQ -MJ -L -l -T -u -z -e -B -Xlinker -Xassembler -Xclang -mllvm --param "
    "-aux-info -dumpbase -dumpbase-ext -dumpdir -include-pch";

static const char passed[] =
    "-std=* -ansi -trigraphs -undef -nostdinc -pthread -O -O0 -O1 -O2 -O3 -Os -Oz -Og -Ofast "
    "-fsigned-char -funsigned-char -fno-signed-char -fno-unsigned-char -fshort-enums "
    "-fno-short-enums -fshort-wchar -fno-short-wchar -fpack-struct* -fno-pack-struct "
    "-fms-extensions -fgnu89-inline -fno-gnu89-inline -ffreestanding -ffast-math -fno-fast-math "
    "-ffinite-math-only -fno-finite-math-only -fmath-errno -fno-math-errno -fpic -fPIC -fpie -fPIE "
    "-fno-pic -fno-PIC -fno-pie -fno-PIE -mms-bitfields -mno-ms-bitfields -mlong-double-*";

// After `-m` or `-mno-`. Each has a macro.
static const char x86_features[] =
    "mmx sse sse2 sse3 ssse3 sse4 sse4.1 sse4.2 sse4a avx avx2 avxvnni avxvnniint8 fma fma4 f16c "
    "bmi bmi2 lzcnt popcnt movbe aes vaes pclmul sha gfni crc32 avx512f avx512vl avx512bw avx512dq "
    "avx512cd avx512vnni avx512vbmi avx512vbmi2 avx512bf16 avx512fp16 avx512ifma avx512bitalg "
    "avx512vpopcntdq amx-tile amx-int8 amx-bf16";

static const char refused[] =
    "-m16 -m32 -mx32 -mabi=ms -mabi=ilp32 -mbig-endian -msoft-float -mfpmath=387* -mrtd "
    "-fsingle-precision-constant -frounding-math -fsignaling-nans -funsigned-bitfields "
    "-fno-signed-bitfields -fpcc-struct-return -fsso-struct=big-endian -fexec-charset=* "
    "-fleading-underscore -std=c++* -std=gnu++* -iprefix* -iwithprefix* @*";

// The entry of the list that `word` is, or with `is_prefix` that it begins with: its length, or 0.
static size_t find_in(const char *list, const char *word, bool is_prefix) {
  for (const char *at = list; *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    bool is_open = at[length - 1] == '*';
    if (!strncmp(at, word, length - is_open) && (is_open || is_prefix || !word[length]))
      return length;
    at += length;
  }
  return 0;
}

static bool is_one_of(const char *word, const char *list) {
  return find_in(list, word, false);
}

static void add_define(Arena *a, Dialect *d, const char *define) {
  if (!identifier_length(define))
    fail(arena_context(a), FT_INVALID, "the definition `%s` is not NAME or NAME=VALUE", define);
  PUSH(a, d->defines, define);
  PUSH(a, d->flags, format(a, "-D%s", define));
}

static void add_with_value(Arena *a, Dialect *d, const char *flag, const char *value) {
  if (!strcmp(flag, "-D")) {
    add_define(a, d, value);
    return;
  }
  PUSH(a, d->flags, flag);
  PUSH(a, d->flags, value);
}

static bool is_x86_feature(const char *word) {
  const char *prefix = strncmp(word, "-mno-", strlen("-mno-")) ? "-m" : "-mno-";
  return !strncmp(word, prefix, strlen(prefix)) && is_one_of(word + strlen(prefix), x86_features);
}

static void add_flag(Arena *a, Dialect *d, const char *word) {
  if (is_one_of(word, refused))
    fail(arena_context(a), FT_UNSUPPORTED, "a kernel cannot follow the compiler's flag `%s`", word);
  if (is_one_of(word, passed) || (d->target->arch == FT_ARCH_X86_64 && is_x86_feature(word)))
    PUSH(a, d->flags, word);
  if (is_one_of(word, d->target->arch == FT_ARCH_X86_64 ? "-march=*" : "-march=* -mcpu=*")) {
    d->cpu_flag = word;
    d->is_cpu_named = true;
  }
  // With the flag itself, clang would hide the loops inside nodes of OpenMP's.
  if (is_one_of(word, "-fopenmp -fopenmp=*"))
    add_define(a, d, "_OPENMP=201511");
  d->has_openmp |= is_one_of(word, "-fopenmp -fopenmp=*");
  d->has_no_builtins |= is_one_of(word, "-fno-builtin* -ffreestanding");
  d->is_char_named |= is_one_of(word, "-fsigned-char -funsigned-char -fno-signed-char "
                                      "-fno-unsigned-char");
  if (is_one_of(word, "-fwrapv -fno-strict-overflow -fno-wrapv -fstrict-overflow"))
    d->overflow_wraps = is_one_of(word, "-fwrapv -fno-strict-overflow");
  if (is_one_of(word, "-ffast-math -Ofast -fcx-limited-range -fno-fast-math -fno-cx-limited-range"))
    d->has_limited_range = !is_one_of(word, "-fno-*");
  if (is_one_of(word, "-fstrict-aliasing -fno-strict-aliasing"))
    d->types_may_overlap = is_one_of(word, "-fno-*");
}

// `-Wp,A,B` and `-Xpreprocessor A` hand words to the preprocessor.
static StringList unwrapped_words(Arena *a, const char *const *arguments) {
  StringList words = {0};
  for (; arguments && *arguments; arguments++) {
    if (is_one_of(*arguments, "-Wp,*"))
      for (const char *at = strchr(*arguments, ','); at; at = strchr(at + 1, ','))
        PUSH(a, words, arena_substring(a, at + 1, strcspn(at + 1, ",")));
    else if (!is_one_of(*arguments, "-Xpreprocessor"))
      PUSH(a, words, *arguments);
  }
  return words;
}

static void add_words(Arena *a, Dialect *d, StringList words) {
  for (int i = 0; i < words.count; i++) {
    const char *word = words.at[i];
    size_t length = find_in(passed_with_value, word, true);
    if (is_one_of(word, ignored_with_value)) {
      i++;
    } else if (!length) {
      add_flag(a, d, word);
    } else if (word[length]) {
      bool has_equals = word[1] == '-' && word[length] == '=';
      add_with_value(a, d, arena_substring(a, word, length), word + length + has_equals);
    } else if (i + 1 < words.count) {
      add_with_value(a, d, word, words.at[++i]);
    } else {
      fail(arena_context(a), FT_INVALID, "the compiler's flag `%s` needs a value", word);
    }
  }
}

// The triple that clang's `--target` gives; null if there is none.
static const char *named_triple(StringList words) {
  const char *triple = NULL;
  for (int i = 0; i < words.count; i++) {
    if (is_one_of(words.at[i], "--target=*"))
      triple = strchr(words.at[i], '=') + 1;
    else if (is_one_of(words.at[i], "-target") && i + 1 < words.count)
      triple = words.at[++i];
  }
  return triple;
}

Dialect dialect_of(Arena *a, const ft_source_options *options) {
  StringList words = unwrapped_words(a, options->arguments);
  const char *triple = named_triple(words);
  Dialect d = {target_named(arena_context(a), triple ? triple : options->triple, options->cpu),
               .is_cpu_named = options->cpu && *options->cpu};
  d.cpu_flag =
      format(a, d.target->arch == FT_ARCH_X86_64 ? "-march=%s" : "-mcpu=%s", d.target->cpu);
  for (const char *const *define = options->defines; define && *define; define++)
    add_define(a, &d, *define);
  for (const char *const *dir = options->include_dirs; dir && *dir; dir++)
    add_with_value(a, &d, "-I", *dir);
  add_words(a, &d, words);
  return d;
}

bool names_target_macro(const char *text) {
  static const char macros[] = "__x86_64 __amd64 __aarch64 __ARM_ __MMX__ __SSE __SSSE3__ __AVX "
                               "__FMA __F16C__ __BMI __POPCNT__ __AMX __CHAR_UNSIGNED__";
  for (const char *at = text; (at = strstr(at, "__")); at += identifier_length(at))
    if (find_in(macros, at, true))
      return true;
  return false;
}
