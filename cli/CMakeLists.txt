file(GLOB shared_sources CONFIGURE_DEPENDS *.c)
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM command_sources REPLACE ".*/(.*)\\.c" "\\1" OUTPUT_VARIABLE command_names)
list(TRANSFORM command_names REPLACE ".+" "X(\\0)" OUTPUT_VARIABLE commands)
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define COMMANDS(X) ${commands}\n")

add_executable(perflens ${shared_sources} ${command_sources})
target_include_directories(perflens PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(perflens PRIVATE perflens_static m)
# sqrt() is then an instruction, and no command pays for loading libm.
target_compile_options(perflens PRIVATE -fno-math-errno)
set_target_properties(perflens PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} EXPORT_NAME command)
add_executable(perflens::command ALIAS perflens)

if(NOT PERFLENS_IS_TOP_LEVEL)
  return()
endif()

# The command writes its own man pages, so a cross build has them only with an emulator.
if(NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR)
  list(TRANSFORM command_names REPLACE ".+" "perflens-\\0.1" OUTPUT_VARIABLE pages)
  foreach(page perflens.1 ${pages})
    string(REGEX REPLACE "^perflens-?(.*)\\.1$" "\\1" name ${page})
    add_custom_command(OUTPUT ${page} COMMAND perflens --man ${name} > ${page}
      DEPENDS perflens COMMENT "")
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  endforeach()
  add_custom_target(man_pages ALL DEPENDS perflens.1 ${pages})
endif()

# Debian's zsh looks in site-functions only below /usr/local.
set(zsh_folder site-functions)
if(CMAKE_INSTALL_PREFIX STREQUAL /usr AND EXISTS /etc/debian_version)
  set(zsh_folder vendor-completions)
endif()
install(FILES completions/_perflens DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${zsh_folder})
install(FILES completions/perflens.bash RENAME perflens
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/perflens.fish
  DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
