// The bytes of an image: a line that names the format, a checksum of the rest, then fields. A
// number is 8 bytes in the machine's order. A run of bytes is its size, itself and a NUL.
#include "runtime/image.h"
#include "codegen/codegen.h"
#include "support/map.h"
#include "support/text.h"

#include <gnu/libc-version.h>
#include <link.h>
#include <string.h>

static const char format_line[] = "finetile image 1\n";
enum { LINE_SIZE = sizeof format_line - 1, HEADER_SIZE = LINE_SIZE + sizeof(uint64_t) };

Failure failure_copy(Arena *a, Failure failure) {
  const char *text = failure.place.text;
  failure.reason = arena_string(a, failure.reason);
  failure.place.file = arena_string(a, failure.place.file);
  failure.place.text = text ? arena_substring(a, text, strcspn(text, "\n")) : NULL;
  return failure;
}

static size_t padded(size_t size, size_t alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

static Bytes build_id_among(const char *notes, size_t size, size_t alignment) {
  for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= size;) {
    const ElfW(Nhdr) *note = (const void *)(notes + at);
    size_t content = padded(at + sizeof *note + note->n_namesz, alignment);
    if (note->n_type == NT_GNU_BUILD_ID)
      return (Bytes){notes + content, note->n_descsz};
    at = padded(content + note->n_descsz, alignment);
  }
  return (Bytes){0};
}

// Stops at the loaded file that holds this code, with the hash that the linker gave it.
static int find_build_id(struct dl_phdr_info *file, size_t size, void *found) {
  (void)size;
  bool is_ours = false;
  Bytes id = {0};
  for (int i = 0; i < file->dlpi_phnum; i++) {
    const ElfW(Phdr) *segment = &file->dlpi_phdr[i];
    uintptr_t start = file->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && (uintptr_t)format_line - start < segment->p_memsz)
      is_ours = true;
    if (segment->p_type == PT_NOTE && !id.size)
      id = build_id_among((const char *)start, segment->p_memsz, segment->p_align == 8 ? 8 : 4);
  }
  if (is_ours)
    *(Bytes *)found = id;
  return is_ours;
}

const char *image_origin(Arena *a) {
  Bytes id = {0};
  dl_iterate_phdr(find_build_id, &id);
  return format(a, "Finetile %s %016llx, glibc %s, %s", FT_VERSION,
                (unsigned long long)hash_bytes(id.at, id.size), gnu_get_libc_version(),
                llvm_describe(a, target_host(arena_context(a))));
}

static const char *signature_of(Arena *a, Func *f) {
  StringList types = {0};
  EACH (param, f->params)
    PUSH(a, types, ft_type_name(param.var->type));
  return format(a, "%s %s(%s)", ft_type_name(f->result), f->name, join(a, types, ", "));
}

static void put_number(Text *t, uint64_t number) {
  text_add_bytes(t, &number, sizeof number);
}

static void put_bytes(Text *t, Bytes bytes) {
  put_number(t, bytes.size);
  text_add_bytes(t, bytes.at, bytes.size);
  text_add_bytes(t, "", 1);
}

// Up to the first of `stops`. Null is stored as the empty string.
static void put_string(Text *t, const char *string, const char *stops) {
  put_bytes(t, string ? (Bytes){string, strcspn(string, stops)} : (Bytes){""});
}

Bytes image_pack(Arena *a, const Image *image, Func *f) {
  SCRATCH(scratch, arena_context(a));
  Text t = {scratch};
  text_add(&t, format_line);
  put_number(&t, 0);
  put_string(&t, image_origin(scratch), "");
  put_string(&t, signature_of(scratch, f), "");
  put_number(&t, image->fp);
  put_string(&t, image->log, "");
  put_number(&t, image->failures.count);
  EACH (failure, image->failures) {
    put_number(&t, failure.status);
    put_string(&t, failure.reason, "");
    put_string(&t, failure.place.file, "");
    put_number(&t, failure.place.line);
    put_number(&t, failure.place.column);
    put_string(&t, failure.place.text, "\n");
  }
  put_bytes(&t, image->object);
  uint64_t checksum = hash_bytes(t.at + HEADER_SIZE, t.length - HEADER_SIZE);
  memcpy(t.at + LINE_SIZE, &checksum, sizeof checksum);
  return (Bytes){arena_substring(a, t.at, t.length), t.length};
}

// Past the end, it gives zeros and empty strings.
typedef struct {
  Bytes rest;
  bool overran;
} Reader;

static const char *advance(Reader *r, uint64_t size) {
  if ((r->overran |= size > r->rest.size))
    return NULL;
  r->rest = (Bytes){r->rest.at + size, r->rest.size - size};
  return r->rest.at - size;
}

static uint64_t get_number(Reader *r) {
  uint64_t number = 0;
  const char *at = advance(r, sizeof number);
  if (at)
    memcpy(&number, at, sizeof number);
  return number;
}

static Bytes get_bytes(Reader *r) {
  uint64_t size = get_number(r);
  const char *at = advance(r, size), *end = advance(r, 1);
  r->overran |= !end || *end;
  return r->overran ? (Bytes){""} : (Bytes){at, size};
}

static const char *get_string_or_null(Reader *r) {
  Bytes bytes = get_bytes(r);
  return bytes.size ? bytes.at : NULL;
}

static Failure get_failure(Reader *r) {
  Failure failure = {(ft_status)get_number(r)};
  failure.reason = get_bytes(r).at;
  failure.place.file = get_string_or_null(r);
  failure.place.line = (int)get_number(r);
  failure.place.column = (int)get_number(r);
  failure.place.text = get_string_or_null(r);
  return failure;
}

const char *image_unpack(Arena *a, Bytes bytes, Func *f, Image *image) {
  if (bytes.size < HEADER_SIZE || memcmp(bytes.at, format_line, LINE_SIZE) != 0)
    return "it is not an image in this version's format";
  Reader r = {{bytes.at + LINE_SIZE, bytes.size - LINE_SIZE}};
  uint64_t checksum = get_number(&r);
  if (checksum != hash_bytes(r.rest.at, r.rest.size))
    return "it is damaged";
  SCRATCH(scratch, arena_context(a));
  if (strcmp(get_bytes(&r).at, image_origin(scratch)) != 0)
    return "it was made on another machine, or by another build of Finetile";
  const char *signature = get_bytes(&r).at;
  if (strcmp(signature, signature_of(scratch, f)) != 0)
    return format(a, "it holds another kernel, %s", signature);
  *image = (Image){.fp = (unsigned)get_number(&r)};
  image->log = get_bytes(&r).at;
  for (uint64_t left = get_number(&r); left > 0 && !r.overran; left--)
    PUSH(a, image->failures, get_failure(&r));
  image->object = get_bytes(&r);
  return r.overran || r.rest.size ? "it is damaged" : NULL;
}
