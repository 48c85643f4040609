net_deps = [
  view_dep,
  threads_dep,
  cc.find_library('ev'),
  dependency('libwebsockets', include_type: 'system'),
  dependency('zlib'),
]
net_lib = static_library('net',
  files(
    'gateway.c',
    'http.c',
    'hub.c',
    'link.c',
    'pages.c',
    'request.c',
    'session.c',
    'sockets.c',
  ),
  dependencies: net_deps,
)
net_dep = declare_dependency(link_with: net_lib, dependencies: net_deps)
