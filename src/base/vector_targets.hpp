#pragma once

// Goes before Highway's headers, which compile the including file once for each instruction set that is left.
// A processor with one of these runs the next lower: AVX-512 for the later kinds of it, and SSE2 for SSSE3.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_AVX3_DL | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2)
