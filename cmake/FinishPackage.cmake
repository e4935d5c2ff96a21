# What Debian asks of a package, beyond an installation. CPack runs this on the staged files.
set(prefix ${CPACK_TEMPORARY_DIRECTORY}/usr)

configure_file(${prefix}/share/doc/perflens/LICENSE ${prefix}/share/doc/perflens/copyright COPYONLY)

file(GLOB man_pages ${prefix}/share/man/man1/*)
execute_process(COMMAND gzip --best --no-name ${man_pages} COMMAND_ERROR_IS_FATAL ANY)

# CPack strips only programs and shared libraries.
file(GLOB_RECURSE archive ${prefix}/*.a)
execute_process(COMMAND ${CPACK_OBJCOPY_EXECUTABLE} --strip-debug ${archive}
  COMMAND_ERROR_IS_FATAL ANY)
