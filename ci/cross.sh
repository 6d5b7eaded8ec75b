# shellcheck shell=bash disable=SC2154
# The variants for other platforms. They go through meson.build, as a native build would.

# conda PLATFORM ARGUMENT...: that platform's Python, and any further packages, in $prefix.
conda() {
    prefix=$root/.venv-$1
    [ -d "$prefix" ] || CONDA_OVERRIDE_OSX=12.0 CONDA_OVERRIDE_WIN=10 micromamba create --quiet \
        --yes --prefix "$prefix" --channel conda-forge --platform "$1" python=3.11 "${@:2}"
}

# cross SYSTEM CPU COMPILER MESON_OPTION...: build into $build. COMPILER is a Meson string or list.
cross() {
    build=$root/build/$1-$2
    mkdir -p build
    cat >"$build.ini" <<EOF
[binaries]
c = $3
python = '$VIRTUAL_ENV/bin/python'
[host_machine]
system = '$1'
cpu_family = '$2'
cpu = '$2'
endian = 'little'
EOF
    meson setup --reconfigure "$build" --cross-file "$build.ini" -Dwerror=true "${@:4}" |
        sed -n '/ERROR/p'
    ninja --quiet -k 0 -C "$build"
    echo "compiled and linked for $1 on $2"
}

# run_there PACKAGES PLATFORM PYTHON...: put the last build and its needs in PACKAGES, and test it.
run_there() {
    uv pip install --target "$1" --python-version 3.11 --python-platform "$2" --only-binary :all: \
        --requirements pyproject.toml hypothesis pytest
    rm -rf "$1/symsom"
    cp -r symsom "$1"
    rm -f "$1"/symsom/_kernels/*.so
    find "$build/symsom/_kernels" \( -name '*.so' -o -name '*.pyd' \) \
        -exec cp -t "$1/symsom/_kernels" {} +
    # Python under Wine needs pipes for its standard streams.
    true | "${@:3}" -P -c "import symsom; symsom.show_config()" 2>&1 | cat
    true | OMP_WAIT_POLICY=passive "${@:3}" -P -m pytest -q "${KERNEL_TESTS[@]}" 2>&1 | cat
}

variant_aarch64() { cross linux aarch64 "'aarch64-linux-gnu-gcc'" -Dauto_features=enabled; }

variant_emulated() {
    conda linux-aarch64
    variant_aarch64
    run_there "$prefix/lib/python3.11/site-packages" aarch64-manylinux_2_28 \
        qemu-aarch64 -L /usr/aarch64-linux-gnu -cpu cortex-a72 "$prefix/bin/python"
}

variant_windows() {
    conda win-64
    # Meson cannot run that Python to ask it, so this describes it.
    cat >"$prefix/build-details.json" <<EOF
{
  "schema_version": "1.0", "base_prefix": ".", "platform": "win-amd64",
  "language": {"version": "3.11"}, "implementation": {"name": "cpython"},
  "abi": {"flags": [], "extension_suffix": ".cp311-win_amd64.pyd", "stable_abi_suffix": ".pyd"},
  "libpython": {
    "dynamic": "python311.dll", "dynamic-stableabi": "$prefix/python3.dll", "link_extensions": true
  },
  "c_api": {"headers": "include"}
}
EOF
    cross windows x86_64 "'x86_64-w64-mingw32-gcc'" -Dauto_features=enabled \
        -Dpython.build_config="$prefix/build-details.json"
}

variant_wine() {
    variant_windows
    # Microsoft's own C library came with that Python. Wine's lacks a function that NumPy needs.
    WINEPREFIX=$prefix/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;mscoree=;mshtml=" \
        WINEPATH=$prefix/Library/bin \
        run_there "$prefix/Lib/site-packages" x86_64-pc-windows-msvc wine "$prefix/python.exe"
}

# With the flags of the wheels, and their OpenMP library, which scikit-learn's wheel holds too.
variant_macos() {
    uv pip install ziglang
    local platform cpu openmp
    for platform in osx-64 osx-arm64; do
        [ $platform = osx-64 ] && cpu=x86_64 || cpu=aarch64
        conda $platform llvm-openmp=18 --no-deps # for omp.h
        uv pip install --target "$prefix/wheel" --python-platform $cpu-apple-darwin --no-deps \
            --only-binary :all: scikit-learn
        openmp=$prefix/wheel/sklearn/.dylibs/libomp.dylib
        cross darwin $cpu "['python', '-m', 'ziglang', 'cc', '-target', '$cpu-macos.12.0']" \
            -Dauto_features=disabled -Doptimization=1 -Db_pch=false -Dc_link_args="$openmp" \
            -Dc_args="-Xpreprocessor -fopenmp -I$prefix/include -iquote $prefix/include/python3.11"
    done
}
