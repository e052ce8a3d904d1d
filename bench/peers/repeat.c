// Calls a function many times over, so that Python's cost stays out of a short call's time. Every
// contestant's arguments are integers and pointers, which x86-64 and AArch64 pass alike, and both
// let a caller pass more than the function takes.
#include <stdint.h>

typedef int64_t Word;
typedef void Function(Word, Word, Word, Word, Word, Word, Word, Word);

void repeat(Function *function, const Word w[8], int64_t count) {
  while (count--)
    function(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]);
}
