// The ways in which a nest can be laid over a GPU's blocks and threads. bind.c tries them, and
// keeps the one that the model finds cheapest. Steps prove each, so a mapping may well be refused.
#pragma once

#include "autosched/gpu/rules.h"

// A perfect nest, as deep as it goes: the body of each loop but the last is the next one alone.
typedef struct {
  StmtList loops;
  LoopKind kinds[MAX_STMT_DEPTH];
  int64_t hurries_at; // the context's effort from which the first mapping that works will do
} Band;

typedef enum {
  BY_POINTS, // a thread for each trip of some loops of the band
  BY_TEAMS,  // a warp or a block for each, whose threads share the loops further in
  BY_PARTS,  // the statements in the band get nests of their own
  BY_WAVES,  // the band is skewed, so that its inner loops become free
  BY_PIVOT,  // a loop is cut around the one trip that the others depend on
  BY_HOST    // the first loop runs on the host, around launches
} Method;

typedef struct {
  Method method;
  IntList bound;    // positions in the band, from the outermost to the one along which a warp runs
  int across, down; // the threads of a block along x and y
  // BY_POINTS:
  int width;    // the trips along x that each thread makes, as a vector
  bool is_flat; // the last two loops are merged first
  Var *turned;  // an array that is read through shared memory, since it runs the other way
  int cut;      // 1 + the position of a reduction that is cut among blocks; or 0
  // And BY_TEAMS:
  int64_t chunk;    // the trips of that reduction, or of a lone loop, that one block makes
  bool is_sideways; // a warp has one thread of each of 32 teams, whose trips lie side by side
  bool goes_deep;   // threads take the best coalesced loop of each inner nest, not the outermost
  int slope;        // BY_WAVES
  Var *pivot;       // BY_PIVOT, where `cut` tells the loop
} Mapping;
typedef LIST(Mapping) MappingList;

enum { BLOCK_THREADS = 256 };

// bind.c
Band band_at(const Auto *au, Stmt *loop);
// Binds the loop, or loops inside it, in the cheapest way that is legal; or each nest of a list.
void bind_nest(Auto *au, int id, int64_t hurries_at);
void bind_inside(Auto *au, StmtList list, int64_t hurries_at);
// Binds up to three of the nested loops to axes of the grid, and merges any more.
void bind_to_grid(Auto *au, StringList loops);

// points.c, teams.c and reshape.c: each proposes its mappings, and applies one.
void propose_points(const Auto *au, const Band *band, MappingList *mappings);
void map_by_points(Auto *au, const Band *band, Mapping m);
void propose_teams(const Auto *au, const Band *band, MappingList *mappings);
void map_by_teams(Auto *au, const Band *band, Mapping m);
void propose_reshaping(const Auto *au, const Band *band, MappingList *mappings);
void map_by_parts(Auto *au, const Band *band);
void map_by_waves(Auto *au, const Band *band, Mapping m);
void map_by_pivot(Auto *au, const Band *band, Mapping m);
