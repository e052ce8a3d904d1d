// A clamp in a helper with early returns.
// bench: idioms n=16000
static short clamped(int value) {
  if (value > 32767)
    return 32767;
  if (value < -32768)
    return -32768;
  return (short)value;
}

void saturating_add(const short *x, const short *y, short *sum, unsigned n) {
  while (n--)
    *sum++ = clamped(*x++ + *y++);
}
