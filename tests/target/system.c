// The host's description, from made-up copies of Linux's files.
#include "harness/check.h"
#include "target/cpus.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define CPU "sys/devices/system/cpu/"

static char root[] = "/tmp/finetile-system-XXXXXX";

static void make_root(void) {
  cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status, (void)kind, (void)place;
  return remove(path);
}

static void remove_root(void) {
  nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

TestSuite(system, .init = make_root, .fini = remove_root);

static void put(const char *name, const char *text) {
  char path[256];
  snprintf(path, sizeof path, "%s/%s", root, name);
  for (char *slash = path + sizeof root; (slash = strchr(slash, '/')); *slash++ = '/') {
    *slash = 0;
    mkdir(path, 0700);
  }
  FILE *file = fopen(path, "w");
  cr_assert(file);
  fputs(text, file);
  fclose(file);
}

static ft_target described(int cpus) {
  ft_target t = target_of_family(cpu_family_of("znver3"), "native");
  target_read_system(&t, root, cpus);
  return t;
}

Test(system, without_files_the_family_serves) {
  ft_target t = described(6);
  cr_expect(t.cores == 6 && t.threads_per_core == 1 && !t.l3_cores && t.l2_bytes == 512 << 10);
  cr_expect(!t.cores_are_guessed);
}

Test(system, siblings_and_shared_caches) {
  put(CPU "online", "0-63\n");
  put(CPU "cpu0/topology/thread_siblings_list", "0,32\n");
  put(CPU "cpu0/cache/index0/level", "3\n");
  put(CPU "cpu0/cache/index0/type", "Unified\n");
  put(CPU "cpu0/cache/index0/size", "32768K\n");
  put(CPU "cpu0/cache/index0/shared_cpu_list", "0-7,32-39\n");
  ft_target t = described(64);
  cr_expect(t.cores == 64 && t.threads_per_core == 2 && t.l3_cores == 16 && t.l3_bytes == 32 << 20);
  cr_expect_eq(described(8).threads_per_core, 1);
}

Test(system, the_tightest_quota_counts) {
  put("proc/self/cgroup", "0::/jobs/one\n");
  put("sys/fs/cgroup/jobs/one/cpu.max", "max 100000\n");
  cr_expect_eq(described(64).cores, 64);
  put("sys/fs/cgroup/jobs/cpu.max", "250000 100000\n");
  cr_expect_eq(described(64).cores, 3);
  cr_expect_eq(described(2).cores, 2);
  put("sys/fs/cgroup/cpu.max", "50000 100000\n");
  cr_expect_eq(described(64).cores, 1);
}

Test(system, quotas_of_the_first_version) {
  put("proc/self/cgroup", "4:cpu,cpuacct:/\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  cr_expect_eq(described(64).cores, 64);
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
  cr_expect_eq(described(64).cores, 4);
}
