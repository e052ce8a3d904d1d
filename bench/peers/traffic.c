// Reads and writes memory as fast as the machine allows, and does next to nothing else. It is built
// by gcc, so that the measure owes nothing to Finetile. READS and WRITES are how many streams it
// goes through side by side, and with STREAMING its stores bypass the caches.
#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifndef READS
#define READS 1
#define WRITES 1
#define STREAMING 0
#endif

#ifdef __AVX__
typedef float Vector __attribute__((vector_size(32)));
#else
typedef float Vector __attribute__((vector_size(16)));
#endif
enum { PER_LINE = 64 / sizeof(Vector) };

static void store(Vector *to, Vector value) {
#if STREAMING && defined __AVX__
  _mm256_stream_ps((float *)to, value);
#elif STREAMING && defined __x86_64__
  _mm_stream_ps((float *)to, value);
#else
  *to = value;
#endif
}

// Each stream is `lines` cache lines long. The result keeps the reads alive.
float traffic(long lines, const Vector (*in)[PER_LINE], Vector (*out)[PER_LINE]) {
  float result = 0;
#pragma omp parallel reduction(+ : result)
  {
    Vector sum = {0};
#pragma omp for schedule(static)
    for (long line = 0; line < lines; line++) {
      Vector value = {0};
      for (int r = 0; r < READS; r++)
        for (int v = 0; v < PER_LINE; v++)
          value += in[r * lines + line][v];
      for (int w = 0; w < WRITES; w++)
        for (int v = 0; v < PER_LINE; v++)
          store(&out[w * lines + line][v], value);
      sum += value;
    }
    result += sum[0];
  }
  return result;
}
