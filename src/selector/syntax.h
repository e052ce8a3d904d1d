// A parsed selector.
#pragma once

#include "ast/stmt.h"

typedef enum {
  SELECT_LABEL,   // name
  SELECT_ID,      // #number
  SELECT_KIND,    // <number>, an ft_stmt_kind
  SELECT_LOOP,    // @name.number, where 0 stands for any
  SELECT_DERIVED, // $name{parts...}.number, likewise
  SELECT_ROOT,
  SELECT_LEAF,
  SELECT_UNCALLED, // <~|
  SELECT_NOT,
  SELECT_AND,
  SELECT_OR,
  SELECT_RELATION // steps along `axis` lead to parts[0]
} SelectorForm;

// Where one step of a relation leads.
typedef enum { AXIS_PARENT, AXIS_CHILD, AXIS_NEXT, AXIS_PREVIOUS, AXIS_CALL } Axis;

typedef const struct Selector Selector;
typedef LIST(Selector *) SelectorList;

struct Selector {
  SelectorForm form;
  const char *name;
  int number;
  SelectorList parts;
  Axis axis;
  bool distant;    // a relation may stop anywhere on the way,
  Selector *stops; // or only at these; with neither, it takes one step
  int start, end;  // of a label, an ID, a loop or a derived label in the text
};

Selector *selector_parse(Arena *a, const char *text);
