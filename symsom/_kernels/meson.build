cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('symsom needs vector types, which MSVC lacks: set CC=clang-cl')
endif

openmp = dependency('openmp', language: 'c', required: false)
cython = find_program('cython')
directives = 'boundscheck=False,wraparound=False,cdivision=True,initializedcheck=False'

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

foreach target, flags : targets
  source = custom_target(
    input: 'kernels.pyx',
    output: target + '.c',
    depfile: target + '.c.dep',
    command: [
      cython, '-3', '--depfile', '--directive', directives,
      '--module-name', 'symsom._kernels.' + target,
      '@INPUT@', '--output-file', '@OUTPUT@',
    ],
  )
  python.extension_module(
    target,
    source,
    c_args: flags + cc.get_supported_arguments('-ffp-contract=fast', '-fno-math-errno'),
    dependencies: [openmp, cc.find_library('m', required: false)],
    limited_api: '3.11',
    install: true,
    subdir: 'symsom/_kernels',
  )
endforeach
