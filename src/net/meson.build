net_deps = [
  view_dep,
  store_dep,
  cc.find_library('ev'),
  dependency('libwebsockets', include_type: 'system'),
  dependency('openssl', version: '>=3', include_type: 'system'),
  dependency('zlib'),
]
net_lib = static_library('net',
  files(
    'desk.c',
    'gateway.c',
    'http.c',
    'hub.c',
    'keys.c',
    'link.c',
    'pages.c',
    'probes.c',
    'request.c',
    'session.c',
    'sockets.c',
    'tls.c',
    'token.c',
  ),
  dependencies: net_deps,
)
net_dep = declare_dependency(link_with: net_lib, dependencies: net_deps)
