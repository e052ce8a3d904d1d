// ft-openmp.so: all that it does is depend on an OpenMP runtime.
int omp_get_max_threads(void);

int (*const ft_openmp_anchor)(void) = omp_get_max_threads;
