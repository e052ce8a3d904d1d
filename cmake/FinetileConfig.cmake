# find_package(Finetile) gives Finetile::finetile, Finetile::ftc, finetile_add_kernel() and
# finetile_optimize().
include("${CMAKE_CURRENT_LIST_DIR}/FinetileTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/FinetileKernel.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/FinetileOptimize.cmake")
