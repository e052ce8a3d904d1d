// A script is read a line at a time: syntax.c divides the line, and bind.c fits the pieces to a row
// of the table.
#pragma once

#include "schedule/step.h"
#include "target/target.h"

enum { SCRIPT_VERSION = 1, MAX_SCRIPT_BYTES = 4 << 20 };

// Part of a line, with no white space at its ends.
typedef struct {
  const char *text;
  Place place;
} Piece;
typedef LIST(Piece) PieceList;

// names = step(args)
typedef struct {
  PieceList names;
  Piece step; // its text is null if the line has no step
  PieceList args;
} ScriptLine;

// `place` has the line's text up to a NUL, and column 1.
ScriptLine script_parse_line(Arena *a, Place place);
// The bytes from `first` up to `end` of a piece, trimmed.
Piece piece_part(Arena *a, Piece piece, size_t first, size_t end);
// The piece without the quotes around it, if it has any.
Piece piece_unquoted(Arena *a, Piece piece);
// The items of `[a, b]`; any other piece is its own one item.
PieceList piece_items(Arena *a, Piece piece);

StepCall script_bind(Arena *a, Target *target, const ScriptLine *line);

// Whether a step of the script is given a file. A script that is malformed might be.
bool script_may_use_files(ft_context *ctx, Target *target, const char *text);

// Null past the last row, or for an unknown name.
Primitive *script_step_at(int index);
Primitive *script_step_named(const char *name);
