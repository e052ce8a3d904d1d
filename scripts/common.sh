# Sourced by the other scripts: finds the checkout, installs packages and configures builds.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# What several scripts install. A benchmark that requires one of these names the same version.
numpy=numpy==2.4.6 pytest=pytest==9.2.0 torch=torch==2.15.0
nvcc=nvidia-cuda-nvcc==13.0.88
# For cuda.h. PyTorch requires this package too, so the version must be the one that it names.
cuda_runtime=nvidia-cuda-runtime==13.2.86

# need PACKAGE...: installs those of the Debian packages that are missing.
need() {
  if ! command -v dpkg-query >/dev/null; then
    echo "note: this needs your system's equivalents of the Debian packages $*" >&2
    return
  fi
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}" >&2
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq >&2
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# configure FOLDER [CMAKE_OPTION...]
configure() {
  local folder=$root/$1
  shift
  need gcc g++ cmake ninja-build pkg-config llvm-19-dev libclang-19-dev clang-19 libisl-dev \
    libgmp-dev libffi-dev libjansson-dev libdlpack-dev libcriterion-dev libopenblas-dev python3-dev \
    libomp-19-dev gdb
  if [[ ! -f $folder/build.ninja ]] || (($#)) || [[ -n ${CI:-} ]]; then
    cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING ${CI:+-DFT_WERROR=ON} "$@" >&2
  fi
}

# build FOLDER [TARGET...]
build() {
  local folder=$root/$1
  shift
  ninja -C "$folder" "$@" >&2
}

# venv NAME==VERSION...: installs those of the Python packages that are missing into build/venv, the
# virtual environment of the tests. Packages that conflict with those go into build/$VENV.
venv() {
  local folder=$root/build/${VENV:-venv} package missing=()
  if [[ ! -x $folder/bin/pip ]]; then
    need python3 python3-venv
    python3 -m venv "$folder"
  fi
  for package; do
    local name=${package%%==*}
    compgen -G "$folder/lib/python*/site-packages/${name//-/_}-${package##*==}*.dist-info" \
      >/dev/null || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "installing ${missing[*]}" >&2
  "$folder/bin/pip" install --quiet --disable-pip-version-check "${missing[@]}" >&2
}

# cuda_tool PROGRAM NAME==VERSION: puts a program from one of NVIDIA's own packages into build/venv/bin.
cuda_tool() {
  PIP_NO_DEPS=1 venv "$2"
  ln -sf "$root"/build/venv/lib/python*/site-packages/nvidia/cu*/bin/"$1" "$root/build/venv/bin/$1"
}
