// The prelude stands in for the standard headers, which take several times as long to parse as a
// kernel does. It declares only the names that the text mentions.
#include "frontend/prelude.h"
#include "ast/type.h"
#include "support/map.h"
#include "support/text.h"

#include <string.h>

typedef struct {
  const char *name, *meaning;
} Entry;

static const Entry types[] = {
    {"int8_t", "__INT8_TYPE__"},       {"uint8_t", "__UINT8_TYPE__"},
    {"int16_t", "__INT16_TYPE__"},     {"uint16_t", "__UINT16_TYPE__"},
    {"int32_t", "__INT32_TYPE__"},     {"uint32_t", "__UINT32_TYPE__"},
    {"int64_t", "__INT64_TYPE__"},     {"uint64_t", "__UINT64_TYPE__"},
    {"intptr_t", "__INTPTR_TYPE__"},   {"uintptr_t", "__UINTPTR_TYPE__"},
    {"intmax_t", "__INTMAX_TYPE__"},   {"uintmax_t", "__UINTMAX_TYPE__"},
    {"ptrdiff_t", "__PTRDIFF_TYPE__"}, {"size_t", "__SIZE_TYPE__"},
    {"ssize_t", "__PTRDIFF_TYPE__"},   {"bool", "_Bool"},
};

static const Entry macros[] = {
    {"true", " 1"},
    {"false", " 0"},
    {"NULL", " ((void *)0)"},
    {"assert", "(c) ft_assert(c)"},
    {"INFINITY", " __builtin_inff()"},
    {"NAN", " __builtin_nanf(\"\")"},
    {"HUGE_VAL", " __builtin_inf()"},
    {"HUGE_VALF", " __builtin_inff()"},
    {"isnan", "(x) __builtin_isnan(x)"},
    {"isinf", "(x) __builtin_isinf_sign(x)"},
    {"isfinite", "(x) __builtin_isfinite(x)"},
    {"signbit", "(x) __builtin_signbit(x)"},
    {"M_E", " 2.7182818284590452354"},
    {"M_LOG2E", " 1.4426950408889634074"},
    {"M_LOG10E", " 0.43429448190325182765"},
    {"M_LN2", " 0.69314718055994530942"},
    {"M_LN10", " 2.30258509299404568402"},
    {"M_PI", " 3.14159265358979323846"},
    {"M_PI_2", " 1.57079632679489661923"},
    {"M_PI_4", " 0.78539816339744830962"},
    {"M_1_PI", " 0.31830988618379067154"},
    {"M_2_PI", " 0.63661977236758134308"},
    {"M_2_SQRTPI", " 1.12837916709551257390"},
    {"M_SQRT2", " 1.41421356237309504880"},
    {"M_SQRT1_2", " 0.70710678118654752440"},
    {"FLT_MAX", " __FLT_MAX__"},
    {"FLT_MIN", " __FLT_MIN__"},
    {"FLT_EPSILON", " __FLT_EPSILON__"},
    {"DBL_MAX", " __DBL_MAX__"},
    {"DBL_MIN", " __DBL_MIN__"},
    {"DBL_EPSILON", " __DBL_EPSILON__"},
    {"INT_MAX", " __INT_MAX__"},
    {"INT_MIN", " (-__INT_MAX__ - 1)"},
    {"UINT_MAX", " __UINT32_MAX__"},
    {"LONG_MAX", " __LONG_MAX__"},
    {"LONG_MIN", " (-__LONG_MAX__ - 1)"},
    {"SIZE_MAX", " __SIZE_MAX__"},
    {"INT8_MAX", " 127"},
    {"INT8_MIN", " (-128)"},
    {"UINT8_MAX", " 255"},
    {"INT16_MAX", " 32767"},
    {"INT16_MIN", " (-32768)"},
    {"UINT16_MAX", " 65535"},
    {"INT32_MAX", " __INT32_MAX__"},
    {"INT32_MIN", " (-__INT32_MAX__ - 1)"},
    {"UINT32_MAX", " __UINT32_MAX__"},
    {"INT64_MAX", " __INT64_MAX__"},
    {"INT64_MIN", " (-__INT64_MAX__ - 1)"},
    {"UINT64_MAX", " __UINT64_MAX__"},
    {"INT64_C", "(c) c##L"},
    {"UINT64_C", "(c) c##UL"},
};

typedef struct {
  const char *result, *name, *params;
} Prototype;

// Each `R` is double; and if there is one, the function has a second form in which it is float.
// operators.def lists the rest of <math.h>.
static const Prototype functions[] = {
    {"int", "abs", "int"},
    {"long", "labs", "long"},
    {"long long", "llabs", "long long"},
    {"void *", "memset", "void *, int, unsigned long"},
    {"void *", "memcpy", "void *, const void *, unsigned long"},
    {"void *", "memmove", "void *, const void *, unsigned long"},
    {"void *", "malloc", "unsigned long"},
    {"void *", "calloc", "unsigned long, unsigned long"},
    {"void *", "aligned_alloc", "unsigned long, unsigned long"},
    {"void", "free", "void *"},
    {"void", "abort", "void"},
    {"void", "__assert_fail", "const char *, const char *, unsigned, const char *"},
    {"R", "fabs", "R"},
    {"R", "nearbyint", "R"},
    {"R", "exp10", "R"},
    {"long", "lround", "R"},
    {"long", "lrint", "R"},
    {"long long", "llround", "R"},
    {"long long", "llrint", "R"},
    {"int", "ilogb", "R"},
    {"R", "ldexp", "R, int"},
    {"R", "scalbn", "R, int"},
    {"R", "frexp", "R, int *"},
    {"R", "modf", "R, R *"},
    {"R", "remquo", "R, R, int *"},
};

