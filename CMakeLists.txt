cmake_minimum_required(VERSION 3.22)
project(binlog-tools VERSION 1.0.0 LANGUAGES CXX)

option(BINLOG_TESTS "Build the unit tests" OFF)
option(BINLOG_UNITY "Compile each folder as one unit: a faster first build, slower edits" OFF)
option(BINLOG_FUZZ "Build the libFuzzer targets, with ASan and UBSan (needs clang)" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
# No file of a command may have less: the linker could take its copy of a template for all.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections)
# g++ 12 reports overlaps in std::string's own operator+ (GCC bug 105329).
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
# A command loads only the shared libraries that its own code reaches.
add_link_options(LINKER:--as-needed LINKER:--gc-sections)
if(BINLOG_FUZZ)
  add_compile_options(-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_package(PkgConfig REQUIRED)
include(GNUInstallDirs)

add_subdirectory(lib)
add_subdirectory(cmd)
add_subdirectory(man)
if(BINLOG_TESTS OR BINLOG_FUZZ)
  enable_testing()
  add_subdirectory(tests)
endif()

install(DIRECTORY completions/bash/ DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(DIRECTORY completions/zsh/ DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(DIRECTORY completions/fish/ DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
