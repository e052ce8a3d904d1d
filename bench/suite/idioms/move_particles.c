// Records of a place and a speed, three numbers each.
// bench: idioms n=4000
void move_particles(int n, float time, float particles[n][6]) {
  for (int i = 0; i < n; i++)
    for (int d = 0; d < 3; d++)
      particles[i][d] += time * particles[i][3 + d];
}
