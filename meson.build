project(
  'symsom',
  'c',
  'cython',
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['buildtype=release'],
)

python = import('python').find_installation(pure: false)

subdir('symsom/_kernels')

# The whole folder, so that no new module can be left out of the wheel.
install_subdir(
  'symsom',
  install_dir: python.get_install_dir(),
  exclude_files: ['_kernels/meson.build'],
)
