#include "stand_in.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The compiler then holds each definition to the type that the library calls it with.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `parameters` is a list of types
#define DECLARE(name, suffix, parameters) CudaResult name parameters __asm__(#name suffix);
DRIVER_FUNCTIONS(DECLARE)

enum { MOST_BLOCKS = 256, MOST_COPIES = 64, MOST_CONTEXTS = 8, BLOCK_BITS = 32 };
// No process has these addresses.
#define FIRST_ADDRESS (1ULL << 60)

typedef struct {
  char *bytes;
  size_t size;
  int card;
} Block;

typedef struct {
  void *to, *bytes;
  size_t size;
} Arrival;

struct CUctx_st {
  int card;
};
struct CUfunc_st {
  struct CUmod_st *module;
  const char *entry; // in the module's text
  unsigned most_shared;
  struct CUfunc_st *next;
};
struct CUmod_st {
  char *ptx;
  int card;
  struct CUfunc_st *functions;
};

CudaAddress stand_in_allocate(int card, size_t size);
static void *bytes_at(CudaAddress address, size_t size);

StandIn stand_in = {.capability = 80, .allocate = stand_in_allocate, .bytes_at = bytes_at};
static struct CUctx_st contexts[CARDS] = {{0}, {1}};
static CudaContext stack[MOST_CONTEXTS];
static Block blocks[MOST_BLOCKS];
static Arrival arrivals[MOST_COPIES];
static int arrival_count;
static bool is_started, may_be_running;

static void require(bool holds, const char *rule) {
  if (holds)
    return;
  fprintf(stderr, "the stand-in driver requires that %s\n", rule);
  abort();
}

static bool fails(const char *function) {
  require(is_started || !strcmp(function, "cuInit"), "cuInit comes first");
  if (++stand_in.calls != stand_in.failing_call)
    return false;
  stand_in.failed = function;
  return true;
}

#define MAY_FAIL()                                                                                 \
  if (fails(__func__))                                                                             \
  return stand_in.error
// For what gives something back, which is gone even if the call reports an earlier fault.
#define RESULT() (fails(__func__) ? stand_in.error : 0)

static int current_card(void) {
  require(stand_in.depth > 0, "a context is current");
  return stack[stand_in.depth - 1]->card;
}

static void require_stream(CudaStream stream) {
  current_card();
  require(stream == stand_in.stream, "all work is on the caller's stream");
}

static Block *block_at(CudaAddress address) {
  CudaAddress index = (address - FIRST_ADDRESS) >> BLOCK_BITS;
  return index < MOST_BLOCKS && blocks[index].bytes ? &blocks[index] : NULL;
}

CudaAddress stand_in_allocate(int card, size_t size) {
  CudaAddress index = 0;
  while (index < MOST_BLOCKS - 1 && blocks[index].bytes)
    index++;
  require(!blocks[index].bytes, "few blocks are held");
  blocks[index] = (Block){calloc(size, 1), size, card};
  return FIRST_ADDRESS + (index << BLOCK_BITS);
}

static void *bytes_at(CudaAddress address, size_t size) {
  const Block *block = block_at(address);
  size_t offset = (uint32_t)address;
  require(block && offset + size <= block->size, "a copy stays inside one allocation");
  return block->bytes + offset;
}

CudaResult cuGetErrorName(CudaResult error, const char **name) {
  *name = error == DRIVER_NO_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_UNKNOWN";
  return 0;
}

CudaResult cuGetErrorString(CudaResult error, const char **meaning) {
  *meaning = error == DRIVER_NO_MEMORY ? "out of memory" : "unknown error";
  return 0;
}

CudaResult cuInit(unsigned flags) {
  require(!flags, "the flags of cuInit are 0");
  MAY_FAIL();
  is_started = true;
  return 0;
}

CudaResult cuDeviceGet(int *card, int ordinal) {
  MAY_FAIL();
  require(ordinal >= 0 && ordinal < CARDS, "the card exists");
  *card = ordinal;
  return 0;
}

CudaResult cuDeviceGetAttribute(int *value, unsigned attribute, int card) {
  MAY_FAIL();
  require(card >= 0 && card < CARDS, "the card exists");
  *value = attribute == CAPABILITY_MAJOR ? stand_in.capability / 10 : stand_in.capability % 10;
  return 0;
}

CudaResult cuDevicePrimaryCtxRetain(CudaContext *context, int card) {
  MAY_FAIL();
  stand_in.retained[card]++;
  *context = &contexts[card];
  return 0;
}

CudaResult cuDevicePrimaryCtxRelease(int card) {
  require(stand_in.retained[card]-- > 0, "a context is released no more often than retained");
  return RESULT();
}

CudaResult cuCtxGetDevice(int *card) {
  MAY_FAIL();
  if (!stand_in.depth)
    return DRIVER_NO_CONTEXT;
  *card = current_card();
  return 0;
}

CudaResult cuCtxPushCurrent(CudaContext context) {
  MAY_FAIL();
  require(stand_in.retained[context->card] > 0, "a context is retained before it is used");
  require(stand_in.depth < MOST_CONTEXTS, "contexts are popped");
  stack[stand_in.depth++] = context;
  return 0;
}

CudaResult cuCtxPopCurrent(CudaContext *context) {
  current_card();
  *context = stack[--stand_in.depth];
  return RESULT();
}

static CudaResult finish_work(CudaResult result) {
  for (int i = 0; i < arrival_count; i++) {
    if (!result)
      memcpy(arrivals[i].to, arrivals[i].bytes, arrivals[i].size);
    free(arrivals[i].bytes);
  }
  arrival_count = 0;
  may_be_running = false;
  return result;
}

CudaResult cuCtxSynchronize(void) {
  current_card();
  return finish_work(RESULT());
}

