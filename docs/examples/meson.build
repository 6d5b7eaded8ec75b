project('symsom-examples', 'c', 'cython')

python = import('python').find_installation(pure: false)
headers = run_command(python, '-P', '-c', 'import symsom; print(symsom.get_include())', check: true)
symsom = declare_dependency(compile_args: '-I' + headers.stdout().strip())

python.extension_module('c_extension', 'c_extension.c', dependencies: symsom)
python.extension_module('cython_extension', 'cython_extension.pyx', dependencies: symsom)

libpython = python.dependency(embed: true, required: false)
if libpython.found()
  executable('classify', 'classify.c', dependencies: [symsom, libpython, dependency('threads')])
endif
