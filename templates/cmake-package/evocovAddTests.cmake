# evocov_add_tests(<target> [CONFIG <file>] [EXCLUDE_FROM_ALL])
#
# Adds the target <target>-evocov, which searches for tests of the C sources of <target> and builds
# them. ctest runs them. All that it writes is under ${CMAKE_CURRENT_BINARY_DIR}/evocov/<target>:
#
#   suite/      the stored tests, which `clean` leaves alone
#   stats.json  figures of the last search
#   tests/      the tests as C, in a CMake project of their own
#   build/      that project's build folder
#
# CONFIG names the settings; the default is the nearest evocov.toml from the current source folder
# upward. With EXCLUDE_FROM_ALL, the search runs only when <target>-evocov is built by name.

# Functions keep the policies that were in force where they were defined.
cmake_policy(VERSION 3.20)

function(evocov_add_tests target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "EXCLUDE_FROM_ALL" "CONFIG" "")
  if(DEFINED arg_UNPARSED_ARGUMENTS OR DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "Usage: evocov_add_tests(<target> [CONFIG <file>] [EXCLUDE_FROM_ALL])")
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
    message(FATAL_ERROR "evocov_add_tests: this project compiles nothing for \"${target}\". "
      "Name a library or an executable that has C sources.")
  endif()

  if(DEFINED arg_CONFIG)
    get_filename_component(config "${arg_CONFIG}" ABSOLUTE)
  else()
    _evocov_find_config(config)
  endif()

  # The generator expressions are evaluated after all of the project has been read, so they see
  # sources that are added later, and the properties that _evocov_finish sets.
  set(step ${target}-evocov)
  set(work "${CMAKE_CURRENT_BINARY_DIR}/evocov/${target}")
  set(settings "${work}/settings$<$<BOOL:$<CONFIG>>:-$<CONFIG>>.cmake")
  string(REPLACE " Multi-Config" "" generator "${CMAKE_GENERATOR}")
  file(GENERATE OUTPUT "${settings}" CONTENT "\
set(program [==[$<TARGET_FILE:evocov::evocov>]==])
set(target [==[${target}]==])
set(sources [==[$<TARGET_GENEX_EVAL:${target},$<TARGET_PROPERTY:${target},SOURCES>>]==])
set(not_c [==[$<TARGET_PROPERTY:${step},EVOCOV_NOT_C>]==])
set(source_folder [==[$<TARGET_PROPERTY:${target},SOURCE_DIR>]==])
set(binary_folder [==[$<TARGET_PROPERTY:${target},BINARY_DIR>]==])
set(database_folder [==[${CMAKE_BINARY_DIR}]==])
set(config [==[${config}]==])
set(work [==[${work}]==])
set(compiler [==[${CMAKE_C_COMPILER}]==])
set(generator [==[${generator}]==])
set(make_program [==[${CMAKE_MAKE_PROGRAM}]==])
" CONDITION "$<COMPILE_LANGUAGE:C>")

  # The suite is neither OUTPUT nor BYPRODUCTS, because `clean` deletes both.
  add_custom_command(
    OUTPUT "${work}/stamp"
    COMMAND "${CMAKE_COMMAND}" "-Dsettings=${settings}" -P "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/evocovRun.cmake"
    DEPENDS "${settings}" ${config} "$<TARGET_FILE:evocov::evocov>"
      "$<GENEX_EVAL:$<TARGET_PROPERTY:${step},EVOCOV_OBJECTS>>"
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Generating tests for ${target}"
    USES_TERMINAL VERBATIM)
  set(all ALL)
  if(arg_EXCLUDE_FROM_ALL)
    set(all "")
  endif()
  add_custom_target(${step} ${all} DEPENDS "${work}/stamp")

  _evocov_register_tests(${target} "${work}")
  # A deferred call reads its variables when it runs, so the name is pasted in now.
  cmake_language(EVAL CODE
    "cmake_language(DEFER DIRECTORY [==[${CMAKE_SOURCE_DIR}]==] CALL _evocov_finish ${target})")
endfunction()

function(_evocov_resolve_alias variable)
  get_target_property(aliased ${${variable}} ALIASED_TARGET)
  if(aliased)
    set(${variable} ${aliased} PARENT_SCOPE)
  endif()
endfunction()

function(_evocov_is_compiled result target)
  get_target_property(imported ${target} IMPORTED)
  get_target_property(type ${target} TYPE)
  if(imported OR type MATCHES "^(INTERFACE_LIBRARY|UTILITY)$")
    set(${result} FALSE PARENT_SCOPE)
  else()
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# The nearest evocov.toml, or nothing. A glob makes the build notice one that comes or goes.
function(_evocov_find_config result)
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}")
  set(found "")
  while(NOT found AND NOT folder STREQUAL "")
    string(REGEX REPLACE "([[*?])" "[\\1]" literal "${folder}")
    file(GLOB found LIST_DIRECTORIES FALSE CONFIGURE_DEPENDS "${literal}/evocov.toml")
    string(REGEX REPLACE "/[^/]*$" "" folder "${folder}")
  endwhile()
  set(${result} "${found}" PARENT_SCOPE)
