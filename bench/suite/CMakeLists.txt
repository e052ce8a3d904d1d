# The kernels are compiled when the suite runs, by Finetile and by each baseline's compiler.
add_library(bench_suite_cases STATIC case.c baseline.c roofline.c)
target_link_libraries(bench_suite_cases PUBLIC bench_common PkgConfig::FT_FFI ${CMAKE_DL_LIBS})

add_benchmark(suite suite.c report.c)
target_link_libraries(bench_suite PRIVATE bench_suite_cases PkgConfig::FT_JANSSON)
target_link_libraries(bench_stencils PRIVATE bench_suite_cases)

add_benchmark(tune tune.c)
target_link_libraries(bench_tune PRIVATE bench_suite_cases)
add_dependencies(bench_tune ft-tune-worker)

add_benchmark(model model.c variety.c)
target_link_libraries(bench_model PRIVATE bench_suite_cases)
