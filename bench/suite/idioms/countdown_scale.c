// A counter that runs down while two pointers run up.
// bench: idioms n=20000
void countdown_scale(const float *from, float gain, float *to, unsigned n) {
  while (n > 0) {
    *to++ = *from++ * gain;
    n--;
  }
}