CudaResult cuStreamSynchronize(CudaStream stream) {
  require_stream(stream);
  stand_in.waits++;
  return finish_work(RESULT());
}

// NOLINTNEXTLINE(readability-non-const-parameter): the types are the driver's
CudaResult cuModuleLoadDataEx(CudaModule *module, const void *image, unsigned count,
                              unsigned *options, void **values) {
  require(count == 2 && options[0] == ERROR_LOG && options[1] == ERROR_LOG_SIZE,
          "the log comes with its size");
  if (fails(__func__)) {
    snprintf(values[0], (size_t)values[1], "ptxas fatal: made up");
    return stand_in.error;
  }
  require(strstr(image, ".version") && strstr(image, ".target sm_"), "the image is PTX");
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){strdup(image), current_card()};
  stand_in.modules++;
  stand_in.modules_loaded++;
  return 0;
}

CudaResult cuModuleUnload(CudaModule module) {
  require(module->card == current_card(), "a module is unloaded in its context");
  require(!may_be_running, "a module is not unloaded while it may be running");
  for (CudaFunction f = module->functions, next; f; f = next) {
    next = f->next;
    free(f);
  }
  free(module->ptx);
  free(module);
  stand_in.modules--;
  return RESULT();
}

CudaResult cuModuleGetFunction(CudaFunction *function, CudaModule module, const char *name) {
  MAY_FAIL();
  char head[256];
  snprintf(head, sizeof head, ".entry %s(", name);
  require(strstr(module->ptx, head), "the module has the function");
  *function = malloc(sizeof **function);
  **function = (struct CUfunc_st){module, strstr(module->ptx, head), 48 << 10, module->functions};
  module->functions = *function;
  return 0;
}

CudaResult cuFuncSetAttribute(CudaFunction function, unsigned attribute, int value) {
  MAY_FAIL();
  require(attribute == MOST_SHARED_BYTES, "only shared memory is asked for");
  function->most_shared = value;
  return 0;
}

// Reads as many arguments as the PTX declares.
static void note_pointers(Launched *launch, const char *entry, void *const *args) {
  const char *end = strchr(entry, ')');
  for (const char *at = strstr(entry, ".param"); at && at < end; at = strstr(at + 1, ".param ")) {
    uint64_t value = 0;
    memcpy(&value, *args++, strtol(at + strlen(".param .u"), NULL, 10) / 8);
    if (block_at(value) && launch->pointer_count < MOST_POINTERS) {
      require(block_at(value)->card == launch->card, "the arrays are on the card that runs");
      launch->pointers[launch->pointer_count++] = value;
    }
  }
}

CudaResult cuLaunchKernel(CudaFunction f, unsigned x, unsigned y, unsigned z, unsigned across,
                          unsigned down, unsigned deep, unsigned shared_bytes, CudaStream stream,
                          void **args, void **extra) {
  MAY_FAIL();
  require_stream(stream);
  require(f->module->card == current_card(), "a function runs in its module's context");
  require(!extra && x && y && z && x <= INT32_MAX && y <= 65535 && z <= 65535, "the grid is valid");
  require(across && down && deep && across * down * deep <= 1024 && deep <= 64,
          "the block is valid");
  require(shared_bytes <= f->most_shared, "much shared memory is asked for first");
  stand_in.last = (Launched){{x, y, z}, {across, down, deep}, shared_bytes, current_card()};
  note_pointers(&stand_in.last, f->entry, args);
  stand_in.launches++;
  may_be_running = true;
  if (stand_in.on_launch)
    stand_in.on_launch(&stand_in.last);
  return 0;
}

// NOLINTNEXTLINE(readability-non-const-parameter): the types are the driver's
CudaResult cuPointerGetAttributes(unsigned count, unsigned *attributes, void **values,
                                  CudaAddress address) {
  MAY_FAIL();
  const Block *block = block_at(address);
  for (unsigned i = 0; i < count; i++)
    *(unsigned *)values[i] = !block                          ? 0
                             : attributes[i] == POINTER_CARD ? (unsigned)block->card
                                                             : MEMORY_OF_CARD;
  return 0;
}

CudaResult cuMemGetAddressRange(CudaAddress *begin, size_t *size, CudaAddress address) {
  MAY_FAIL();
  require(block_at(address) && block_at(address)->card == current_card(),
          "the address is the card's");
  *begin = address - (uint32_t)address;
  *size = block_at(address)->size;
  return 0;
}

CudaResult cuMemAllocAsync(CudaAddress *address, size_t size, CudaStream stream) {
  MAY_FAIL();
  require_stream(stream);
  require(size > 0, "an allocation is not empty");
  *address = stand_in_allocate(current_card(), size);
  stand_in.blocks++;
  return 0;
}

CudaResult cuMemFreeAsync(CudaAddress address, CudaStream stream) {
  require_stream(stream);
  require(block_at(address) && !(uint32_t)address, "only an allocation is freed, and once");
  free(block_at(address)->bytes);
  block_at(address)->bytes = NULL;
  stand_in.blocks--;
  return RESULT();
}

CudaResult cuMemcpyHtoDAsync(CudaAddress to, const void *from, size_t size, CudaStream stream) {
  MAY_FAIL();
  require_stream(stream);
  memcpy(bytes_at(to, size), from, size);
  stand_in.bytes_in += (long)size;
  return 0;
}

CudaResult cuMemcpyDtoHAsync(void *to, CudaAddress from, size_t size, CudaStream stream) {
  MAY_FAIL();
  require_stream(stream);
  require(arrival_count < MOST_COPIES, "copies are awaited");
  arrivals[arrival_count++] = (Arrival){to, memcpy(malloc(size), bytes_at(from, size), size), size};
  stand_in.bytes_out += (long)size;
  return 0;
}
