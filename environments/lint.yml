# The linters.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-tools=22.1.0
  - clang-22=22.1.0
  - python=3.13
  - ruff=0.16.9
  - shellcheck=0.11.0
