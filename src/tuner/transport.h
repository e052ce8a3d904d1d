// What the tuner needs of MPI. It lives in a module, ft-tune-mpi.so, which is loaded on request, so
// that neither the library nor ftc depends on MPI.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define TRANSPORT_SYMBOL "ft_tune_transport_1"

typedef struct Channel Channel;

typedef struct {
  // Every rank opens and closes. Null if there is no memory.
  Channel *(*open)(int *rank, int *size);
  void (*close)(Channel *channel);
  // To every other rank, without waiting for them. Messages from one rank keep their order.
  bool (*send)(Channel *channel, const char *text);
  // Whether a message has come. If so, `receive` must follow, with room for that size,
  // or with null to drop it.
  bool (*peek)(Channel *channel, int *from, size_t *size);
  void (*receive)(Channel *channel, int from, char *text, size_t size);
} Transport;
