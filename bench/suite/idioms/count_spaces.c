// A pointer that walks to a limit.
// bench: idioms n=100000
int count_spaces(const unsigned char *text, int n) {
  const unsigned char *stop = text + n;
  int spaces = 0;
  while (text < stop)
    spaces += *text++ == ' ';
  return spaces;
}
