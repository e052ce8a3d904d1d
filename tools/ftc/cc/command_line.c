// Reads the command line of GCC or Clang. Whatever is not understood makes it one to simply run.
#include "cc.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum { MAX_RESPONSE_DEPTH = 16 };

static const char with_value[] =
    "-o -x -I -D -U -A -B -include -imacros -isystem -iquote -idirafter -iprefix -iwithprefix "
    "-iwithprefixbefore -isysroot -imultilib -MF -MT -MQ -MJ -L -l -T -u -z -e -rpath -Xlinker "
    "-Xassembler -mllvm -target -specs --param --sysroot --serialize-diagnostics";
static const char for_dependencies[] =
    "-MD -MMD -MP -MG -MF* -MT* -MQ* -MJ* -Wp,-MD,* -Wp,-MMD,* --serialize-diagnostics";
static const char not_for_compiling[] = "-c -v -H -l* -L* -Wl,* -Xlinker -T* -u -z -e -rpath";
static const char known_long_flags[] =
    "--param* --sysroot* --target=* --std=* --gcc-toolchain=* --gcc-install-dir=* --rtlib=* "
    "--unwindlib=* --ld-path=* --pipe --pedantic* --serialize-diagnostics";

static const struct {
  const char *flags, *reason;
} obstacles[] = {
    {"-E -S -M -MM -fsyntax-only -### -emit-* -print-* -dump* -r -", "makes no object to improve"},
    {"-fsanitize* --coverage -coverage -fprofile-* -fcs-profile-* -fauto-profile* -ftest-coverage "
     "-fbranch-probabilities -fcoverage-mapping -p -pg -finstrument-* -fxray-* -fmemory-profile* "
     "-fpatchable-function-entry* -fplugin* -fpass-plugin* -fharden-*",
     "instruments the code"},
    {"-save-temps* -gsplit-dwarf* -fstack-usage -fdump-* -fopt-info* -ftime-trace* -aux-info "
     "-fsave-optimization-record* -fcallgraph-info* -fembed-bitcode* -Wa,-a* -frecord-command-line "
     "-grecord-command-line",
     "describes the object in other outputs"},
    {"-ftrapv -frounding-math -fsignaling-nans -ffp-model=strict -ffp-exception-behavior=* "
     "-fnon-call-exceptions -ffloat-store -fsingle-precision-constant -fno-builtin -fopenacc "
     "-fopenmp-targets* -foffload* -fopenmp=libgomp -fsso-struct* -fno-delete-null-pointer-checks",
     "gives C a meaning that kernels do not follow"},
    {"-ffreestanding -nostdlib -nodefaultlibs -nolibc -mcmodel=* -mno-red-zone -mgeneral-regs-only "
     "-ffixed-* -fcall-* -mabi=* -fsplit-stack -fwhole-program -mindirect-branch* "
     "-mfunction-return* -mretpoline* -mharden-sls* -fzero-call-used-regs* -mstackrealign "
     "-mpreferred-stack-boundary* -mincoming-stack-boundary* -fleading-underscore -arch",
     "sets rules for code that kernels do not keep"},
    {"-Xclang -Xpreprocessor -Wp,-M* -include-pch -fmodules* -fpreprocessed -fdirectives-only "
     "-traditional* -C -CC -P -dD -dM -dI -dN -dU -finput-charset* -fexec-charset* "
     "-fwide-exec-charset* -wrapper -working-directory* -ivfsoverlay -ObjC*",
     "changes how the source is read"}};

static void obstruct(CompilerCommand *c, const char *reason) {
  c->obstacle = c->obstacle ? c->obstacle : reason;
}

// ---- Response files ----

static void add_expanded(CompilerCommand *c, Words *all, const char *word, int depth);

// Words are divided by white space, which quotes and backslashes protect.
static void add_response(CompilerCommand *c, Words *all, char *text, int depth) {
  for (char *in = text; *(in += strspn(in, " \t\r\n\f\v"));) {
    char *word = in, *out = in, quote = 0;
    for (; *in && (quote || !isspace((unsigned char)*in)); in++) {
      if (*in == '\\' && in[1])
        *out++ = *++in;
      else if (quote ? *in == quote : *in == '"' || *in == '\'')
        quote = quote ? 0 : *in;
      else
        *out++ = *in;
    }
    in += *in != '\0';
    *out = '\0';
    add_expanded(c, all, word, depth + 1);
  }
}

