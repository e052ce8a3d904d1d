// Five terms in one sum, after a loop for the remainder.
// bench: idioms n=4003
double unrolled_energy(int n, const float *x) {
  double sum = 0;
  for (int i = 0; i < n % 5; i++)
    sum += (double)x[i] * x[i];
  for (int i = n % 5; i < n; i += 5)
    sum += (double)x[i] * x[i] + (double)x[i + 1] * x[i + 1] + (double)x[i + 2] * x[i + 2] +
           (double)x[i + 3] * x[i + 3] + (double)x[i + 4] * x[i + 4];
  return sum;
}
