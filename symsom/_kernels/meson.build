fs = import('fs')
cc = meson.get_compiler('c')
clang_cl = cc.get_id() == 'clang-cl'
mingw = cc.get_id() == 'gcc' and host_machine.system() == 'windows'
if cc.get_id() == 'msvc'
  error('symsom needs vector types, which MSVC lacks: set CC=clang-cl')
endif

# -Dauto_features=enabled requires OpenMP, and =disabled leaves it out.
# On Windows, Python looks for a module's DLLs beside the module, and never on the PATH.
if clang_cl
  # Meson's own search may find Visual Studio's libomp, which is not the one that LLVM calls.
  llvm = run_command(cc.cmd_array(), '/clang:-print-resource-dir', check: true).stdout().strip()
  llvm = fs.parent(fs.parent(fs.parent(llvm)))
  dll = llvm / 'bin/libomp.dll'
  openmp = []
  if get_option('auto_features').require(fs.exists(dll), error_message: f'no @dll@').allowed()
    openmp = declare_dependency(compile_args: '/openmp', link_args: llvm / 'lib/libomp.lib')
    install_data(dll, install_dir: python.get_install_dir() / 'symsom/_kernels')
  endif
else
  openmp = dependency('openmp', language: 'c', required: get_option('auto_features'))
endif

# Cython writes every inline function that a module cimports, and spare parentheses.
harmless = cc.get_supported_arguments('-Wno-unused-function', '-Wno-parentheses-equality')
add_project_arguments(harmless, language: 'c')

common = {
  'include_directories': '../include',
  'dependencies': [openmp, cc.find_library('m', required: false)],
  'link_args': mingw ? ['-static'] : [],
  'limited_api': '3.11',
  'install': true,
  'subdir': 'symsom/_kernels',
}

# -Ddebug=true checks the bounds of memoryviews.
checked = get_option('debug').to_string('True', 'False')
directives = f'boundscheck=@checked@,wraparound=False,cdivision=True,initializedcheck=False'
directives += ',binding=False,auto_pickle=False,freethreading_compatible=True'
cython_options = ['-3', '--directive', directives]

# What Cython would otherwise repeat in every module, such as the memoryview type.
python.extension_module(
  '_cyutility',
  custom_target(
    output: '_cyutility.c',
    command: [python, '-P', '-m', 'cython', cython_options, '--generate-shared', '@OUTPUT@'],
  ),
  override_options: ['optimization=1'],
  kwargs: common,
)

sources = []
outputs = []
foreach name : ['cpu'] + fs.read('modules.txt').split()
  sources += name + '.pyx'
  outputs += name + '.c'
endforeach
translated = custom_target(
  'translated',
  input: ['translate.py', sources],
  output: outputs,
  depfile: 'translated.d',
  command: [
    python, '-P', '@INPUT@', '--', '@DEPFILE@', cython_options,
    '--shared', 'symsom._kernels._cyutility',
  ],
)
modules = host_machine.system() == 'darwin' ? ['old_openmp.c'] : []
foreach k : range(1, outputs.length())
  modules += translated[k]
endforeach

python.extension_module('cpu', translated[0], override_options: ['optimization=1'], kwargs: common)

targets = {'baseline': []}
if host_machine.cpu_family() == 'x86_64'
  # MinGW aligns the stack to 16 bytes only, yet spills wider vectors with aligned moves.
  spills = mingw ? ['-Wa,-muse-unaligned-vector-move'] : []
  targets += {
    'avx2': ['-mavx2', '-mfma'] + spills,
    'avx512': [
      '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl', '-mfma', '-mprefer-vector-width=512',
    ] + spills,
  }
endif

# One file for each target holds all the modules. No import statement can name a file with this
# second dot, so none can crash an older processor.
foreach target, flags : targets
  c_args = []
  foreach flag : flags + ['-ffp-contract=fast', '-fno-math-errno']
    c_args += (clang_cl ? '/clang:' : '') + flag
  endforeach
  python.extension_module(
    f'modules.@target@',
    modules,
    c_args: c_args,
    c_pch: clang_cl ? [] : 'pch/precompiled.h',
    kwargs: common,
  )
endforeach
