# NAME.SECTION.md becomes the man page NAME.SECTION.
find_program(LOWDOWN lowdown)
if(NOT LOWDOWN)
  message(NOTICE "Leaving out the man pages: lowdown is not installed")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.md)
foreach(source IN LISTS sources)
  get_filename_component(page ${source} NAME_WLE)
  string(REGEX MATCH "^(.*)\\.([0-9])$" _ ${page})
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${page})
  add_custom_command(
    OUTPUT ${output} DEPENDS ${source} VERBATIM
    COMMAND ${LOWDOWN} -s -Tman --out-no-smarty --parse-no-super -M title=${CMAKE_MATCH_1}
            -M section=${CMAKE_MATCH_2} -M "source=binlog-tools ${PROJECT_VERSION}" -o ${output}
            ${source})
  install(FILES ${output} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${CMAKE_MATCH_2})
  list(APPEND pages ${output})
endforeach()
add_custom_target(man ALL DEPENDS ${pages})
