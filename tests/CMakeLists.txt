# Each unit/test_NAME.c is one cmocka program; the other files there are shared helpers.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_helpers CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_helpers ${unit_tests})

add_library(unit_helpers STATIC ${unit_helpers})
target_include_directories(unit_helpers PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(unit_helpers PUBLIC perflens_static perflens::cmocka ${PERFLENS_DEPENDENCIES})

foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_helpers)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

target_link_libraries(test_tracepoint_oracle PRIVATE perflens::traceevent)
target_compile_definitions(test_analysis PRIVATE
  STORED_RECORDING="${CMAKE_CURRENT_SOURCE_DIR}/fixtures/embedded/version-1.data")

add_subdirectory(fixtures/binary)
add_subdirectory(fixtures/live)
add_subdirectory(faults)
