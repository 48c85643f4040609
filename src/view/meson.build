view_dep = declare_dependency(dependencies: [map_dep])
