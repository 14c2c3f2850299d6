# Compiles files of `folder` into `target`, as the table `name` of struct api_embedded_file.
function(embed_files target name folder)
  set(data "")
  set(rows "")
  foreach(path ${ARGN})
    file(RELATIVE_PATH file ${folder} ${path})
    string(MAKE_C_IDENTIFIER ${name}_${file} symbol)
    string(APPEND data "API_EMBED(${symbol}, \"${path}\");\n")
    string(APPEND rows "    {\"${file}\", ${symbol}, ${symbol}_end},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  # ccache does not see the files that the assembler reads, and would give an old object.
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "/* ccache:disable */
#include \"api/embedded.h\"
@data@const struct api_embedded_file @name@[] = {
@rows@    {0}};
")
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS "${ARGN}")
  target_sources(${target} PRIVATE ${source})
endfunction()
