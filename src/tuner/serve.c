// The worker's side: runs objects on a private copy of the arguments, and times them.
#include "codegen/codegen.h"
#include "codegen/llvm/jit.h"
#include "measure/card_copy.h"
#include "measure/stopwatch.h"
#include "runtime/gpu/binding.h"
#include "support/clock.h"
#include "support/openmp.h"
#include "tuner/protocol.h"

#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <ft/tune.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
  Arena *arena;
  const Layout *layout;
  const WrittenSpan *spans;
  const Relocation *relocations;
  const char *inputs;
  char *outputs, *data;
  const PassedValue *passed;
  Value *values;
  CardCopy *card; // null until a kernel needs it
  bool uses_card; // the present request does
  bool restores;
  struct {
    Arena *arena;
    InnerEntry *entry;
  } slots[WORKER_SLOTS];
} Server;

bool socket_send(int socket, const void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t sent = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR)
      return false;
    done += sent > 0 ? sent : 0;
  }
  return true;
}

static bool receive(void *bytes, size_t size) {
  for (size_t done = 0; done < size;) {
    ssize_t got = read(WORKER_SOCKET, (char *)bytes + done, size - done);
    if (!got || (got < 0 && errno != EINTR))
      return false;
    done += got > 0 ? got : 0;
  }
  return true;
}

// Where the present kernel finds the arguments' bytes.
static char *data_seen(const Server *s) {
  return s->uses_card ? (char *)s->card->base : s->data;
}

static void relocate(const Server *s) {
  for (int i = 0; i < s->layout->relocations; i++) {
    char *target = data_seen(s) + s->relocations[i].target;
    memcpy(s->data + s->relocations[i].at, &target, sizeof target);
  }
}

static void restore(const Server *s, bool everything) {
  const WrittenSpan *end = s->spans + s->layout->spans;
  for (const WrittenSpan *span = s->spans; span < end; span++)
    if (everything || span->is_read)
      memcpy(s->data + span->at, s->inputs + span->at, span->size);
  relocate(s);
  for (const WrittenSpan *span = s->spans; s->uses_card && span < end; span++)
    if (everything || span->is_read)
      card_copy_put(s->card, span->at, s->data + span->at, span->size);
}

static void place_arguments(Server *s, bool on_card) {
  bool is_new = on_card && !s->card;
  if (is_new)
    s->card = card_copy_new(s->arena, s->layout->data_size);
  s->uses_card = on_card;
  relocate(s);
  if (is_new)
    card_copy_put(s->card, 0, s->data, s->layout->data_size);
  for (int i = 0; i < s->layout->values; i++)
    s->values[i] = s->passed[i].is_place ? (Value){.p = data_seen(s) + s->passed[i].value.i}
                                         : s->passed[i].value;
}

static void call_entry(const Server *s, InnerEntry *entry, Reply *reply) {
  reply->code = entry(s->values, &reply->result);
  if (s->uses_card && reply->code > 0)
    snprintf(reply->reason, sizeof reply->reason, "%.511s", gpu_failure().reason);
  else if (s->uses_card)
    card_copy_wait(s->card);
}

static void import(const Server *s, const Import *item) {
  ft_context *ctx = arena_context(s->arena);
  if (item->at < 0 && !dlopen(item->name, RTLD_NOW | RTLD_GLOBAL))
    fail(ctx, FT_IO, "%s", dlerror());
  if (item->at >= 0 && ft_register_global(ctx, item->name, s->data + item->at))
    fail_again(ctx);
}

