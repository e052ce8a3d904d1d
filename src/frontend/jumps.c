// Regions: stretches of statements that a jump may leave. They stand for the body of an inlined
// function that returns early, for what a `goto` skips, and for a case of a `switch`.
#include "ast/structure.h"
#include "frontend/translator.h"

#include <string.h>

void region_open(Translator *t, Region *region, const char *label, CallSite *exits) {
  Frame *frame = t->frame;
  if (!exits)
    exits = MAKE(t->arena, struct CallSite, frame->site, "goto");
  *region = (Region){frame->region, label, exits, frame->loop};
  frame->region = region;
  nested_open(t, &region->body, NULL);
}

void region_leave(Translator *t, Region *region, Tag *tag) {
  check_lent(t);
  EACH (change, SLICE(t->trail, region->body.trail_count, t->trail.count))
    if (change.object->state.target || change.object->state.is_ambiguous)
      PUSH(t->scratch, region->arrivals, (Change){change.object, change.object->state});
  emit_fields(t, (struct ft_stmt){FT_STMT_RETURN, tag, .exits = region->exits});
}

static void merge_target(Translator *t, Change change) {
  State old = change.object->state, other = change.state;
  if (old.value && old.value == other.value && loop_counted_by(t, change.object))
    return; // only a `continue` has advanced it
  state_set(t, change.object,
            (State){.target = old.target ? old.target : other.target,
                    .is_ambiguous = old.is_ambiguous || other.is_ambiguous ||
                                    (old.target && other.target && old.target != other.target)});
}

// Afterwards no value is known of what changed inside, and a pointer has any target that it had.
StmtList region_close(Translator *t, Region *region) {
  t->frame->region = region->outer;
  StmtList body = nested_close(t, &region->body);
  EACH (change, region->body.changes)
    merge_target(t, change);
  EACH (change, region->arrivals)
    merge_target(t, change);
  return body;
}

// As branches, where they can say the same, since those are what steps know best.
void region_emit(Translator *t, Region *region) {
  EACH (s, structure_exits(&(Tags){t->arena}, region->exits, region_close(t, region)))
    emit_stmt(t, s);
}

void translate_region(Translator *t, Node *node) {
  Region region;
  region_open(t, &region, node->name, NULL);
  EACH (part, node->parts)
    translate_statement(t, part);
  region_emit(t, &region);
}

Region *region_named(Translator *t, const char *label) {
  Region *region = t->frame->region;
  while (region && strcmp(region->label, label) != 0)
    region = region->outer;
  return region;
}

void translate_goto(Translator *t, Node *node) {
  Region *region = region_named(t, node->name);
  if (!region)
    refuse_node(t, node, "this `goto` jumps into another statement; put `%s` in a block around it",
                node->name);
  region_leave(t, region, helper_tag(t));
}
