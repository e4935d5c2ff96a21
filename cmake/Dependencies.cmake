# Finds the libraries that perflens needs, and lists their targets in PERFLENS_DEPENDENCIES.

# Defines the target perflens::NAME, or adds PACKAGE to missing_packages.
# Without a LIBRARY, the dependency is its header alone.
function(perflens_find name)
  cmake_parse_arguments(PARSE_ARGV 1 wanted "" "HEADER;LIBRARY;PACKAGE" "")
  find_path(${name}_INCLUDE_DIR ${wanted_HEADER})
  if(wanted_LIBRARY)
    find_library(${name}_LIBRARY ${wanted_LIBRARY})
  endif()
  if(NOT ${name}_INCLUDE_DIR OR (wanted_LIBRARY AND NOT ${name}_LIBRARY))
    set(missing_packages "${missing_packages} ${wanted_PACKAGE}" PARENT_SCOPE)
    return()
  endif()
  add_library(perflens::${name} INTERFACE IMPORTED)
  target_include_directories(perflens::${name} INTERFACE ${${name}_INCLUDE_DIR})
  target_link_libraries(perflens::${name} INTERFACE ${${name}_LIBRARY})
endfunction()

find_package(Threads REQUIRED)
perflens_find(zstd HEADER zstd.h LIBRARY zstd PACKAGE libzstd-dev)
perflens_find(elf HEADER libelf.h LIBRARY elf PACKAGE libelf-dev)
perflens_find(dw HEADER elfutils/libdw.h LIBRARY dw PACKAGE libdw-dev)
perflens_find(zlib HEADER zlib.h LIBRARY z PACKAGE zlib1g-dev)
perflens_find(deflate HEADER libdeflate.h LIBRARY deflate PACKAGE libdeflate-dev)
perflens_find(lzma HEADER lzma.h LIBRARY lzma PACKAGE liblzma-dev)
perflens_find(iberty HEADER libiberty/demangle.h LIBRARY iberty PACKAGE libiberty-dev)
perflens_find(utf8proc HEADER utf8proc.h LIBRARY utf8proc PACKAGE libutf8proc-dev)
perflens_find(xxhash HEADER xxhash.h PACKAGE libxxhash-dev)
if(PERFLENS_TESTS)
  perflens_find(cmocka HEADER cmocka.h LIBRARY cmocka PACKAGE libcmocka-dev)
  perflens_find(traceevent HEADER traceevent/event-parse.h LIBRARY traceevent
    PACKAGE libtraceevent-dev)
endif()
if(missing_packages)
  message(FATAL_ERROR "Libraries are missing. On Debian and Ubuntu they are:${missing_packages}")
endif()

set(PERFLENS_DEPENDENCIES
  perflens::zstd perflens::dw perflens::elf perflens::zlib perflens::lzma perflens::iberty
  perflens::utf8proc perflens::xxhash perflens::deflate Threads::Threads m ${CMAKE_DL_LIBS})
