// Short records in an array of structs.
// bench: idioms n=4000
typedef struct {
  float place[3], speed[3];
} Particle;

void move_particles(int n, float time, Particle *particles) {
  for (int i = 0; i < n; i++)
    for (int d = 0; d < 3; d++)
      particles[i].place[d] += time * particles[i].speed[d];
}
