# What ./dev package needs beside the compiler.
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.13
  - rattler-build=0.63.0
