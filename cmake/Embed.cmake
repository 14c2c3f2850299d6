# Compiles files of `folder` into `target`, as the table `name` of struct api_embedded_file.
function(embed_files target name folder)
  set(data "")
  set(rows "")
  foreach(path ${ARGN})
    file(RELATIVE_PATH file ${folder} ${path})
    string(MAKE_C_IDENTIFIER ${name}_${file} symbol)
    # ccache does not see what the assembler reads, so the source must change with the file.
    file(MD5 ${path} hash)
    string(APPEND data "API_EMBED(${symbol}, \"${path}\");\n_Static_assert(1, \"${hash}\");\n")
    string(APPEND rows "    {\"${file}\", ${symbol}, ${symbol}_end},\n")
  endforeach()
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  file(CONFIGURE OUTPUT ${source} @ONLY CONTENT "#include \"api/embedded.h\"
@data@const struct api_embedded_file @name@[] = {
@rows@    {0}};
")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${source})
endfunction()
