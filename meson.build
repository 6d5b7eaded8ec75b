project(
  'symsom',
  'c',
  version: files('symsom/version.txt'),
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: [
    'buildtype=release',
    # Free-threaded Python lacks the limited API, and meson-python reads this option to know.
    'python.allow_limited_api=' + run_command(
      find_program('python', 'python3'),
      '-c',
      'import sysconfig; print("false" if sysconfig.get_config_var("Py_GIL_DISABLED") else "true")',
      check: true,
    ).stdout().strip(),
  ],
)

python = import('python').find_installation(pure: false)

subdir('symsom/_kernels')

# The whole folder, so that no new module can be left out of the wheel, but for what running or
# building in place leaves in it. Meson's exclusions take no patterns.
leftovers = run_command(
  python,
  '-c',
  '''import glob, sys
for name in "__pycache__", "*.so", "*.pyd", "meson.build", "translate.py":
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
