#include "suite/case.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void read_heading(Case *c, const char *path) {
  snprintf(c->path, sizeof c->path, "%s", path);
  sscanf(strrchr(path, '/') ? strrchr(path, '/') + 1 : path, "%63[^.]", c->name);
  FILE *file = fopen(path, "r");
  bench_require(file, path);
  char line[1024];
  while (fgets(line, sizeof line, file))
    if (sscanf(line, "// bench: %31s %511[^\n]", c->group, c->settings) > 0)
      break;
  fclose(file);
  bench_require(*c->group, "a kernel has no `// bench:` line");
}

int case_paths(const char *const *words, int word_count, char paths[][512]) {
  char pattern[512];
  snprintf(pattern, sizeof pattern, "%s/bench/suite/*/*.c", bench_source_dir);
  glob_t found;
  bench_require(glob(pattern, 0, NULL, &found) == 0, "the suite's kernels are missing");
  int count = 0;
  for (size_t i = 0; i < found.gl_pathc && count < MAX_CASES; i++) {
    Case c = {0};
    read_heading(&c, found.gl_pathv[i]);
    bool wanted = !word_count;
    for (int w = 0; w < word_count; w++)
      wanted |= strcmp(words[w], c.name) == 0 || strcmp(words[w], c.group) == 0;
    if (wanted)
      snprintf(paths[count++], sizeof *paths, "%s", c.path);
  }
  globfree(&found);
  return count;
}

static int param_named(const Case *c, const char *name) {
  for (int i = 0; i < c->count; i++)
    if (strcmp(ft_program_param_name(c->program, i), name) == 0)
      return i;
  bench_require(false, name);
  return -1;
}

static void make_dominant(ft_type type, void *data, size_t count) {
  size_t n = 1;
  while (n * n < count)
    n++;
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < n; j++) {
      double value = i == j ? (double)n : (double)((i * j + i + j) % 17) / 17 - 0.5;
      ft_value_store(type, (char *)data + (i * n + j) * ft_type_size(type), (ft_value){.f = value});
    }
}

static void shape_array(Case *c, int param, const char *how) {
  ft_type type = ft_program_param_type(c->program, param);
  size_t count = c->bytes[param] / ft_type_size(type);
  if (strcmp(how, "dominant") == 0) {
    make_dominant(type, c->args[param].p, count);
    return;
  }
  bench_require(type == FT_I32 && strchr(how, ':'), how);
  int *cells = c->args[param].p;
  int64_t limit = c->args[param_named(c, strchr(how, ':') + 1)].i;
  uint64_t state = 1;
  for (size_t i = 0; i < count; i++) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    double unit = (double)(state >> 11) * 0x1p-53;
    // Rows have from none to twice the mean number of entries.
    double row = i == 0 || i + 1 == count ? (double)i : (double)i + unit - 0.5;
    cells[i] = (int)((double)limit * (*how == 'b' ? unit : row / (double)(count - 1)));
  }
}

// Sizes and lengths come before the arrays are made, and the other settings after.
static void apply_settings(Case *c, bool arrays_exist) {
  char name[64], value[64];
  int length;
  for (const char *at = c->settings; sscanf(at, " %63[^=]=%63s%n", name, value, &length) == 2;
       at += length) {
    bool is_size = *value >= '0' && *value <= '9';
    if (arrays_exist && !is_size && *value != '[')
      shape_array(c, param_named(c, name), value);
    if (arrays_exist)
      continue;
    if (*value == '[')
      ft_call_set(c->call, name, ft_arg_length(strtoll(value + 1, NULL, 10)));
    if (is_size) {
      long long size = strtoll(value, NULL, 10);
      if (c->scale != 1 && size >= 32)
        size = (long long)((double)size * c->scale / 4) * 4;
      ft_call_set(c->call, name,
                  ft_arg_int(c->cap && size > c->cap ? c->cap += c->cap_step : size));
      snprintf(c->sizes + strlen(c->sizes), sizeof c->sizes - strlen(c->sizes), "%.63s=%lld ", name,
               size);
    }
  }
}

static void open_sized(Case *c, const char *path, double scale, int cap, int step) {
  *c = (Case){.scale = scale, .cap = cap, .cap_step = step, .ctx = ft_context_new()};
  read_heading(c, path);
  c->program = ft_parse_file(c->ctx, path, NULL);
  bench_require(c->program, ft_error_message(c->ctx));
  c->call = ft_call_new(c->program);
  c->count = ft_program_param_count(c->program);
  apply_settings(c, false);
  bench_require(ft_call_generate(c->call, NULL) == FT_OK,
                ft_error_message(ft_call_context(c->call)));
  for (int i = 0; i < c->count; i++) {
    const DLTensor *tensor = ft_call_tensor(c->call, i);
    c->args[i] = ft_call_value(c->call, i);
    c->bytes[i] = tensor ? tensor->dtype.bits / 8 : 0;
    for (int d = 0; tensor && d < tensor->ndim; d++)
      c->bytes[i] *= tensor->shape[d];
  }
  apply_settings(c, true);
  for (int i = 0; i < c->count; i++)
    if (c->bytes[i] && ft_program_param_is_written(c->program, i))
      c->initial[i] = memcpy(malloc(c->bytes[i]), c->args[i].p, c->bytes[i]);
}

void case_open(Case *c, const char *path) {
  open_sized(c, path, 1, 0, 0);
}

void case_open_scaled(Case *c, const char *path, double scale) {
  open_sized(c, path, scale, 0, 0);
}

void case_open_capped(Case *c, const char *path, int cap, int step) {
  open_sized(c, path, 1, cap, step);
}

void case_close(Case *c) {
  for (int i = 0; i < c->count; i++)
    free(c->initial[i]);
  ft_call_free(c->call);
  ft_context_free(c->ctx);
}

void case_restore(Case *c, bool all) {
  for (int i = 0; i < c->count; i++)
    if (c->initial[i] && (all || ft_program_param_is_read(c->program, i)))
      memcpy(c->args[i].p, c->initial[i], c->bytes[i]);
}

double case_sample(Case *c, Job job, double duration) {
  double seconds = 0, first = 0;
  int runs = -1;
  do {
    case_restore(c, false);
    double start = bench_now();
    job.run(job.data);
    *(++runs ? &seconds : &first) += bench_now() - start;
    // The first run warms the caches and wakes the threads, unless it is too long to repeat.
    if (!runs && first > 0.2)
      return first;
  } while (seconds < duration);
  return seconds / runs;
}

typedef struct {
  Case *c;
  ft_kernel *kernel;
} KernelJob;

static void run_kernel(void *data) {
  KernelJob *job = data;
  ft_outcome outcome;
  bench_require(ft_kernel_call(job->kernel, job->c->args, &outcome) == FT_OK, "a call failed");
  bench_require(!outcome.used_fallback, "a kernel ran its unscheduled loops");
}

double case_sample_kernel(Case *c, ft_kernel *kernel, double duration) {
  return case_sample(c, (Job){run_kernel, &(KernelJob){c, kernel}}, duration);
}

static void schedule(ft_schedule *s, void *options) {
  ft_auto_schedule(s, options);
}

ft_kernel *case_compile(Case *c, int threads) {
  ft_auto_options options = {c->sizes, threads};
  ft_kernel *kernel = ft_compile(c->program, &(ft_options){.schedule = schedule, .user = &options});
  bench_require(kernel, ft_error_message(c->ctx));
  return kernel;
}
