// An entry's file holds its whole key, a NUL, and the content; its name is only a hash. Processes
// need no lock: a file is renamed into place, and a reader that loses a race just compiles. A
// file's time is that of its last use.
#include "runtime/disk_cache.h"
#include "support/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A temporary file that is older than this was left by a writer that died.
enum { ABANDONED_SECONDS = 3600 };

static Bytes try_to_read(Arena *a, const char *path, size_t limit) {
  GUARD(arena_context(a), (Bytes){0});
  return file_read(a, path, limit);
}

static bool try_to_write(ft_context *ctx, const char *path, const Text *content) {
  GUARD(ctx, false);
  file_write(ctx, path, content->at, content->length);
  return true;
}

// The cache only saves time, so a failure in it is forgotten, unless memory ran out.
static void forget_failure(ft_context *ctx) {
  if (ft_error_status(ctx) == FT_NO_MEMORY)
    fail_again(ctx);
  ft_error_clear(ctx);
}

Bytes disk_cache_read(Arena *a, CacheEntry entry) {
  struct stat file;
  size_t key_size = strlen(entry.key) + 1;
  if (stat(entry.path, &file) != 0 || !S_ISREG(file.st_mode) ||
      (uint64_t)file.st_size > entry.limit)
    return (Bytes){0};
  SCRATCH(scratch, arena_context(a));
  Bytes bytes = try_to_read(scratch, entry.path, entry.limit);
  if (!bytes.at)
    forget_failure(arena_context(a));
  if (!bytes.at || bytes.size < key_size || memcmp(bytes.at, entry.key, key_size) != 0)
    return (Bytes){0};
  utimensat(AT_FDCWD, entry.path, NULL, 0);
  size_t size = bytes.size - key_size;
  return (Bytes){arena_substring(a, bytes.at + key_size, size), size};
}

// What is cached gets run, so a new folder is for its owner alone.
static void make_folders(Arena *a, const char *folder) {
  char *path = arena_string(a, folder);
  for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    mkdir(path, 0700);
    *slash = '/';
  }
  mkdir(path, 0700);
}

typedef struct {
  const char *path;
  uint64_t size;
  struct timespec used;
} StoredFile;
typedef LIST(StoredFile) StoredFileList;

// What follows "0123456789abcdef.ftk" in the name, or null for a file that is not ours.
static const char *after_entry_name(const char *name) {
  bool is_ours = strspn(name, "0123456789abcdef") == 16 && strncmp(name + 16, ".ftk", 4) == 0;
  return is_ours ? name + 20 : NULL;
}

static void close_folder(void *folder) {
  closedir(folder);
}

// Removes abandoned temporary files on the way.
static StoredFileList list_entries(Arena *a, const char *path) {
  StoredFileList files = {0};
  DIR *folder = opendir(path);
  if (!folder)
    return files;
  arena_defer(a, close_folder, folder);
  for (struct dirent *item; (item = readdir(folder));) {
    const char *rest = after_entry_name(item->d_name);
    struct stat file;
    if (!rest || fstatat(dirfd(folder), item->d_name, &file, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    if (!*rest)
      PUSH(a, files,
           (StoredFile){format(a, "%s/%s", path, item->d_name), file.st_size, file.st_mtim});
    else if (strcmp(rest + strspn(rest, ".0123456789"), "tmp") == 0 &&
             time(NULL) - file.st_mtime > ABANDONED_SECONDS)
      unlinkat(dirfd(folder), item->d_name, 0);
  }
  return files;
}

static int by_last_use(const void *first, const void *second) {
  struct timespec x = ((const StoredFile *)first)->used, y = ((const StoredFile *)second)->used;
  if (x.tv_sec != y.tv_sec)
    return x.tv_sec < y.tv_sec ? -1 : 1;
  return (x.tv_nsec > y.tv_nsec) - (x.tv_nsec < y.tv_nsec);
}

static void evict(Arena *a, CacheEntry newest) {
  StoredFileList files = list_entries(a, newest.folder);
  uint64_t total = 0;
  EACH (file, files)
    total += file.size;
  if (total <= newest.limit)
    return;
  qsort(files.at, files.count, sizeof *files.at, by_last_use);
  EACH (file, files) {
    if (total > newest.limit && strcmp(file.path, newest.path) != 0) {
      unlink(file.path);
      total -= file.size;
    }
  }
}

void disk_cache_write(Arena *a, CacheEntry entry, Bytes content) {
  ft_context *ctx = arena_context(a);
  Text file = {a};
  text_add_bytes(&file, entry.key, strlen(entry.key) + 1);
  text_add_bytes(&file, content.at, content.size);
  make_folders(a, entry.folder);
  unlink(entry.path); // so that whatever had this name is replaced, not written through
  if (file.length <= entry.limit && !try_to_write(ctx, entry.path, &file)) {
    warn_at(ctx, (Place){entry.path}, "the kernel is not cached: %s", ft_error_reason(ctx));
    forget_failure(ctx);
  }
  evict(a, entry);
}
