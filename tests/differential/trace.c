// Runs gcc's code. It is compiled to call the functions here before each access and each basic
// block, and to trap on undefined arithmetic. Whatever is not valid C ends the call.
#include "call.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { MAX_BLOCKS = 64, STACK_BYTES = 1 << 23, MARGIN = 1 << 12 };
// So far that no subscript of 32 bits strays from one array into the next. Nor does one that has
// wrapped and is then multiplied by a size, since that is near a multiple of 2^32.
static const size_t window_distance = ((size_t)1 << 36) + ((size_t)1 << 26);

static struct {
  char *windows; // one for each buffer, and last the heap
  char *stack_top;
  long blocks_left;
  sigjmp_buf undefined;
  struct {
    char *start, *end;
  } allocated[MAX_BLOCKS];
  int allocated_count;
  uintptr_t static_page; // the last that was found to be in a loaded file
} run;

static _Noreturn void discard(void) {
  siglongjmp(run.undefined, 1);
}

static void on_signal(int number) {
  (void)number;
  discard();
}

char *reference_origin(int index) {
  return run.windows + (size_t)index * window_distance + WINDOW_BYTES / 2;
}

static bool is_allocated(const char *at, size_t size) {
  for (int i = 0; i < run.allocated_count; i++)
    if (at >= run.allocated[i].start && at + size <= run.allocated[i].end)
      return true;
  return false;
}

static bool is_static(const char *at) {
  Dl_info file;
  if ((uintptr_t)at >> 12 != run.static_page && !dladdr(at, &file))
    return false;
  run.static_page = (uintptr_t)at >> 12;
  return true;
}

static void access_memory(const char *at, size_t size, bool is_write) {
  if (!call.is_reference)
    return; // the caller, around Finetile's kernel
  uintptr_t window = ((uintptr_t)at - (uintptr_t)run.windows) / window_distance;
  if (window < (uintptr_t)call.count) {
    Buffer *b = &call.buffers[window];
    long low = at - b->origin, high = low + (long)size;
    if (b->is_empty || low < MARGIN - WINDOW_BYTES / 4 || high > WINDOW_BYTES / 4 - MARGIN)
      discard();
    use_bytes(b, low, high);
    b->is_written |= is_write;
  } else if ((uintptr_t)run.stack_top - (uintptr_t)at > STACK_BYTES && !is_allocated(at, size) &&
             !is_static(at)) {
    discard();
  }
}

#define HOOKS(bytes)                                                                               \
  void __tsan_read##bytes(const char *at) {                                                        \
    access_memory(at, bytes, false);                                                               \
  }                                                                                                \
  void __tsan_write##bytes(const char *at) {                                                       \
    access_memory(at, bytes, true);                                                                \
  }
HOOKS(1)
HOOKS(2)
HOOKS(4)
HOOKS(8)
HOOKS(16)

void __tsan_read_range(const char *at, size_t size) {
  access_memory(at, size, false);
}

void __tsan_write_range(const char *at, size_t size) {
  access_memory(at, size, true);
}

void __tsan_init(void) {}

void __sanitizer_cov_trace_pc(void) {
  if (call.is_reference && --run.blocks_left < 0)
    discard();
}

void *traced_memmove(void *to, const void *from, size_t size) {
  if (size > WINDOW_BYTES)
    discard();
  if (size) {
    access_memory(from, size, false);
    access_memory(to, size, true);
  }
  return memmove(to, from, size);
}

void *traced_memcpy(void *to, const void *from, size_t size) {
  if ((uintptr_t)to - (uintptr_t)from < size || (uintptr_t)from - (uintptr_t)to < size)
    discard();
  return traced_memmove(to, from, size);
}

void *traced_memset(void *to, int byte, size_t size) {
  if (size > WINDOW_BYTES)
    discard();
  if (size)
    access_memory(to, size, true);
  return memset(to, byte, size);
}

// Blocks are freed in the order of a stack, or else at the end of the call.
void *traced_calloc(size_t count, size_t size) {
  char *heap = run.windows + MAX_BUFFERS * window_distance;
  char *start = run.allocated_count ? run.allocated[run.allocated_count - 1].end : heap;
  start += 128 - (uintptr_t)start % 64;
  if (run.allocated_count == MAX_BLOCKS || count > WINDOW_BYTES || size > WINDOW_BYTES ||
      (size_t)(start - heap) + count * size > WINDOW_BYTES)
    discard();
  run.allocated[run.allocated_count].start = start;
  run.allocated[run.allocated_count++].end = start + count * size;
  return memset(start, 0, count * size);
}

void *traced_malloc(size_t size) {
  return traced_calloc(1, size);
}

void traced_free(void *block) {
  if (run.allocated_count && run.allocated[run.allocated_count - 1].start == block)
    run.allocated_count--;
}

static void map_windows(void) {
  run.windows = mmap(NULL, (MAX_BUFFERS + 1) * window_distance, PROT_NONE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  for (int i = 0; i <= MAX_BUFFERS; i++)
    if (run.windows == MAP_FAILED ||
        mprotect(run.windows + (size_t)i * window_distance, WINDOW_BYTES, PROT_READ | PROT_WRITE))
      give_up("out of memory");
}

bool trace(Driver *drive, Kernel *reference, long most_blocks) {
  static const int signals[] = {SIGILL, SIGTRAP, SIGFPE, SIGSEGV, SIGBUS};
  static char signal_stack[1 << 17];
  if (!run.windows) {
    map_windows();
    sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL);
  }
  struct sigaction ours = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK};
  struct sigaction others[COUNT_OF(signals)];
  for (int i = 0; i < COUNT_OF(signals); i++)
    sigaction(signals[i], &ours, &others[i]);
  run.stack_top = __builtin_frame_address(0);
  run.blocks_left = most_blocks;
  run.allocated_count = 0;
  bool is_defined = false;
  if (sigsetjmp(run.undefined, true) == 0) {
    drive(reference);
    is_defined = true;
  }
  for (int i = 0; i < COUNT_OF(signals); i++)
    sigaction(signals[i], &others[i], NULL);
  return is_defined;
}
