cmake_minimum_required(VERSION 3.19)

file(STRINGS include/perflens/base.h version_line REGEX "define PFL_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(perflens VERSION ${version} LANGUAGES C
  DESCRIPTION "Reads, writes and captures Linux perf events")
string(COMPARE EQUAL ${CMAKE_SOURCE_DIR} ${PROJECT_SOURCE_DIR} PERFLENS_IS_TOP_LEVEL)
include(GNUInstallDirs)

option(PERFLENS_LIBPFM "Take vendor event names from libpfm4, if its headers are there" ON)
option(PERFLENS_WERROR "Treat warnings as errors" OFF)
option(PERFLENS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(PERFLENS_TESTS "Build the tests (needs cmocka)" OFF)
option(PERFLENS_FUZZ "Build the targets of fuzz/ with libFuzzer (needs clang)" OFF)

if(NOT CMAKE_BUILD_TYPE AND PERFLENS_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 _TIME_BITS=64)
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
if(PERFLENS_WERROR)
  add_compile_options(-Werror)
endif()
if(PERFLENS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(PERFLENS_SANITIZE OR PERFLENS_FUZZ)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

# A program loads only the libraries that it calls.
add_link_options(LINKER:--as-needed)

include(cmake/Dependencies.cmake)

file(GLOB page_sources CONFIGURE_DEPENDS src/export/page/*)
add_custom_command(OUTPUT page_template.c
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${PROJECT_SOURCE_DIR}/src/export/page -DOUTPUT=page_template.c
    -P ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake
  DEPENDS ${page_sources} cmake/EmbedPage.cmake VERBATIM)

file(GLOB library_sources CONFIGURE_DEPENDS src/*/*.c)
add_library(perflens_objects OBJECT ${library_sources} page_template.c)
target_include_directories(perflens_objects PRIVATE include src)
target_link_libraries(perflens_objects PRIVATE ${PERFLENS_DEPENDENCIES})
# Vectorizing joins the loads of fields that were just stored one by one, and such a load stalls.
target_compile_options(perflens_objects PRIVATE -fno-semantic-interposition -fno-tree-slp-vectorize)
if(NOT PERFLENS_LIBPFM)
  set_property(SOURCE src/live/vendor_events.c PROPERTY COMPILE_DEFINITIONS PFL_WITHOUT_LIBPFM)
endif()
set_target_properties(perflens_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)

add_library(perflens_static STATIC $<TARGET_OBJECTS:perflens_objects>)
add_library(perflens_shared SHARED $<TARGET_OBJECTS:perflens_objects>)
add_library(perflens::static ALIAS perflens_static)
add_library(perflens::perflens ALIAS perflens_shared)
foreach(library perflens_static perflens_shared)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE
    "$<BUILD_INTERFACE:${PERFLENS_DEPENDENCIES}>" "$<INSTALL_INTERFACE:${PERFLENS_LINK_FLAGS}>")
  set_target_properties(${library} PROPERTIES OUTPUT_NAME perflens)
endforeach()
set_target_properties(perflens_static PROPERTIES EXPORT_NAME static)
set_target_properties(perflens_shared PROPERTIES EXPORT_NAME perflens
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/src/perflens.map)
target_link_options(perflens_shared PRIVATE
  LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/perflens.map)

add_subdirectory(cli)
if(PERFLENS_IS_TOP_LEVEL)
  add_subdirectory(examples)
  add_subdirectory(bench)
  include(cmake/Install.cmake)
endif()
if(PERFLENS_TESTS OR PERFLENS_FUZZ)
  add_subdirectory(fuzz)
endif()

if(PERFLENS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
