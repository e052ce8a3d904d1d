// Arenas: zeroed memory that is given back all at once. Allocation never returns null; it fails
// (see error.h). Every public object lives in an arena of its own, which its context tracks.
#pragma once

#include <ft/context.h>

typedef struct Arena Arena;

// A new arena is on loan to the innermost guard: a failure that it catches releases the arena.
// When that guard is left normally, the arena has been given to an object or released.
Arena *arena_new(ft_context *ctx);
// Drops one reference. The last runs the deferred calls, newest first, and frees the memory.
void arena_release(Arena *a);
// Adds a reference, and returns the arena.
Arena *arena_retain(Arena *a);
// Keeps `other` alive as long as `a`, for an object that shares nodes with an older one.
void arena_hold(Arena *a, Arena *other);
// Takes `a` off loan: it is stored in something that outlives a failure of this call.
void arena_keep(Arena *a);
// Calls `cleanup(data)` when the arena goes, or at once if there is no memory to note it. This is
// how objects of LLVM, libclang and isl are freed on every path.
void arena_defer(Arena *a, void (*cleanup)(void *), void *data);
ft_context *arena_context(const Arena *a);

void *arena_alloc(Arena *a, size_t count, size_t size);
void *arena_copy(Arena *a, const void *data, size_t count, size_t size);
char *arena_string(Arena *a, const char *text); // null stays null
char *arena_substring(Arena *a, const char *text, size_t length);

#define NEW(a, Type) ((Type *)arena_alloc(a, 1, sizeof(Type)))
#define NEW_ARRAY(a, Type, count) ((Type *)arena_alloc(a, count, sizeof(Type)))
// MAKE(a, Point, .x = 1) is a compound literal that lives in the arena.
#define MAKE(a, Type, ...) ((Type *)arena_copy(a, &(Type){__VA_ARGS__}, 1, sizeof(Type)))

// Declares an arena that lasts until the end of the enclosing block.
#define SCRATCH(name, ctx) Arena *name __attribute__((cleanup(arena_leave))) = arena_new(ctx)
void arena_leave(Arena **a);

// For guards and contexts: releases or keeps the arenas on loan since `serial`; frees them all.
void arenas_unwind(ft_context *ctx, uint64_t serial);
void arenas_keep(ft_context *ctx, uint64_t serial);
void arenas_free(ft_context *ctx);
