# find_package(evocov) defines the program evocov::evocov and the function evocov_add_tests.

if(CMAKE_VERSION VERSION_LESS 3.20)
  set(evocov_FOUND FALSE)
  set(evocov_NOT_FOUND_MESSAGE "evocov needs CMake 3.20 or later, and this is ${CMAKE_VERSION}.")
  return()
endif()

# `evocov cmake-dir` records where the program is. Without that, this is <prefix>/share/cmake/evocov.
if(EXISTS "${CMAKE_CURRENT_LIST_DIR}/evocovProgram.cmake")
  include("${CMAKE_CURRENT_LIST_DIR}/evocovProgram.cmake")
else()
  get_filename_component(evocov_PROGRAM "${CMAKE_CURRENT_LIST_DIR}/../../../bin/evocov" ABSOLUTE)
endif()

if(NOT EXISTS "${evocov_PROGRAM}")
  set(evocov_FOUND FALSE)
  set(evocov_NOT_FOUND_MESSAGE
    "${evocov_PROGRAM} does not exist. Configure again with -Devocov_DIR=\"$(evocov cmake-dir)\".")
  return()
endif()

if(NOT TARGET evocov::evocov)
  add_executable(evocov::evocov IMPORTED GLOBAL)
  set_target_properties(evocov::evocov PROPERTIES
    IMPORTED_LOCATION "${evocov_PROGRAM}" VERSION "${evocov_VERSION}")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/evocovAddTests.cmake")
