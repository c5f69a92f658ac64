# evocov_add_tests(<target> [SUITE <dir>] [CONFIG <file>] [PUBLIC_ONLY] [EXCLUDE_FROM_ALL])
#
# Adds these targets:
#
#   <target>-evocov         searches for the tests that the committed suite lacks, and builds all
#   <target>-evocov-accept  records today's outputs, and stores the suite in the source tree
#   <target>-evocov-check   runs the tests with every toolchain of the settings, and writes JUnit
#   <target>-evocov-report  lists what is covered and what is not
#
# Only <target>-evocov-accept writes outside ${CMAKE_CURRENT_BINARY_DIR}/evocov/<target>.

# Functions keep the policies that were in force where they were defined.
cmake_policy(VERSION 3.20)
include("${CMAKE_CURRENT_LIST_DIR}/evocovProject.cmake")

function(evocov_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "PUBLIC_ONLY;EXCLUDE_FROM_ALL" "SUITE;CONFIG" "")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR
      "Usage: evocov_add_tests(<target> [SUITE <dir>] [CONFIG <file>] [PUBLIC_ONLY] [EXCLUDE_FROM_ALL])")
  elseif(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "evocov_add_tests: ${CMAKE_GENERATOR} writes no compile_commands.json. "
      "Use a Ninja or Makefile generator.")
  elseif(NOT TARGET "${target}")
    message(FATAL_ERROR "evocov_add_tests: there is no target \"${target}\". "
      "Call this after its add_library or add_executable.")
  endif()
  _evocov_resolve_alias(target)
  _evocov_is_compiled(compiled ${target})
  if(NOT compiled)
    _evocov_compile_headers(compiled ${target})
  endif()
  if(NOT compiled)
    message(FATAL_ERROR "evocov_add_tests: this project compiles nothing for \"${target}\". "
      "Name a library or an executable that has sources, or an INTERFACE library with headers of C++.")
  endif()

  if(DEFINED arg_CONFIG)
    get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
  else()
    _evocov_find_config(config)
  endif()
  set(suite "")
  if(DEFINED arg_SUITE)
    get_filename_component(suite "${arg_SUITE}" ABSOLUTE)
  endif()
  set(all ALL)
  if(arg_EXCLUDE_FROM_ALL)
    set(all "")
  endif()
  set(work "${CMAKE_CURRENT_BINARY_DIR}/evocov/${target}")
  get_property(is_multi GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
  if(is_multi)
    string(APPEND work "/$<CONFIG>")
  endif()

  add_custom_target(${target}-evocov ${all} DEPENDS "${work}/finish.stamp")
  set_target_properties(${target}-evocov PROPERTIES
    EVOCOV_WORK "${work}" EVOCOV_SUITE "${suite}" EVOCOV_CONFIG "${config}"
    EVOCOV_PUBLIC_ONLY "${arg_PUBLIC_ONLY}")
  foreach(action accept check report)
    add_custom_target(${target}-evocov-${action}
      COMMAND evocov::evocov build-step "${work}/settings.txt" ${action}
      WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
      USES_TERMINAL VERBATIM)
    add_dependencies(${target}-evocov-${action} ${target}-evocov)
  endforeach()

  # ctest gets here only if testing is on in every folder from the top down. enable_testing has no
  # effect inside a function, but a deferred call runs in the folder's own scope.
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}")
  while(NOT folder STREQUAL "")
    cmake_language(DEFER DIRECTORY "${folder}" CALL enable_testing)
    get_directory_property(folder DIRECTORY "${folder}" PARENT_DIRECTORY)
  endwhile()
  # A deferred call reads its variables when it runs, so the name is pasted in now.
  cmake_language(EVAL CODE "
    cmake_language(DEFER CALL _evocov_add_steps ${target})
    cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL _evocov_link ${target})")
endfunction()

