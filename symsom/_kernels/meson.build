cc = meson.get_compiler('c')
if cc.get_id() == 'msvc'
  error('symsom needs vector types, which MSVC lacks: set CC=clang-cl')
endif

# -Dauto_features=enabled requires OpenMP, and =disabled leaves it out.
openmp = dependency('openmp', language: 'c', required: get_option('auto_features'))
libm = cc.find_library('m', required: false)

# -Ddebug=true checks the bounds of memoryviews.
checked = get_option('debug').to_string('True', 'False')
directives = f'boundscheck=@checked@,wraparound=False,cdivision=True,initializedcheck=False'
directives += ',binding=False,auto_pickle=False'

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

cython = [find_program('cython'), '-3', '--directive', directives]

# What Cython would otherwise repeat in every module, such as the memoryview type.
python.extension_module(
  '_cyutility',
  custom_target(output: '_cyutility.c', command: cython + ['--generate-shared', '@OUTPUT@']),
  override_options: ['optimization=1'],
  limited_api: '3.11',
  install: true,
  subdir: 'symsom/_kernels',
)

# Those whose parallel loops a C host reaches, without the GIL.
gil_free = ['assignment', 'trainer', 'capi']

foreach name : import('fs').read('modules.txt').split()
  source = custom_target(
    input: name + '.pyx',
    output: name + '.c',
    depfile: name + '.c.dep',
    command: cython + [
      '--shared', 'symsom._kernels._cyutility', '--depfile', '@INPUT@', '--output-file', '@OUTPUT@',
    ],
  )
  if name in gil_free
    source = custom_target(
      input: ['keep_gil_free.py', source],
      output: name + '_gil_free.c',
      command: [python, '-P', '@INPUT@', '@OUTPUT@'],
    )
  endif
  foreach target, flags : targets
    c_args = []
    foreach flag : flags + ['-ffp-contract=fast', '-fno-math-errno']
      c_args += (cc.get_id() == 'clang-cl' ? '/clang:' : '') + flag
    endforeach
    # No import statement can name a file with this second dot, so none can crash an older CPU.
    python.extension_module(
      f'@name@.@target@',
      source,
      c_args: c_args,
      include_directories: '../include',
      dependencies: [openmp, libm],
      limited_api: '3.11',
      install: true,
      subdir: 'symsom/_kernels',
    )
  endforeach
endforeach
