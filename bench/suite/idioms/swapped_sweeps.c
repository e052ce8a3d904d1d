// Two buffers that change places in a `do` loop.
// bench: idioms w=256 h=256 sweeps=8
void swapped_sweeps(int w, int h, int sweeps, float *now, float *next) {
  int done = 0;
  do {
    for (int y = 1; y < h - 1; y++)
      for (int x = 1; x < w - 1; x++)
        next[y * w + x] = 0.25f * (now[y * w + x - 1] + now[y * w + x + 1] + now[(y - 1) * w + x] +
                                   now[(y + 1) * w + x]);
    float *old = now;
    now = next;
    next = old;
  } while (++done < sweeps);
}
