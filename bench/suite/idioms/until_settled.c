// Two buffers that change places in a loop whose trips are not known.
// bench: idioms n=16000 now=[16000] next=[16000]
int until_settled(int n, float *now, float *next) {
  int sweeps = 0;
  for (float change = 1; change > 0 && sweeps < 20; sweeps++) {
    change = 0;
    for (int i = 1; i < n - 1; i++) {
      next[i] = (now[i - 1] + now[i] + now[i + 1]) / 3;
      change += (next[i] - now[i]) * (next[i] - now[i]);
    }
    float *old = now;
    now = next;
    next = old;
  }
  return sweeps;
}