// The mappings last as long as the process, which has no other job.
static void open_memory(Server *s) {
  ft_context *ctx = arena_context(s->arena);
  struct stat file;
  if (fstat(WORKER_MEMORY, &file) || file.st_size < (off_t)sizeof(Layout))
    fail(ctx, FT_INVALID, "this program is started by the tuner; see `ftc tune --help`");
  char *shared = mmap(NULL, file.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, WORKER_MEMORY, 0);
  if (shared == MAP_FAILED)
    fail(ctx, FT_NO_MEMORY, "the worker cannot map the arguments: %s", strerror(errno));
  const Layout *layout = s->layout = (const Layout *)shared;
  if (strcmp(layout->version, FT_VERSION) != 0)
    fail(ctx, FT_INVALID, "the worker belongs to Finetile " FT_VERSION);
  const PassedValue *passed = s->passed = (const PassedValue *)(layout + 1);
  s->spans = (const WrittenSpan *)(passed + layout->values);
  s->relocations = (const Relocation *)(s->spans + layout->spans);
  const Import *imports = (const Import *)(s->relocations + layout->relocations);
  s->inputs = shared + layout->data_at;
  s->outputs = shared + layout->data_at + layout->data_size;
  // So that a stray write cannot spoil later trials.
  mprotect(shared, layout->data_at + layout->data_size, PROT_READ);
  s->data =
      mmap(NULL, layout->data_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (s->data == MAP_FAILED)
    fail(ctx, FT_NO_MEMORY, "the worker cannot copy the arguments: %s", strerror(errno));
  memcpy(s->data, s->inputs, layout->data_size);
  s->values = NEW_ARRAY(s->arena, Value, layout->values + 1);
  for (int i = 0; i < layout->spans; i++)
    s->restores |= s->spans[i].is_read;
  for (int i = 0; i < layout->imports; i++)
    import(s, &imports[i]);
  openmp_set_threads(layout->threads);
}

static void load_object(Server *s, const Request *request) {
  ft_context *ctx = arena_context(s->arena);
  arena_release(s->slots[request->slot].arena);
  Arena *a = s->slots[request->slot].arena = arena_new(ctx);
  char *object = arena_alloc(a, request->object_size + 1, 1);
  if (!receive(object, request->object_size))
    fail(ctx, FT_IO, "the tuner has gone");
  // Only the typed entry uses these, and it is never called.
  JitSymbol unused[] = {
      {JIT_SELF, (uintptr_t)s}, {JIT_FAILED, (uintptr_t)s}, {JIT_FORWARD, (uintptr_t)s}};
  JitSymbolList given = {unused, COUNT_OF(unused)};
  if (request->is_for_card)
    APPEND(a, given, gpu_symbols(a, gpu_kernel_new(a, NULL)));
  JitSymbol entry = {JIT_INNER};
  jit_load(a, (Bytes){object, request->object_size}, given, (JitSymbolList){&entry, 1});
  s->slots[request->slot].entry = (InnerEntry *)entry.address;
}

static Reply run_for_outputs(const Server *s, InnerEntry *entry, Request request) {
  Reply reply = {0};
  restore(s, true);
  openmp_set_threads(request.sets_rounding ? 1 : s->layout->threads);
  fesetround(request.sets_rounding ? request.rounding : FE_TONEAREST);
  double start = clock_seconds();
  call_entry(s, entry, &reply);
  reply.seconds = clock_seconds() - start;
  fesetround(FE_TONEAREST);
  openmp_set_threads(s->layout->threads);
  for (const WrittenSpan *span = s->spans; span < s->spans + s->layout->spans; span++) {
    if (s->uses_card && reply.code <= 0)
      card_copy_get(s->card, s->data + span->at, span->at, span->size);
    memcpy(s->outputs + span->at, s->data + span->at, span->size);
  }
  return reply;
}

typedef struct {
  const Server *server;
  InnerEntry *entry;
  Reply reply;
} Sample;

static bool call_once(void *sample) {
  Sample *s = sample;
  call_entry(s->server, s->entry, &s->reply);
  return s->reply.code <= 0;
}

static void restore_inputs(void *sample) {
  restore(((Sample *)sample)->server, false);
}

static Reply run_for_time(const Server *s, InnerEntry *entry, int64_t calls) {
  Sample sample = {s, entry};
  Timed timed = {call_once, s->restores ? restore_inputs : NULL, &sample};
  // Threads that have gone to sleep are woken, if that is a noticeable part of the sample.
  if (calls > 1)
    time_calls(timed, 1);
  double seconds = time_calls(timed, calls);
  sample.reply.seconds = seconds;
  return sample.reply;
}

static ft_status report_failure(ft_context *ctx) {
  Reply reply = {.status = ft_error_status(ctx)};
  snprintf(reply.reason, sizeof reply.reason, "%s", ft_error_reason(ctx));
  return socket_send(WORKER_SOCKET, &reply, sizeof reply) ? FT_OK : reply.status;
}

ft_status ft_tune_serve(ft_context *ctx) {
  if (!ctx)
    return FT_INVALID;
  GUARD(ctx, report_failure(ctx));
  SCRATCH(a, ctx);
  Server s = {a};
  open_memory(&s);
  // The first reply says that the worker is ready.
  Reply reply = {0};
  for (Request request;
       socket_send(WORKER_SOCKET, &reply, sizeof reply) && receive(&request, sizeof request);) {
    if (request.object_size)
      load_object(&s, &request);
    place_arguments(&s, request.is_for_card);
    InnerEntry *entry = s.slots[request.slot].entry;
    reply = request.calls ? run_for_time(&s, entry, request.calls)
                          : run_for_outputs(&s, entry, request);
  }
  for (int i = 0; i < WORKER_SLOTS; i++)
    arena_release(s.slots[i].arena);
  return FT_OK;
}
