# The kernels are compiled when the suite runs, by Finetile and by each baseline's compiler.
add_library(bench_suite_cases STATIC case.c)
target_link_libraries(bench_suite_cases PUBLIC bench_common)

add_benchmark(suite suite.c baseline.c roofline.c report.c)
target_link_libraries(bench_suite PRIVATE
  bench_suite_cases PkgConfig::FT_FFI PkgConfig::FT_JANSSON ${CMAKE_DL_LIBS})

add_benchmark(tune tune.c roofline.c)
target_link_libraries(bench_tune PRIVATE bench_suite_cases PkgConfig::FT_FFI)
add_dependencies(bench_tune ft-tune-worker)
