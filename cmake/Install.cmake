# What `cmake --install` and `cpack` take from a build. The command's share is in cli/.
include(CMakePackageConfigHelpers)

install(TARGETS perflens perflens_shared perflens_static EXPORT perflens)
install(DIRECTORY include/perflens TYPE INCLUDE)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY examples TYPE DOC FILES_MATCHING PATTERN *.c PATTERN demo EXCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/perflens)
install(EXPORT perflens NAMESPACE perflens:: FILE perflensConfig.cmake
  DESTINATION ${package_folder})
write_basic_package_version_file(perflensConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/perflensConfigVersion.cmake DESTINATION ${package_folder})

# The prefix may be chosen as late as the installation, so the file names no absolute path.
file(RELATIVE_PATH headers_from_libraries
  ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN PERFLENS_LINK_FLAGS " " link_flags)
configure_file(cmake/perflens.pc.in perflens.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/perflens.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The perflens authors")
set(CPACK_PACKAGE_DESCRIPTION
  "perflens reads and writes perf.data, captures live events in time order, and
turns them into named stacks, reports and flame graphs. This package has the
command, and the C library with its headers.")
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/FinishPackage.cmake)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libpfm4, libdebuginfod1 | libdebuginfod1t64")
list(JOIN PERFLENS_LINK_PACKAGES ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
include(CPack)
