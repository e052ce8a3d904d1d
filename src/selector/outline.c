// Lays a kernel out for matching. Hidden statements are left out, and their children take their
// place.
#include "selector/outline.h"
#include "support/map.h"
#include "support/number.h"

typedef struct {
  Arena *arena;
  Outline outline;
  int leaves;
  Map positions; // of sources and call sites, plus one
} Layout;

static int add_subject(Layout *l, Stmt *stmt, Tag *tag) {
  PUSH(l->arena, l->outline.subjects, (Subject){stmt, tag, .call = -1, .parent = -1});
  return l->outline.subjects.count - 1;
}

static void add_stmt(Layout *l, Stmt *s, int parent) {
  bool visible = !s->tag->hidden;
  int position = visible ? add_subject(l, s, s->tag) : parent, first_leaf = l->leaves;
  EACH (child, s->body)
    add_stmt(l, child, position);
  EACH (child, s->orelse)
    add_stmt(l, child, position);
  if (!visible)
    return;
  Subject *subject = &l->outline.subjects.at[position];
  subject->parent = parent;
  subject->is_leaf = l->leaves == first_leaf;
  l->leaves += subject->is_leaf;
  subject->first_leaf = first_leaf;
  subject->last_leaf = l->leaves - 1;
}

static int source_position(Layout *l, Tag *tag) {
  int position = (int)map_get_int(&l->positions, tag) - 1;
  if (position < 0) {
    position = add_subject(l, NULL, tag);
    map_put_int(l->arena, &l->positions, tag, position + 1);
  }
  return position;
}

static int call_position(Layout *l, CallSite *site) {
  int position = site ? (int)map_get_int(&l->positions, site) - 1 : -1;
  if (site && position < 0) {
    int caller = call_position(l, site->caller);
    Tag *tag = MAKE(l->arena, struct Tag, .id = -1, .labels = site->labels, .call = site->caller,
                    .place = site->place);
    position = add_subject(l, NULL, tag);
    l->outline.subjects.at[position].call = caller;
    map_put_int(l->arena, &l->positions, site, position + 1);
  }
  return position;
}

static void link_live_sources(Layout *l) {
  Outline *o = &l->outline;
  int limit = 0;
  for (int i = o->stmt_count; i < o->first_call; i++)
    limit = (int)max64(limit, o->subjects.at[i].tag->id + 1);
  Tag **by_id = NEW_ARRAY(l->arena, Tag *, limit);
  for (int i = 0; i < o->stmt_count; i++)
    if (o->subjects.at[i].tag->id < limit)
      by_id[o->subjects.at[i].tag->id] = o->subjects.at[i].tag;
  for (int i = o->stmt_count; i < o->first_call; i++)
    o->subjects.at[i].live = by_id[o->subjects.at[i].tag->id];
}

Outline outline_of(Arena *a, Func *f) {
  Layout l = {a};
  Outline *o = &l.outline;
  o->subjects.capacity = f->root->size;
  o->subjects.at = NEW_ARRAY(a, Subject, o->subjects.capacity);
  add_stmt(&l, f->root, -1);
  o->stmt_count = o->subjects.count;
  // The list grows as this goes, which reaches the sources of sources.
  for (int i = 0; i < o->subjects.count; i++) {
    TagList sources = o->subjects.at[i].tag->sources;
    int *positions = sources.count ? NEW_ARRAY(a, int, sources.count) : NULL;
    for (int k = 0; k < sources.count; k++)
      positions[k] = source_position(&l, sources.at[k]);
    o->subjects.at[i].sources = positions;
  }
  o->first_call = o->subjects.count;
  link_live_sources(&l);
  for (int i = 0; i < o->first_call; i++) {
    int call = call_position(&l, o->subjects.at[i].tag->call);
    o->subjects.at[i].call = call;
  }
  return *o;
}
