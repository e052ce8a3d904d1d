// An empty message ends its sender's round. Waiting is by sleep, where MPI would spin on a core
// that another rank may be timing on.
#include "tuner/peers.h"
#include "tuner/worker.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

enum { SLEEP_MICROSECONDS = 5000 };

static void leave_peers(void *data) {
  Peers *p = data;
  // This may run as a failure unwinds, so it takes nothing from the context.
  for (; p->round < ROUNDS; p->round++)
    p->transport->send(p->channel, "");
  for (int from = 0; from < p->size; from++)
    while (from != p->rank && p->rounds[from] < ROUNDS) {
      int sender;
      size_t size;
      if (!p->transport->peek(p->channel, &sender, &size)) {
        usleep(SLEEP_MICROSECONDS);
        continue;
      }
      p->transport->receive(p->channel, sender, NULL, size);
      p->rounds[sender] += !size;
    }
  p->transport->close(p->channel);
}

static const Transport *load_transport(Arena *a, const char *beside) {
  static const char name[] = "ft-tune-mpi.so";
  const char *slash = beside ? strrchr(beside, '/') : NULL;
  const char *path =
      slash ? format(a, "%.*s/%s", (int)(slash - beside), beside, name) : companion_path(a, name);
  if (!path || access(path, R_OK))
    fail(arena_context(a), FT_UNSUPPORTED,
         "this Finetile was built without MPI; install MPI's development files, and build again");
  // MPI's own plug-ins look for its symbols, and it cannot be unloaded.
  void *module = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  const Transport *transport = module ? dlsym(module, TRANSPORT_SYMBOL) : NULL;
  if (!transport)
    fail(arena_context(a), FT_IO, "cannot load MPI: %s", dlerror());
  return transport;
}

Peers *peers_join(Arena *a, bool use_mpi, const char *beside) {
  Peers *p = MAKE(a, Peers, a, .size = 1);
  if (!use_mpi)
    return p;
  p->transport = load_transport(a, beside);
  if (!(p->channel = p->transport->open(&p->rank, &p->size)))
    fail(arena_context(a), FT_IO, "cannot start MPI");
  p->rounds = NEW_ARRAY(a, int, p->size);
  arena_defer(a, leave_peers, p);
  return p;
}

void peers_send(Peers *p, const char *text) {
  if (p->channel && !p->transport->send(p->channel, text))
    fail(arena_context(p->arena), FT_NO_MEMORY, "out of memory for a message to other ranks");
}

static bool are_all_through(const Peers *p) {
  for (int from = 0; from < p->size; from++)
    if (from != p->rank && p->rounds[from] < p->round)
      return false;
  return true;
}

static void collect(Peers *p) {
  int from;
  for (size_t size; p->transport->peek(p->channel, &from, &size);) {
    char *text = arena_alloc(p->arena, size + 1, 1);
    p->transport->receive(p->channel, from, text, size);
    if (size)
      PUSH(p->arena, p->early, (Message){p->rounds[from], from, text});
    else
      p->rounds[from]++;
  }
}

MessageList peers_receive(Peers *p, bool finish) {
  MessageList due = {0};
  if (!p->channel)
    return due;
  int round = p->round;
  if (finish) {
    peers_send(p, "");
    p->round++;
  }
  for (collect(p); finish && !are_all_through(p); collect(p))
    usleep(SLEEP_MICROSECONDS);
  int kept = 0;
  EACH (message, p->early) {
    if (message.round == round)
      PUSH(p->arena, due, message);
    else
      p->early.at[kept++] = message;
  }
  p->early.count = kept;
  return due;
}
