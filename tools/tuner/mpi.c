// ft-tune-mpi.so: the tuner's transport over MPI. A failure of MPI itself ends the job, as is MPI's
// default. If the program has not started MPI, this does, and ends it when the process exits.
#include "tuner/transport.h"

#include <mpi.h>
#include <stdlib.h>
#include <string.h>

// A message that may still be on its way, with a request for each rank.
typedef struct Sending {
  struct Sending *older;
  char *text;
  MPI_Request requests[];
} Sending;

struct Channel {
  MPI_Comm ranks;
  int rank, size;
  Sending *newest;
};

static void finalize(void) {
  int is_finalized;
  MPI_Finalized(&is_finalized);
  if (!is_finalized)
    MPI_Finalize();
}

static Channel *open_channel(int *rank, int *size) {
  int is_started, level;
  MPI_Initialized(&is_started);
  if (!is_started) {
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    atexit(finalize);
  }
  Channel *c = calloc(1, sizeof *c);
  if (!c)
    return NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &c->ranks);
  MPI_Comm_rank(c->ranks, &c->rank);
  MPI_Comm_size(c->ranks, &c->size);
  *rank = c->rank;
  *size = c->size;
  return c;
}

static void close_channel(Channel *c) {
  for (Sending *s = c->newest; s; s = c->newest) {
    for (int to = 0; to < c->size; to++)
      MPI_Wait(&s->requests[to], MPI_STATUS_IGNORE);
    c->newest = s->older;
    free(s->text);
    free(s);
  }
  MPI_Comm_free(&c->ranks);
  free(c);
}

static bool send_text(Channel *c, const char *text) {
  Sending *s = malloc(sizeof *s + c->size * sizeof(MPI_Request));
  if (!s || !(s->text = strdup(text))) {
    free(s);
    return false;
  }
  for (int to = 0; to < c->size; to++)
    MPI_Isend(s->text, (int)strlen(text), MPI_CHAR, to == c->rank ? MPI_PROC_NULL : to, 0, c->ranks,
              &s->requests[to]);
  s->older = c->newest;
  c->newest = s;
  return true;
}

static bool peek(Channel *c, int *from, size_t *size) {
  int has_come = 0, count;
  MPI_Status status;
  // A probe that finds nothing may be the one that takes a message off the wire.
  for (int tries = 0; tries < 2 && !has_come; tries++)
    MPI_Iprobe(MPI_ANY_SOURCE, 0, c->ranks, &has_come, &status);
  if (!has_come)
    return false;
  MPI_Get_count(&status, MPI_CHAR, &count);
  *from = status.MPI_SOURCE;
  *size = count;
  return true;
}

static void receive(Channel *c, int from, char *text, size_t size) {
  char *dropped = text ? NULL : malloc(size + 1);
  MPI_Recv(text ? text : dropped, (int)size, MPI_CHAR, from, 0, c->ranks, MPI_STATUS_IGNORE);
  free(dropped);
}

const Transport ft_tune_transport_1 = {open_channel, close_channel, send_text, peek, receive};
