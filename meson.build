project(
  'symsom',
  'c',
  'cython',
  version: files('symsom/version.txt'),
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['buildtype=release'],
)

python = import('python').find_installation(pure: false)

subdir('symsom/_kernels')

# The whole folder, so that no new module can be left out of the wheel, but for what running or
# building in place leaves in it. Meson's exclusions take no patterns.
leftovers = run_command(
  python,
  '-c',
  '''import glob, sys
for name in "__pycache__", "*.so", "*.pyd", "meson.build":
    for path in glob.glob("**/" + name, root_dir=sys.argv[1], recursive=True):
        print(path)''',
  meson.project_source_root() / 'symsom',
  check: true,
).stdout().splitlines()

install_subdir(
  'symsom',
  install_dir: python.get_install_dir(),
  exclude_directories: leftovers,
  exclude_files: leftovers,
)