# An INTERFACE library gets a source that includes all its headers. The result says whether it has any.
function(_evocov_compile_headers result target)
  _evocov_exported_headers(places ${target})
  string(REGEX REPLACE "\\$<BUILD_INTERFACE:([^>]*)>" "\\1" places "${places}")
  string(GENEX_STRIP "${places}" places)
  set(text "")
  foreach(place IN LISTS places)
    set(headers "${place}")
    if(IS_DIRECTORY "${place}")
      file(GLOB_RECURSE headers CONFIGURE_DEPENDS "${place}/*.h" "${place}/*.hh" "${place}/*.hpp" "${place}/*.hxx")
      # Those are for the other headers to include, or are no part of the library.
      foreach(header IN LISTS headers)
        file(RELATIVE_PATH name "${place}" "${header}")
        string(FIND "${header}" "${CMAKE_BINARY_DIR}/" at)
        if(name MATCHES "(^|/)(details?|impl|internal|private|tests?|examples?)/" OR at EQUAL 0)
          list(REMOVE_ITEM headers "${header}")
        endif()
      endforeach()
    endif()
    foreach(header IN LISTS headers)
      string(APPEND text "#include \"${header}\"\n")
    endforeach()
  endforeach()
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  if(text STREQUAL "" OR NOT CXX IN_LIST languages)
    set(${result} FALSE PARENT_SCOPE)
    return()
  endif()
  set(source "${CMAKE_CURRENT_BINARY_DIR}/${target}-headers.cpp")
  file(CONFIGURE OUTPUT "${source}" CONTENT "@text@" @ONLY)
  add_library(${target}-evocov-headers OBJECT EXCLUDE_FROM_ALL "${source}")
  target_link_libraries(${target}-evocov-headers PRIVATE ${target})
  set(${result} TRUE PARENT_SCOPE)
endfunction()

# The target whose sources are tested for this one.
function(_evocov_compiled_as result target)
  if(TARGET ${target}-evocov-headers)
    set(target ${target}-evocov-headers)
  endif()
  set(${result} ${target} PARENT_SCOPE)
endfunction()

# Runs at the end of the caller's folder, so as to see the sources that are added after the call.
function(_evocov_add_steps target)
  foreach(property work suite config public_only)
    string(TOUPPER ${property} name)
    get_property(${property} TARGET ${target}-evocov PROPERTY EVOCOV_${name})
  endforeach()
  set(depfiles "${work}/steps")
  if(CMAKE_VERSION VERSION_LESS 3.21)
    string(GENEX_STRIP "${depfiles}" depfiles)
  endif()
  set(run evocov::evocov build-step "${work}/settings.txt")
  set(options WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}" VERBATIM)
  if(CMAKE_VERSION VERSION_GREATER_EQUAL 3.28)
    list(APPEND options JOB_SERVER_AWARE TRUE)
  endif()

  # No suite is ever among the outputs, because `clean` deletes those.
  _evocov_compiled_as(subject ${target})
  _evocov_known_sources(sources ${subject})
  set(steps "")
  set(stamps "")
  set(keys "${work}/steps/finish.key")
  foreach(source IN LISTS sources)
    string(MD5 step "${source}")
    get_filename_component(name "${source}" NAME)
    list(APPEND steps ${step})
    list(APPEND stamps "${work}/steps/${step}.stamp")
    list(APPEND keys "${work}/steps/${step}.key")
    add_custom_command(OUTPUT "${work}/steps/${step}.stamp"
      COMMAND ${run} source ${step} "${depfiles}/${step}.d"
      DEPFILE "${depfiles}/${step}.d"
      DEPENDS "${work}/steps/${step}.key" "$<TARGET_FILE:evocov::evocov>"
      COMMENT "Generating tests for ${name}" ${options})
  endforeach()
  add_custom_command(OUTPUT "${work}/finish.stamp"
    COMMAND ${run} finish "${depfiles}/finish.d"
    DEPFILE "${depfiles}/finish.d"
    DEPENDS ${stamps} "${work}/steps/finish.key" "$<TARGET_FILE:evocov::evocov>"
    COMMENT "Collecting the tests of ${target}" ${options})

  # In a target of its own, since Make looks at the keys only if they are ready before it starts.
  add_custom_command(OUTPUT "${work}/steps/plan.stamp"
    BYPRODUCTS ${keys}
    COMMAND ${run} plan "${depfiles}/plan.d"
    DEPFILE "${depfiles}/plan.d"
    DEPENDS "${work}/settings.txt" ${config} "$<TARGET_FILE:evocov::evocov>"
    COMMENT "Reading ${target} for evocov" ${options})
  add_custom_target(${target}-evocov-plan DEPENDS "${work}/steps/plan.stamp")
  add_dependencies(${target}-evocov ${target}-evocov-plan)

  _evocov_enclosing_folders(source_folders binary_folders ${target})
  get_target_property(version evocov::evocov VERSION)
  # The file is made once for each language, so one of them must be chosen.
  get_property(languages GLOBAL PROPERTY ENABLED_LANGUAGES)
  set(language CXX)
  if(C IN_LIST languages)
    set(language C)
  endif()
  file(GENERATE OUTPUT "${work}/settings.txt" CONTENT "\
version=${version}
target=${target}
database=${CMAKE_BINARY_DIR}
configuration=$<CONFIG>
config=${config}
suite=${suite}
public_only=${public_only}
work=${work}
steps=${steps}
sources=${sources}
source_folders=${source_folders}
binary_folders=${binary_folders}
objects=$<GENEX_EVAL:$<TARGET_PROPERTY:${target}-evocov,EVOCOV_OBJECTS>>
linked_objects=$<GENEX_EVAL:$<TARGET_PROPERTY:${target}-evocov,EVOCOV_LINKED_OBJECTS>>
headers=$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target}-evocov,EVOCOV_HEADERS>>
linked_headers=$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target}-evocov,EVOCOV_LINKED_HEADERS>>
" CONDITION "$<COMPILE_LANGUAGE:${language}>")
  _evocov_register_tests(${target} "${work}" ${steps} finish)
