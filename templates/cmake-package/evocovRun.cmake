# The build step of evocov_add_tests: cmake -Dsettings=<file> -P evocovRun.cmake

cmake_minimum_required(VERSION 3.20)
include("${settings}")

# ctest trusts the tests only while the stamp exists, so a failed step cannot leave old ones passing.
file(REMOVE "${work}/stamp")

set(files "")
list(FILTER sources INCLUDE REGEX "\\.c$")
foreach(source IN LISTS sources)
  if(NOT source IN_LIST not_c)
    # As in CMake itself, a relative path that is not in the source folder names a generated file.
    get_filename_component(file "${source}" ABSOLUTE BASE_DIR "${source_folder}")
    if(NOT EXISTS "${file}")
      get_filename_component(file "${source}" ABSOLUTE BASE_DIR "${binary_folder}")
    endif()
    list(APPEND files "${file}")
  endif()
endforeach()
if(files STREQUAL "")
  message(FATAL_ERROR "${target} has no C sources. Call evocov_add_tests on the target that compiles them.")
endif()

set(options -p "${database_folder}" --suite "${work}/suite")
if(NOT config STREQUAL "")
  list(APPEND options --config "${config}")
endif()

execute_process(COMMAND "${program}" generate ${options} --stats "${work}/stats.json" ${files}
  RESULT_VARIABLE status)
if(status STREQUAL "1")
  message(NOTICE "A stored test of ${target} fails. The build goes on, and ctest will show it.")
elseif(NOT status STREQUAL "0")
  message(FATAL_ERROR "evocov generate failed for ${target} (${status}).")
endif()

# Runs a command, and shows what it printed only if it fails.
function(run_quietly action)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status OUTPUT_VARIABLE output ERROR_VARIABLE output)
  if(NOT status STREQUAL "0")
    message(NOTICE "${output}")
    message(FATAL_ERROR "Could not ${action} the tests of ${target} (${status}).")
  endif()
endfunction()

run_quietly(emit "${program}" emit ${options} --out "${work}/tests" ${files})

# An outer make advertises its job server but does not pass it on to this step.
unset(ENV{MAKEFLAGS})
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
run_quietly(configure "${CMAKE_COMMAND}" -S "${work}/tests" -B "${work}/build" -G "${generator}"
  "-DCMAKE_MAKE_PROGRAM=${make_program}" "-DCMAKE_C_COMPILER=${compiler}")
run_quietly(build "${CMAKE_COMMAND}" --build "${work}/build" --parallel ${cores})

file(TOUCH "${work}/stamp")
