# What `./dev faults` needs besides the tests' tools: clang, for libFuzzer and the sanitizers.
channels: [conda-forge, nodefaults]
dependencies:
  - clang-22=22.1.0
  - compiler-rt22=22.1.0