endfunction()

# The tests are known only after the build, so ctest is given a script that looks for them.
function(_evocov_register_tests target work)
  file(WRITE "${work}/ctest.cmake" "\
if(EXISTS [==[${work}/stamp]==])
  subdirs([==[${work}/build]==])
else()
  add_test(${target}_NOT_BUILT [==[${CMAKE_COMMAND}]==] -E echo \"Build the target ${target}-evocov first.\")
  set_tests_properties(${target}_NOT_BUILT PROPERTIES WILL_FAIL TRUE)
endif()
")
  set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${work}/ctest.cmake")

  # ctest gets here only if testing is on in every folder from the top down. enable_testing has no
  # effect inside a function, but a deferred call runs in the folder's own scope.
  set(folder "${CMAKE_CURRENT_SOURCE_DIR}")
  while(NOT folder STREQUAL "")
    cmake_language(DEFER DIRECTORY "${folder}" CALL enable_testing)
    get_directory_property(folder DIRECTORY "${folder}" PARENT_DIRECTORY)
  endwhile()
endfunction()

# Runs when the whole project has been read, and so every library and source is known.
function(_evocov_finish target)
  # Callees in linked libraries run for real: evocov needs their commands, and must see their changes.
  _evocov_linked_targets(subjects ${target})
  foreach(subject IN LISTS subjects)
    _evocov_is_compiled(compiled ${subject})
    if(compiled)
      set_property(TARGET ${subject} PROPERTY EXPORT_COMPILE_COMMANDS ON)
      set_property(TARGET ${target}-evocov APPEND PROPERTY EVOCOV_OBJECTS "$<TARGET_OBJECTS:${subject}>")
      add_dependencies(${target}-evocov ${subject})
    endif()
  endforeach()

  # A .c file may be listed only to be shown in an editor, or be compiled as another language.
  get_target_property(folder ${target} SOURCE_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.c$")
  list(FILTER sources EXCLUDE REGEX "\\$<")
  foreach(source IN LISTS sources)
    get_filename_component(path "${source}" ABSOLUTE BASE_DIR "${folder}")
    get_source_file_property(header "${path}" TARGET_DIRECTORY ${target} HEADER_FILE_ONLY)
    get_source_file_property(language "${path}" TARGET_DIRECTORY ${target} LANGUAGE)
    if(header OR (language AND NOT language STREQUAL "C"))
      set_property(TARGET ${target}-evocov APPEND PROPERTY EVOCOV_NOT_C "${source}")
    endif()
  endforeach()
endfunction()

# The target and all that it links or takes objects from, transitively.
function(_evocov_linked_targets result target)
  set(found "")
  set(pending ${target})
  while(NOT "${pending}" STREQUAL "")
    list(POP_FRONT pending item)
    if(item MATCHES "\\$<|>$")
      # Generator expressions cannot be evaluated yet, so any target that one names is taken.
      string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" names "${item}")
      list(APPEND pending ${names})
    elseif(TARGET "${item}")
      _evocov_resolve_alias(item)
      if(NOT item IN_LIST found)
        list(APPEND found ${item})
        get_property(linked TARGET ${item} PROPERTY LINK_LIBRARIES)
        get_property(passed_on TARGET ${item} PROPERTY INTERFACE_LINK_LIBRARIES)
        get_property(objects TARGET ${item} PROPERTY SOURCES)
        list(FILTER objects INCLUDE REGEX "TARGET_OBJECTS:")
        list(APPEND pending ${linked} ${passed_on} ${objects})
      endif()
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()
