vm_dep = declare_dependency(dependencies: [bind_dep])
