// Steps that bring loops back to their plain form, from the ways in which people write them for
// speed or brevity. Other steps can then treat them as any loop. See docs/steps.md.
#ifndef FT_IDIOMS_H
#define FT_IDIOMS_H

#include <ft/loops.h>

// Drops the loop's stores to scalar locals that nothing reads.
FT_API void ft_prune(ft_schedule *s, const char *loop);

// Rolls up a loop that was unrolled by hand, and returns the new loop.
FT_API const char *ft_reroll(ft_schedule *s, const char *loop);

// Keeps in one scalar the sums of the loop that are only added together after it.
FT_API void ft_merge_sums(ft_schedule *s, const char *loop);

// Makes the loop count its trips from 0, in steps of 1.
FT_API void ft_renumber(ft_schedule *s, const char *loop);

// Makes one loop of a loop over blocks and the loops inside it that run across a block.
FT_API const char *ft_unblock(ft_schedule *s, const char *loop);

// Makes two loops of one whose counter is taken apart by `/` and `%`.
FT_API ft_loop_pair ft_unflatten(ft_schedule *s, const char *loop);

// Tests a condition that does not change in the loop before it. Returns the copy of the loop for
// where it holds, and the one for where it does not.
FT_API ft_stmt_pair ft_unswitch(ft_schedule *s, const char *loop);

#endif
