// How the time and memory of compiling grow with the kernel. Each shape is compiled to an object at
// one size and at ten times that, with and without the auto-scheduler, each in a new process.
#include "common/bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_GROWTH = 15 };

// In `repeated`, # stands for the number of the repeat, @ for the one before, and $ for their
// count.
typedef struct {
  const char *name;
  int count;
  const char *head, *repeated, *tail;
} Shape;

#define EACH_I "for (int i = 0; i < n; i++) "
#define EACH_J "for (int j = 0; j < n; j++) "

static const Shape shapes[] = {
    {"statements", 32, EACH_I "{", "b[i * $ + @] = a[i * $ + # * 7 % $] * c[#] + a[i * $ + @];",
     "}"},
    {"rows", 32, EACH_I "{", "b[# * n + i] += a[# * 7 % $ * n + i] * #;", "}"},
    {"branches", 32, EACH_I "{", "if (a[i + #] > #) b[i] += a[i] * #;", "}"},
    {"scalars", 50, EACH_I "{ float t0 = a[i];", "float t# = t@ * c[#] + t0;", "b[i] = t$; }"},
    {"temporaries", 50, "const float *t0 = a;",
     "float t#[n];" EACH_I "t#[i] = t@[i] * a[#] + c[i];", EACH_I "b[i] = t$[i];"},
    {"sums", 30, "", "{ float s = 0;" EACH_I "s += a[i + #] * a[i]; b[#] = s; }", ""},
    {"stencils", 15, "",
     EACH_I EACH_J "b[i * n + j] = c[i * n + n + j] + c[i * n + j + 1] * #;" EACH_I EACH_J
                   "c[i * n + j] = b[i * n + n + j] - b[i * n + j];",
     ""},
    {"products", 3, "",
     EACH_I EACH_J "for (int p = 0; p < n; p++) b[i * n + j] += # * a[i * n + p] * c[p * n + j];",
     ""}};

static void write_part(FILE *text, const char *part, int number, int count) {
  for (; *part; part++)
    if (strchr("#@$", *part))
      fprintf(text, "%d", *part == '$' ? count : number - (*part == '@'));
    else
      fputc(*part, text);
  fputc('\n', text);
}

static void compile(const Shape *shape, int count, bool is_automatic) {
  char *source;
  size_t size;
  FILE *text = open_memstream(&source, &size);
  fputs("void kernel(int n, const float *a, float *b, float *c) {", text);
  write_part(text, shape->head, 0, count);
  for (int number = 1; number <= count; number++)
    write_part(text, shape->repeated, number, count);
  write_part(text, shape->tail, 0, count);
  fputs("}", text);
  fclose(text);
  ft_context *ctx = ft_context_new();
  ft_options options = {.script = is_automatic ? "auto_schedule(sizes=\"n=2048\")" : NULL};
  bench_require(ft_emit(ft_parse(ctx, source, NULL), FT_EMIT_OBJECT, &options),
                ft_error_message(ctx));
}

typedef struct {
  double seconds, mib; // of the processor, and at the most
} Usage;

static Usage measure(const Shape *shape, int count, bool is_automatic) {
  fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    compile(shape, count, is_automatic);
    _exit(0);
  }
  int status;
  struct rusage used;
  bench_require(child > 0 && wait4(child, &status, 0, &used) > 0 && status == 0,
                "a kernel did not compile");
  return (Usage){(double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
                     1e-6 * (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec),
                 (double)used.ru_maxrss / 1024};
}

// usage: scaling [SHAPE [COUNT]]
int main(int argc, char **argv) {
  printf("%-12s %-6s %6s %15s %7s %13s %7s\n", "shape", "plan", "count", "seconds", "growth", "MiB",
         "growth");
  for (const Shape *shape = shapes; shape < shapes + sizeof shapes / sizeof *shapes; shape++) {
    int count = argc > 2 ? atoi(argv[2]) : shape->count;
    for (int automatic = 0; automatic < 2 && (argc < 2 || !strcmp(argv[1], shape->name));
         automatic++) {
      Usage few = measure(shape, count, automatic), many = measure(shape, 10 * count, automatic);
      double time = many.seconds / few.seconds, memory = many.mib / few.mib;
      printf("%-12s %-6s %6d %7.2f %7.2f %7.1f %6.0f %6.0f %7.1f  %s\n", shape->name,
             automatic ? "auto" : "none", count, few.seconds, many.seconds, time, few.mib, many.mib,
             memory, bench_verdict(time <= MOST_GROWTH && memory <= MOST_GROWTH));
    }
  }
  return 0;
}