static void add_expanded(CompilerCommand *c, Words *all, const char *word, int depth) {
  if (*word != '@') {
    add_word(all, word);
    return;
  }
  char *text = depth < MAX_RESPONSE_DEPTH && !c->obstacle ? read_whole(word + 1, NULL) : NULL;
  c->has_response_file = true;
  if (text)
    add_response(c, all, text, depth);
  else
    obstruct(c, formatted("`%s` cannot be read", word));
}

const char *response_text(Words words) {
  size_t size = 1;
  for (int i = 0; i < words.count; i++)
    size += 2 * strlen(words.at[i]) + 3;
  char *text = allocate(size, 1), *out = text;
  for (int i = 0; i < words.count; i++) {
    *out++ = '"';
    for (const char *in = words.at[i]; *in; in++) {
      if (*in == '"' || *in == '\\')
        *out++ = '\\';
      *out++ = *in;
    }
    *out++ = '"';
    *out++ = '\n';
  }
  return text;
}

// ---- The words ----

static const char *base_name(const char *path) {
  return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static void check_flag(CompilerCommand *c, const char *flag) {
  for (size_t i = 0; i < sizeof obstacles / sizeof *obstacles; i++)
    if (matches(flag, obstacles[i].flags))
      obstruct(c, formatted("`%s` %s", flag, obstacles[i].reason));
  if (matches(flag, "--*") && !matches(flag, known_long_flags))
    obstruct(c, formatted("the flag `%s` is not known", flag));
}

static void add_input(CompilerCommand *c, const char *path, const char *language) {
  const char *extension = strrchr(base_name(path), '.');
  if (access(path, F_OK)) // it may be the value of a flag that is not known
    obstruct(c, formatted("`%s` is no file", path));
  if (!strcmp(language, "none") ? extension && !strcmp(extension, ".c") : !strcmp(language, "c"))
    c->sources[c->source_count++] = (Source){path, c->words.count, language};
  add_word(&c->words, path);
}

static void add_flag(CompilerCommand *c, const char *flag, const char *value) {
  if (matches(flag, for_dependencies))
    return;
  check_flag(c, flag);
  if (matches(flag, "-o*"))
    c->output = value ? value : flag + 2;
  bool is_for_compiling = !matches(flag, not_for_compiling) && !matches(flag, "-o* -x*");
  for (int i = 0; i < (value ? 2 : 1); i++) {
    add_word(&c->words, i ? value : flag);
    if (is_for_compiling)
      add_word(&c->flags, i ? value : flag);
  }
}

static void check_level(CompilerCommand *c) {
  const char *level = last_match(c->flags, "-O*");
  if (!*level || matches(level, "-O0 -Og"))
    obstruct(c, "it is not optimized; -O2 would help");
  else if (matches(level, "-Os -Oz"))
    obstruct(c, formatted("`%s` asks for small code", level));
}

CompilerCommand read_compiler_command(char **words) {
  CompilerCommand c = {0};
  Words all = {0};
  for (; *words; words++) {
    bool follows_launcher = c.given.count && c.given.count == c.compiler.count && **words != '-' &&
                            matches(base_name(words[-1]), "ccache sccache distcc icecc");
    if (!c.given.count || follows_launcher)
      add_word(&c.compiler, *words);
    else
      add_expanded(&c, &all, *words, 0);
    add_word(&c.given, *words);
  }
  add_words(&c.words, c.compiler);
  c.sources = allocate(all.count, sizeof *c.sources);
  const char *language = "none";
  for (int i = 0; i < all.count; i++) {
    const char *word = all.at[i], *value = matches(word, with_value) ? all.at[++i] : NULL;
    if (matches(word, "-x*") && (value || word[2]))
      language = value ? value : word + 2;
    if (*word == '-')
      add_flag(&c, word, value);
    else
      add_input(&c, word, language);
  }
  c.links = !*last_match(c.words, "-c");
  check_level(&c);
  if (c.output && matches(c.output, "- /dev/*") && !matches(c.output, "/dev/shm/*"))
    obstruct(&c, "its output is no file");
  return c;
}

const char *object_path(const CompilerCommand *c, const Source *source) {
  const char *name = base_name(source->path), *dot = strrchr(name, '.');
  return c->output ? c->output : formatted("%.*s.o", (int)(dot ? dot - name : 1 << 16), name);
}