const char openmp_header[] =
    "#pragma once\n"
    "typedef struct { void *lock; } omp_lock_t;\n"
    "typedef struct { void *lock; } omp_nest_lock_t;\n"
    "typedef enum { omp_sched_static = 1, omp_sched_dynamic, omp_sched_guided, omp_sched_auto }\n"
    "  omp_sched_t;\n"
    "int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void),\n"
    "  omp_get_num_procs(void), omp_get_thread_limit(void), omp_in_parallel(void),\n"
    "  omp_get_dynamic(void), omp_get_nested(void), omp_get_level(void),\n"
    "  omp_get_active_level(void), omp_get_max_active_levels(void);\n"
    "void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int),\n"
    "  omp_set_max_active_levels(int), omp_set_schedule(omp_sched_t, int),\n"
    "  omp_get_schedule(omp_sched_t *, int *);\n"
    "double omp_get_wtime(void), omp_get_wtick(void);\n"
    "void omp_init_lock(omp_lock_t *), omp_destroy_lock(omp_lock_t *),\n"
    "  omp_set_lock(omp_lock_t *), omp_unset_lock(omp_lock_t *),\n"
    "  omp_init_nest_lock(omp_nest_lock_t *), omp_destroy_nest_lock(omp_nest_lock_t *),\n"
    "  omp_set_nest_lock(omp_nest_lock_t *), omp_unset_nest_lock(omp_nest_lock_t *);\n"
    "int omp_test_lock(omp_lock_t *), omp_test_nest_lock(omp_nest_lock_t *);\n";

const char complex_header[] = "#include_next <complex.h>\n"
                              "#ifndef CMPLX\n"
                              "#define CMPLX(x, y) __builtin_complex((double)(x), (double)(y))\n"
                              "#define CMPLXF(x, y) __builtin_complex((float)(x), (float)(y))\n"
                              "#endif\n";

size_t identifier_length(const char *text) {
  return strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
}

bool has_include(const char *text) {
  for (const char *line = text; *line; line += strcspn(line, "\r\n")) {
    line += strspn(line, " \t\r\n");
    if (*line == '#' && !strncmp(line + 1 + strspn(line + 1, " \t"), "include", strlen("include")))
      return true;
  }
  return false;
}

typedef struct {
  Text text;
  Map wanted, refused;
  bool wants_language;
  bool pastes; // with `##`, it can make any name
} Prelude;

static bool is_wanted(const Prelude *p, const char *name) {
  return (p->pastes || map_get_string(&p->wanted, name)) && !map_get_string(&p->refused, name);
}

static void note_words(Arena *a, Prelude *p, const char *text) {
  p->pastes |= strstr(text, "##") != NULL;
  while (*text) {
    size_t length = identifier_length(text);
    char word[32] = "";
    if (length < sizeof word)
      memcpy(word, text, length);
    if (*word && !map_get_string(&p->wanted, word))
      map_put_string(a, &p->wanted, arena_string(a, word), p);
    p->wants_language |=
        !strncmp(word, "ft_", 3) || !strcmp(word, "FT_INSTRUCTION") || !strcmp(word, "assert");
    text += length ? length : 1;
  }
}

static void declare_form(Prelude *p, Prototype f, const char *suffix, const char *real) {
  Arena *a = p->text.arena;
  const char *name = format(a, "%s%s", f.name, suffix);
  if (!is_wanted(p, name))
    return;
  for (const char *c = format(a, "%s %s(%s);\n", f.result, name, f.params); *c; c++)
    text_add_bytes(&p->text, *c == 'R' ? real : c, *c == 'R' ? strlen(real) : 1);
}

static void declare_function(Prelude *p, Prototype f) {
  declare_form(p, f, "", "double");
  if (strchr(f.params, 'R'))
    declare_form(p, f, "f", "float");
}

const char *prelude_for(Arena *a, StringList texts, StringList without) {
  if (has_include(texts.at[0]))
    return "";
  Prelude p = {{a}};
  EACH (text, texts)
    note_words(a, &p, text);
  EACH (name, without)
    map_put_string(a, &p.refused, name, name);

  if (p.wants_language || p.pastes)
    text_add(&p.text, "#include <ft/language.h>\n");
  for (int i = 0; i < COUNT_OF(types); i++)
    if (is_wanted(&p, types[i].name))
      text_printf(&p.text, "typedef %s %s;\n", types[i].meaning, types[i].name);
  for (int i = 0; i < COUNT_OF(macros); i++)
    if (is_wanted(&p, macros[i].name))
      text_printf(&p.text, "#ifndef %s\n#define %s%s\n#endif\n", macros[i].name, macros[i].name,
                  macros[i].meaning);
  for (int i = 0; i < COUNT_OF(functions); i++)
    declare_function(&p, functions[i]);
  for (Op op = FT_OP_NONE + 1; ft_op_name(op); op++) {
    static const char *const params[] = {"R", "R, R", "R, R, R"};
    const OpInfo *info = op_info(op);
    if (info->op_class == CLASS_MATH || info->op_class == CLASS_EXACT_MATH)
      declare_function(&p, (Prototype){"R", info->spelling, params[info->arity - 1]});
  }
  return text_string(&p.text);
}
