file(GLOB shared_sources CONFIGURE_DEPENDS *.c)
file(GLOB command_sources CONFIGURE_DEPENDS commands/*.c)
list(TRANSFORM command_sources REPLACE ".*/(.*)\\.c" "X(\\1)" OUTPUT_VARIABLE commands)
list(JOIN commands " " commands)
file(CONFIGURE OUTPUT command_list.h CONTENT "#define COMMANDS(X) ${commands}\n")

add_executable(perflens ${shared_sources} ${command_sources})
target_include_directories(perflens PRIVATE . ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(perflens PRIVATE perflens_static m)
# sqrt() is then an instruction, and no command pays for loading libm.
target_compile_options(perflens PRIVATE -fno-math-errno)
set_target_properties(perflens PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
