# cmake --install, find_package(Finetile), pkg-config and the .deb. Every path that is installed is
# relative to the prefix, so the tree may be moved.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Finetile)

set(module_folder ${CMAKE_INSTALL_LIBDIR}/finetile)
file(RELATIVE_PATH library_from_programs ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(ftc PROPERTIES INSTALL_RPATH "$ORIGIN/${library_from_programs}/finetile")
set_target_properties(ftc-commands PROPERTIES INSTALL_RPATH "$ORIGIN/..")

install(TARGETS ftc-commands DESTINATION ${module_folder})
install(TARGETS finetile ftc EXPORT FinetileTargets)
install(DIRECTORY include/ft TYPE INCLUDE)
install(FILES docs/ftc.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(DIRECTORY docs/ TYPE DOC PATTERN ftc.1 EXCLUDE)

# The library has isl linked into it, and isl's licence asks that its notice go with every copy.
find_file(FT_ISL_NOTICE NAMES doc/libisl-dev/copyright licenses/isl/LICENSE licenses/libisl/LICENSE
          PATHS ${CMAKE_SYSTEM_PREFIX_PATH} PATH_SUFFIXES share DOC "The copyright notice of isl")
if(FT_ISL_NOTICE)
  file(REAL_PATH ${FT_ISL_NOTICE} isl_notice)
  install(FILES ${isl_notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME isl.copyright)
else()
  message(WARNING "isl's copyright notice was not found. Set FT_ISL_NOTICE to its path before you "
                  "distribute what is installed.")
endif()

install(EXPORT FinetileTargets NAMESPACE Finetile:: DESTINATION ${package_folder})
write_basic_package_version_file(FinetileConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/FinetileConfig.cmake cmake/FinetileKernel.cmake cmake/FinetileOptimize.cmake
              ${PROJECT_BINARY_DIR}/FinetileConfigVersion.cmake
        DESTINATION ${package_folder})

file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/finetile.pc.in finetile.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/finetile.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME finetile)
set(CPACK_PACKAGE_CONTACT "Finetile developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "A C library and the ftc command, which schedule plain loops and compile them through LLVM.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# Kernels are parsed with Clang's own headers and the C library's.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libclang-common-19-dev, libc6-dev, libdlpack-dev, binutils")
include(CPack)
