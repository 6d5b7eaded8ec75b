cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('symsom needs vector types, which MSVC lacks: set CC=clang-cl')
endif

# -Dauto_features=enabled requires OpenMP, and =disabled leaves it out.
openmp = dependency('openmp', language: 'c', required: get_option('auto_features'))

# -Ddebug=true checks the bounds of memoryviews.
checked = get_option('debug').to_string('True', 'False')
directives = f'boundscheck=@checked@,wraparound=False,cdivision=True,initializedcheck=False'

targets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  targets += {
    'avx2': ['-mavx2', '-mfma'],
    'avx512': ['-mavx512f', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512'],
  }
endif

python.extension_module(
  'cpu',
  'cpu.pyx',
  dependencies: openmp,
  limited_api: '3.11',
  install: true,
  subdir: 'symsom/_kernels',
)

generated = custom_target(
  input: 'kernels.pyx',
  output: 'generated.c',
  depfile: 'generated.c.dep',
  command: [
    find_program('cython'), '-3', '--depfile', '--directive', directives,
    '@INPUT@', '--output-file', '@OUTPUT@',
  ],
)
kernels = custom_target(
  input: ['keep_gil_free.py', generated],
  output: 'kernels.c',
  command: [python, '-P', '@INPUT@', '@OUTPUT@'],
)

# One C file, compiled for each target under that target's name.
foreach target, flags : targets
  c_args = ['-DPyInit_kernels=PyInit_' + target]
  foreach flag : flags + ['-ffp-contract=fast', '-fno-math-errno']
    c_args += (cc.get_id() == 'clang-cl' ? '/clang:' : '') + flag
  endforeach
  python.extension_module(
    target,
    kernels,
    c_args: c_args,
    include_directories: '../include',
    dependencies: [openmp, cc.find_library('m', required: false)],
    limited_api: '3.11',
    install: true,
    subdir: 'symsom/_kernels',
  )
endforeach
