// Words that are taken apart into three bytes each.
// bench: idioms n=16000
void unpack_pixels(const unsigned *words, int n, unsigned char *bytes) {
  const unsigned *end = words + n;
  while (words < end) {
    unsigned word = *words++;
    *bytes++ = word >> 16;
    *bytes++ = word >> 8;
    *bytes++ = word;
  }
}