endfunction()

# The tests are known only after the build, so ctest is given a script that looks for them.
function(_evocov_register_tests target work)
  string(REPLACE "/$<CONFIG>" "" base "${work}")
  set(configurations "")
  if(NOT base STREQUAL work)
    set(configurations ${CMAKE_CONFIGURATION_TYPES})
  endif()
  file(WRITE "${base}/ctest.cmake" "\
set(work [==[${base}]==])
foreach(configuration ${configurations})
  string(TOUPPER \"\${configuration}\" name)
  string(TOUPPER \"\${CTEST_CONFIGURATION_TYPE}\" wanted)
  if(name STREQUAL wanted)
    string(APPEND work \"/\${configuration}\")
  endif()
endforeach()
if(EXISTS \"\${work}/finish.stamp\")
  foreach(step ${ARGN})
    include(\"\${work}/steps/\${step}.cmake\")
  endforeach()
else()
  add_test(${target}_NOT_BUILT [==[${CMAKE_COMMAND}]==] -E echo
    \"Build the target ${target}-evocov first. If the build has several configurations, give ctest -C.\")
  set_tests_properties(${target}_NOT_BUILT PROPERTIES WILL_FAIL TRUE)
endif()
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${base}/ctest.cmake")
endfunction()

# Runs when the whole project has been read, and so every library is known. Callees in those run
# for real. They are built first, and with them whatever sources and headers are generated.
function(_evocov_link target)
  _evocov_export_commands("${CMAKE_SOURCE_DIR}")
  _evocov_compiled_as(own ${target})
  get_property(sources TARGET ${own} PROPERTY SOURCES)
  get_property(linked TARGET ${own} PROPERTY LINK_LIBRARIES)
  _evocov_linked_targets(subjects ${own})
  foreach(subject IN LISTS subjects)
    _evocov_exported_headers(headers ${subject})
    if(subject STREQUAL target)
      set_property(TARGET ${target}-evocov PROPERTY EVOCOV_HEADERS "${headers}")
    else()
      set_property(TARGET ${target}-evocov APPEND PROPERTY EVOCOV_LINKED_HEADERS "${headers}")
    endif()
    _evocov_is_compiled(compiled ${subject})
    if(compiled)
      get_target_property(type ${subject} TYPE)
      set(property EVOCOV_LINKED_OBJECTS)
      if(subject STREQUAL own OR "$<TARGET_OBJECTS:${subject}>" IN_LIST sources
         OR (type STREQUAL "OBJECT_LIBRARY" AND subject IN_LIST linked))
        set(property EVOCOV_OBJECTS)
      endif()
      set_property(TARGET ${target}-evocov APPEND PROPERTY ${property} "$<TARGET_OBJECTS:${subject}>")
      add_dependencies(${target}-evocov-plan ${subject})
    endif()
  endforeach()
endfunction()
