# Joins the files of the flame graph's page into one HTML text, and writes that as a C array.
#
# Usage: cmake -DFOLDER=src/export/page -DOUTPUT=page_template.c -P cmake/EmbedPage.cmake

# A page in one file can import nothing, so the modules share one scope. Only main.js, which comes
# last, uses another module while it loads.
file(GLOB modules ${FOLDER}/*.js)
list(REMOVE_ITEM modules ${FOLDER}/main.js)
foreach(module IN LISTS modules ITEMS ${FOLDER}/main.js)
  file(READ ${module} text)
  string(REGEX REPLACE "\nimport [^;]*;" "" text "${text}")
  string(REPLACE "\nexport " "\n" text "${text}")
  string(APPEND script "${text}\n")
endforeach()

file(READ ${FOLDER}/page.css style)
file(READ ${FOLDER}/page.html page)
string(REPLACE "<link rel=\"stylesheet\" href=\"page.css\">" "<style>\n${style}</style>"
  page "${page}")
string(REPLACE "<script type=\"module\" src=\"main.js\">" "<script type=\"module\">\n${script}"
  page "${page}")

string(HEX "${page}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(WRITE ${OUTPUT}
  "#include \"export/flame.h\"\n\nconst unsigned char pfl_page_template[] = {${bytes}0};\n")
