// A decrement in the condition, and two terms in each trip.
// bench: idioms n=8000
float paired_dot(const float *x, const float *y, int n) {
  float sum = 0;
  n /= 2;
  while (n--) {
    float part = *x++ * *y++;
    part += *x++ * *y++;
    sum += part;
  }
  return sum;
}
