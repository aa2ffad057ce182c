# Prints what attribution found.
uses = [findings]
pages = {}
foreach name : ['flame_graph', 'explanation', 'diff', 'memory']
  pages += {name: fs.read('pages' / name + '.html').replace('<!-- common.html -->', fs.read('pages/common.html'))}
endforeach
page = configure_file(input: 'page_texts.hpp.in', output: 'page_texts.hpp', configuration: pages)
sources = files(
  'counter_formats.cpp',
  'diff.cpp',
  'diff_formats.cpp',
  'explanation_brief.cpp',
  'explanation_html.cpp',
  'explanation_json.cpp',
  'explanation_keys.cpp',
  'explanation_text.cpp',
  'explanation_wording.cpp',
  'export.cpp',
  'formats.cpp',
  'grouping.cpp',
  'invocations.cpp',
  'kernel_titles.cpp',
  'listings.cpp',
  'memory_html.cpp',
  'memory_json.cpp',
  'memory_text.cpp',
  'page.cpp',
  'perfetto.cpp',
  'perfetto_packets.cpp',
  'places.cpp',
  'source_statements.cpp',
  'sqlite_writer.cpp',
  'summary.cpp',
  'summary_formats.cpp',
  'table.cpp',
  'tree.cpp',
)
views = declare_dependency(
  link_with: static_library('views', page, sources, dependencies: uses),
  dependencies: uses,
)
