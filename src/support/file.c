#include "support/file.h"
#include "support/text.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static _Noreturn void fail_on(ft_context *ctx, const char *verb, const char *path, int number) {
  fail_at(ctx, FT_IO, (Place){path}, "cannot %s this file: %s", verb, strerror(number));
}

const char *file_beside_library(Arena *a, const char *name) {
  Dl_info library;
  char path[PATH_MAX];
  if (!dladdr(file_beside_library, &library) || !realpath(library.dli_fname, path))
    return NULL;
  const char *file = format(a, "%s/%s", dirname(path), name);
  return access(file, R_OK) == 0 ? file : NULL;
}

static void close_file(void *file) {
  fclose(file);
}

Bytes file_read(Arena *a, const char *path, size_t limit) {
  ft_context *ctx = arena_context(a);
  SCRATCH(scratch, ctx);
  FILE *file = fopen(path, "rbe");
  if (!file)
    fail_on(ctx, "read", path, errno);
  arena_defer(scratch, close_file, file);

  Text t = {scratch};
  char block[1 << 14];
  for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;) {
    if (t.length + size > limit)
      fail_at(ctx, FT_LIMIT, (Place){path}, "the file is larger than the limit of %zu bytes",
              limit);
    text_add_bytes(&t, block, size);
  }
  if (ferror(file))
    fail_on(ctx, "read", path, errno);
  return (Bytes){arena_substring(a, t.at, t.length), t.length};
}

const char *skip_byte_order_mark(const char *text) {
  return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

const char *file_read_text(Arena *a, const char *path, size_t limit) {
  Bytes bytes = file_read(a, path, limit);
  if (strlen(bytes.at) != bytes.size)
    fail_at(arena_context(a), FT_INVALID, (Place){path},
            "the file holds a NUL byte, so it is binary or UTF-16; save it as UTF-8 text");
  return skip_byte_order_mark(bytes.at);
}

// Returns 0 or the error number, as do the functions that follow.
static int write_all(int descriptor, const char *bytes, size_t size) {
  while (size) {
    ssize_t written = write(descriptor, bytes, size);
    if (written >= 0) {
      bytes += written;
      size -= (size_t)written;
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

static int write_and_close(int descriptor, const char *bytes, size_t size) {
  int number = write_all(descriptor, bytes, size);
  return close(descriptor) != 0 && !number ? errno : number;
}

// A file in the folder of `path` that holds the bytes and has no name, so that nothing is left if
// the process dies. It is -1 after any failure, as where the file system has no such files.
static int write_nameless(const char *path, const struct stat *old, const void *bytes,
                          size_t size) {
  char folder[PATH_MAX];
  snprintf(folder, sizeof folder, "%s", path);
  int descriptor = open(dirname(folder), O_WRONLY | O_TMPFILE | O_CLOEXEC, 0666);
  if (descriptor >= 0 && old)
    fchmod(descriptor, old->st_mode & 0777);
  if (descriptor < 0 || !write_all(descriptor, bytes, size))
    return descriptor;
  close(descriptor);
  return -1;
}

static bool give_name(int nameless, const char *path) {
  char link[32];
  snprintf(link, sizeof link, "/proc/self/fd/%d", nameless);
  return nameless >= 0 && linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static int write_named(const char *path, const struct stat *old, const void *bytes, size_t size) {
  int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0)
    return errno;
  if (old)
    fchmod(descriptor, old->st_mode & 0777);
  return write_and_close(descriptor, bytes, size);
}

// Signals wait for as long as the temporary name exists.
static int replace(const char *path, const struct stat *old, const void *bytes, size_t size) {
  char temporary[PATH_MAX + 64];
  snprintf(temporary, sizeof temporary, "%s.%d.tmp", path, (int)gettid());
  int nameless = write_nameless(path, old, bytes, size);
  sigset_t all, usual;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &usual);
  unlink(temporary);
  int number = give_name(nameless, temporary) ? 0 : write_named(temporary, old, bytes, size);
  if (!number && rename(temporary, path) != 0)
    number = errno;
  if (number)
    unlink(temporary);
  pthread_sigmask(SIG_SETMASK, &usual, NULL);
  if (nameless >= 0)
    close(nameless);
  return number;
}

static int write_anywhere(const char *path, const void *bytes, size_t size) {
  struct stat old;
  if (stat(path, &old) != 0)
    return replace(path, NULL, bytes, size);
  // /dev/stdout may lead to a file that the shell holds open, and that a rename would pull away.
  struct stat output;
  if (fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == old.st_dev &&
      output.st_ino == old.st_ino)
    return write_and_close(dup(STDOUT_FILENO), bytes, size);
  if (!S_ISREG(old.st_mode)) {
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);
    return descriptor < 0 ? errno : write_and_close(descriptor, bytes, size);
  }
  char real[PATH_MAX];
  return access(path, W_OK) == 0 && realpath(path, real) ? replace(real, &old, bytes, size) : errno;
}

void file_write(ft_context *ctx, const char *path, const void *bytes, size_t size) {
  int number = write_anywhere(path, bytes, size);
  if (number)
    fail_on(ctx, "write", path, number);
}

ft_status ft_write_file(ft_context *ctx, const char *path, const void *bytes, size_t size) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, ft_error_status(ctx));
  REQUIRE(ctx, path);
  if (size)
    REQUIRE(ctx, bytes);
  file_write(ctx, path, bytes, size);
  return FT_OK;
}
