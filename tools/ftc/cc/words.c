// Lists of a command's words, and whole files.
#include "cc.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void add_word(Words *words, const char *word) {
  if (words->count + 1 >= words->capacity) {
    const char **old = words->at;
    words->capacity = 2 * words->count + 16;
    words->at = allocate(words->capacity, sizeof *old);
    if (words->count)
      memcpy(words->at, old, words->count * sizeof *old);
  }
  words->at[words->count++] = word;
}

void add_words(Words *words, Words more) {
  for (int i = 0; i < more.count; i++)
    add_word(words, more.at[i]);
}

Words words_with(Words words, const char *const *more) {
  Words all = {0};
  add_words(&all, words);
  for (; *more; more++)
    add_word(&all, *more);
  return all;
}

bool matches(const char *word, const char *patterns) {
  for (const char *at = patterns; *at; at += strspn(at, " ")) {
    size_t length = strcspn(at, " ");
    bool is_open = at[length - 1] == '*';
    if (!strncmp(at, word, length - is_open) && (is_open || !word[length]))
      return true;
    at += length;
  }
  return false;
}

const char *last_match(Words words, const char *patterns) {
  for (int i = words.count - 1; i >= 0; i--)
    if (matches(words.at[i], patterns))
      return words.at[i];
  return "";
}

char *read_whole(const char *path, size_t *size) {
  struct stat status;
  FILE *file = stat(path, &status) || !S_ISREG(status.st_mode) ? NULL : fopen(path, "rbe");
  if (!file)
    return NULL;
  char *bytes = allocate(status.st_size + 1, 1);
  size_t count = fread(bytes, 1, status.st_size, file);
  fclose(file);
  if (size)
    *size = count;
  return count == (size_t)status.st_size ? bytes : NULL;
}

bool write_whole(const char *path, const void *bytes, size_t size) {
  FILE *file = fopen(path, "wbe");
  if (!file)
    return false;
  bool is_written = fwrite(bytes, 1, size, file) == size;
  return !fclose(file) && is_written;
}

bool append_line(const char *path, const char *text) {
  const char *line = formatted("%s\n", text);
  int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, DEFFILEMODE);
  if (file < 0)
    return false;
  bool is_written = write(file, line, strlen(line)) == (ssize_t)strlen(line);
  return !close(file) && is_written;
}
