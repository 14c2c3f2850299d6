# A script: fills in the man page's settings from PROGRAM --help, so that the two cannot differ.
execute_process(COMMAND ${PROGRAM} --help OUTPUT_VARIABLE help)
string(REGEX MATCH "\n  --config.*[^\n]" SETTINGS "${help}")
string(REGEX REPLACE "\n  (--[^\n]*)\n +" "\n.TP\n.B \\1\n" SETTINGS "${SETTINGS}")
string(REPLACE "-" "\\-" SETTINGS "${SETTINGS}")
string(STRIP "${SETTINGS}" SETTINGS)
configure_file(${TEMPLATE} gpuserve.1 @ONLY)
