# Builds and checks the console.
channels: [conda-forge, nodefaults]
dependencies:
  - nodejs=26.10.0
