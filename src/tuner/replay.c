// Applies edited scripts. Candidates mostly begin alike, and proving their steps again would take
// as long as compiling them, so recent versions are kept under a hash of the lines that led to
// each.
#include "schedule/state.h"
#include "support/map.h"
#include "tuner/space.h"

#include <ft/script.h>
#include <string.h>

enum { CHECKPOINTS = 509 };

typedef struct {
  uint64_t key;
  Version *version; // with one reference to its arena
} Checkpoint;

struct Replayer {
  const ft_schedule *base;
  Checkpoint checkpoints[CHECKPOINTS];
};

static void set_checkpoint(Checkpoint *c, uint64_t key, Version *version) {
  if (version)
    arena_retain(version->arena);
  if (c->version)
    arena_release(c->version->arena);
  *c = (Checkpoint){key, version};
}

static void forget_all(void *replayer) {
  for (int i = 0; i < CHECKPOINTS; i++)
    set_checkpoint(&((Replayer *)replayer)->checkpoints[i], 0, NULL);
}

Replayer *replayer_new(Arena *a, const ft_schedule *base) {
  Replayer *r = NEW(a, Replayer);
  r->base = base;
  arena_defer(a, forget_all, r);
  return r;
}

static uint64_t key_after(uint64_t key, EditedLine line) {
  for (int side = 0; side < 2; side++) {
    const char *text = side ? line.after : line.before;
    key = hash_mix(key, text ? hash_bytes(text, strlen(text)) : 1);
  }
  return key | 1; // 0 marks an empty checkpoint
}

static uint64_t remember_version(Replayer *r, Version *v) {
  if (!v->previous)
    return 0;
  uint64_t key = key_after(remember_version(r, v->previous), (EditedLine){v->line, v->line});
  set_checkpoint(&r->checkpoints[key % CHECKPOINTS], key, v);
  return key;
}

void replay_remember(Replayer *r, const ft_schedule *s) {
  remember_version(r, s->version);
}

// An edit may take away what a later step works on, and that step is then left out.
static void apply_line(Arena *a, ft_schedule *s, EditedLine line) {
  if (line.before && !strncmp(line.before, "// ", 3)) {
    ft_schedule_comment(s, line.before + 3);
    return;
  }
  if (!line.before)
    ft_schedule_comment(s, "tuned: added");
  else if (line.after != line.before)
    ft_schedule_comment(s, format(a, "tuned: %s %s", line.after ? "was" : "dropped", line.before));
  ft_status status = line.after ? ft_apply_script(s, line.after, NULL) : FT_OK;
  if (status && status != FT_NO_MEMORY && line.after == line.before)
    ft_schedule_clear(s);
  else if (status)
    schedule_refuse(s);
}

void replay(Replayer *r, ft_schedule *s, EditedScript script) {
  SCRATCH(a, s->ctx);
  uint64_t *keys = NEW_ARRAY(a, uint64_t, script.count + 1);
  for (int i = 0; i < script.count; i++)
    keys[i + 1] = key_after(keys[i], script.at[i]);
  int done = script.count;
  while (done > 0 && r->checkpoints[keys[done] % CHECKPOINTS].key != keys[done])
    done--;
  Version *version = done ? r->checkpoints[keys[done] % CHECKPOINTS].version : r->base->version;
  arena_retain(version->arena);
  schedule_set_version(s, version);
  while (done < script.count) {
    apply_line(a, s, script.at[done++]);
    if (ft_schedule_status(s))
      return;
    set_checkpoint(&r->checkpoints[keys[done] % CHECKPOINTS], keys[done], s->version);
  }
}
