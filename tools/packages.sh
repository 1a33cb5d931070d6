# shellcheck shell=bash disable=SC2034
# The Debian packages that the scripts beside this one need.

BUILD_PACKAGES=(gcc libc6-dev make cmake pkg-config liblua5.4-dev lua-lpeg-dev libjansson-dev libxxhash-dev libcsv-dev)
DEMO_PACKAGES=(python3-onnx python3-numpy)
TEST_PACKAGES=("${DEMO_PACKAGES[@]}" libcmocka-dev lua5.4 lua-busted g++ clang git file dpkg-dev man-db
  chromium chromium-driver firefox-esr python3-pytest python3-pytest-xdist python3-jsonschema libonnx-testdata
  gcc-arm-none-eabi libnewlib-arm-none-eabi qemu-system-arm)
# mypy reads the types of the libraries that the code imports.
LINT_PACKAGES=("${DEMO_PACKAGES[@]}" clang-format clang-tidy lua-check shellcheck flake8 mypy)

# Installs those of the packages that are missing, and says so.
require_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so nothing is installed for you. You need the likes of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}
