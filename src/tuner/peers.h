// The other ranks of a search. Without MPI there are none, and these do nothing.
//
// A search has three rounds: hello, trials and winners. In each, a rank sends what it likes, and
// then waits until all have said that they are through.
#pragma once

#include "support/text.h"
#include "tuner/transport.h"

enum { ROUND_HELLO, ROUND_TRIALS, ROUND_WINNERS, ROUNDS };

typedef struct {
  int round, from;
  const char *text;
} Message;
typedef LIST(Message) MessageList;

typedef struct {
  Arena *arena;
  const Transport *transport;
  Channel *channel;
  int rank, size;
  int round;
  int *rounds;       // that each other rank is in
  MessageList early; // of rounds that this rank has not reached
} Peers;

// They are left with the arena, after a failure too, so that none waits for ever.
// `beside` is a file in the module's folder, or null for where it was built or installed.
Peers *peers_join(Arena *a, bool use_mpi, const char *beside);
// The text is not empty.
void peers_send(Peers *p, const char *text);
// What has come in this round since the last call. With `finish`, all the rest, and the round ends.
MessageList peers_receive(Peers *p, bool finish);
