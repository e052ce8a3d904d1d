// The caches, the cores and the CPU quota, from Linux's files. Where a file is missing, what the
// target already says stays.
#include "support/error.h"
#include "support/number.h"
#include "target/target.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 1024 };
#define FIRST_CPU "%s/sys/devices/system/cpu/cpu0"

// The file's first line, or "".
PRINTF(2, 3) static const char *first_line(char line[static LINE], const char *name, ...) {
  char path[2 * LINE];
  va_list args;
  va_start(args, name);
  vsnprintf(path, sizeof path, name, args);
  va_end(args);
  FILE *file = fopen(path, "re");
  if (!file || !fgets(line, LINE, file))
    *line = 0;
  if (file)
    fclose(file);
  return line;
}

static int64_t number(const char *text) {
  return strtoll(text, NULL, 10);
}

// Of a list such as "0-3,8".
static int cpu_count(const char *list) {
  int64_t count = 0;
  for (char *end; *list >= '0' && *list <= '9'; list = end + (*end == ',')) {
    int64_t first = strtoll(list, &end, 10);
    count += *end == '-' ? strtoll(end + 1, &end, 10) - first + 1 : 1;
  }
  return (int)min64(count, FT_MAX_THREADS);
}

static void read_caches(ft_target *t, const char *root) {
  int64_t *sizes[] = {&t->l1_bytes, &t->l2_bytes, &t->l3_bytes};
  char line[LINE];
  for (int i = 0; *first_line(line, FIRST_CPU "/cache/index%d/level", root, i); i++) {
    int64_t level = number(line);
    if (level < 1 || level > 3 ||
        *first_line(line, FIRST_CPU "/cache/index%d/type", root, i) == 'I')
      continue;
    if (number(first_line(line, FIRST_CPU "/cache/index%d/size", root, i)) > 0)
      *sizes[level - 1] = number(line) << 10;
    if (level == 1 &&
        number(first_line(line, FIRST_CPU "/cache/index%d/coherency_line_size", root, i)) > 0)
      t->cache_line = number(line);
    if (level == 3)
      t->l3_cores =
          cpu_count(first_line(line, FIRST_CPU "/cache/index%d/shared_cpu_list", root, i));
  }
}

static int64_t within_quota(int64_t cpus, int64_t quota, int64_t period) {
  return quota > 0 && period > 0 ? min64(cpus, ceil_div(quota, period)) : cpus;
}

// The tightest quota of the process's control group and those above it, in either version.
static int apply_quotas(const char *root, int64_t cpus) {
  char group[LINE], line[LINE];
  if (strncmp(first_line(group, "%s/proc/self/cgroup", root), "0::", 3) != 0)
    strcpy(group, "0::");
  for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
    *end = 0;
    const char *period =
        strchr(first_line(line, "%s/sys/fs/cgroup%s/cpu.max", root, group + 3), ' ');
    cpus = within_quota(cpus, number(line), period ? number(period) : 0);
  }
  int64_t quota = number(first_line(line, "%s/sys/fs/cgroup/cpu/cpu.cfs_quota_us", root));
  return (int)within_quota(
      cpus, quota, number(first_line(line, "%s/sys/fs/cgroup/cpu/cpu.cfs_period_us", root)));
}

void target_read_system(ft_target *t, const char *root, int cpus) {
  char line[LINE];
  read_caches(t, root);
  t->cores = apply_quotas(root, cpus);
  t->cores_are_guessed = false;
  // Threads go to cores of their own first, so only those beyond the machine's cores have siblings.
  int siblings = cpu_count(first_line(line, FIRST_CPU "/topology/thread_siblings_list", root));
  int online = cpu_count(first_line(line, "%s/sys/devices/system/cpu/online", root));
  t->threads_per_core = siblings > 1 && t->cores * siblings > online ? siblings : 1;
}
