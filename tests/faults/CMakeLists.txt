# Programs of the project, linked once more with injector.c.
file(STRINGS injector.c wrapped REGEX "^WRAP[A-Z_]*\\(")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS injector.c)
list(TRANSFORM wrapped REPLACE "^[^,]*, ([A-Za-z0-9_]+),.*" "LINKER:--wrap=\\1")

add_library(injector OBJECT injector.c)
target_link_libraries(injector PUBLIC perflens_static ${PERFLENS_DEPENDENCIES})
target_link_options(injector INTERFACE ${wrapped})

foreach(program perflens print_samples write_recording)
  add_executable(faulty_${program} $<TARGET_OBJECTS:${program}>)
  target_link_libraries(faulty_${program} PRIVATE injector)
endforeach()
add_executable(faulty_agent agent.c)
target_link_libraries(faulty_agent PRIVATE injector)
